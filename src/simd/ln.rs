//! Natural logarithms.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::polynomial::polynomial;
use super::{Select, Simd, SimdBase, SimdFloat, Vector, splat};

/// The leading bits of ln 2, few enough that a product with any exponent is exact.
pub(super) const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() >> 20 << 20);
/// The rest of ln 2, including what `LN_2` itself rounds away.
pub(super) const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.3190468138462996e-17;

const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// (2 atanh(s)/s − 2)/s² in powers of s², for |s| ≤ 3 − 2√2: the Remez fit under the weight s²,
/// made in 50-digit arithmetic. It adds 1.3e-18 to the logarithm's relative error.
const ATANH: [f64; 7] = [
    0.6666666666666734,
    0.3999999999941432,
    0.2857142874247468,
    0.22222198563495701,
    0.18183564866470664,
    0.15314035834502768,
    0.14796105493362022,
];

/// ln x for a positive normal number. Anything else gives an arbitrary number.
#[inline(always)]
pub(crate) fn ln_normal<S: Simd>(x: Vector<S>) -> Vector<S> {
    // x = 2^n (1 + f), with 1 + f between √½ and √2.
    let moved = x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let n = Vector::from_bits((moved >> 52) | TWO_TO_52.to_bits()) - (TWO_TO_52 + 1023.0);
    let f = Vector::from_bits((moved & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;

    // ln(1 + f) = 2 atanh s, and 2s = f − sf keeps the division's rounding out of the first term.
    let s = f / (f + 2.0);
    let square = s * s;
    let correction = s.mul_add(square.mul_sub(polynomial(square, &ATANH), f), n * LN_2_LOW);
    n.mul_add(LN_2_HIGH, f + correction)
}

/// ln x for any x.
#[inline(always)]
pub(crate) fn ln<S: Simd>(x: Vector<S>) -> Vector<S> {
    let is_tiny = x.simd_lt(f64::MIN_POSITIVE);
    let log = ln_normal(is_tiny.select(x * TWO_TO_52, x));
    let log = is_tiny.select(log - 52.0 * LN_2, log);
    // Infinity and NaN are their own logarithms.
    let log = x.simd_lt(f64::INFINITY).select(log, x);
    let log = x.simd_eq(0.0).select(splat(x.simd, f64::NEG_INFINITY), log);
    x.simd_lt(0.0).select(splat(x.simd, f64::NAN), log)
}

/// ln(1 + x) for any x.
#[inline(always)]
pub(crate) fn ln_1p<S: Simd>(x: Vector<S>) -> Vector<S> {
    let sum = x + 1.0;
    // What the sum rounded away, times the logarithm's slope.
    let correction = (x - (sum - 1.0)) / sum;
    ln(sum)
        + correction
            .abs()
            .simd_lt(1.0)
            .select(correction, splat(x.simd, 0.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::testing::{assert_ulps, at_every_level, spread};

    #[test]
    fn both_match_libm_on_normal_numbers() {
        let mut x = [
            spread(0.25, 4.0, 50_000),
            spread(1.0 - 1e-9, 1.0 + 1e-9, 1000),
        ]
        .concat();
        x.extend(spread(-1022.0, 1024.0, 50_000).into_iter().map(libm::exp2));
        x.extend([f64::MIN_POSITIVE, f64::MAX, FRAC_1_SQRT_2]);
        assert_ulps(&x, at_every_level!(ln_normal, &x), libm::log, 1);
        assert_ulps(&x, at_every_level!(ln, &x), libm::log, 1);
    }

    #[test]
    fn ln_1p_matches_libm() {
        let mut x = [spread(-1.0, 3.0, 20_000), vec![-1.0, -2.0, f64::INFINITY]].concat();
        x.extend(spread(-700.0, 700.0, 20_000).into_iter().map(libm::exp));
        assert_ulps(&x, at_every_level!(ln_1p, &x), libm::log1p, 2);
    }

    #[test]
    fn ln_matches_libm_on_subnormal_numbers() {
        let x: Vec<f64> = spread(-1074.0, -1021.0, 5000)
            .into_iter()
            .map(libm::exp2)
            .collect();
        assert_ulps(&x, at_every_level!(ln, &x), libm::log, 1);
    }

    #[test]
    fn ln_is_exact_at_special_values() {
        let x = [
            1.0,
            0.0,
            -0.0,
            -5e-324,
            -1.0,
            f64::INFINITY,
            f64::NEG_INFINITY,
            f64::NAN,
        ];
        assert_ulps(&x, at_every_level!(ln, &x), libm::log, 0);
    }
}

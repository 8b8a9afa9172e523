//! Exponentials.

use std::f64::consts::LOG2_E;

use super::ln::{LN_2_HIGH, LN_2_LOW};
use super::polynomial::polynomial;
use super::{Select, Simd, SimdBase, SimdFloat, Vector, splat};

/// 1.5 · 2⁵². Adding it rounds a number to an integer, which is left in the sum's low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// 2^r for |r| ≤ ½, with a relative error of 2.2e-16.
///
/// The constant is held at 1, so that whole powers are exact. The rest is the Remez fit of
/// (2^r − 1)/r under the weight |r|/2^r, made in 50-digit arithmetic.
const EXP2: [f64; 11] = [
    1.0,
    0.6931471805599492,
    0.240226506959091,
    0.05550410866448181,
    0.009618129107983101,
    0.0013333558225801117,
    0.00015403529994292213,
    1.5252659427187806e-05,
    1.3215653571300272e-06,
    1.0208323094276673e-07,
    7.038183711084583e-09,
];

/// x · 2^n, where `rounded` is n + [`ROUNDER`] and both x and the result are normal numbers.
#[inline(always)]
fn add_to_exponent<S: Simd>(x: Vector<S>, rounded: Vector<S>) -> Vector<S> {
    Vector::from_bits(x.to_bits() + (rounded.to_bits() << 52))
}

/// 2^n for a whole n from −1020 to 1020.
#[inline(always)]
pub(crate) fn power_of_two<S: Simd>(n: Vector<S>) -> Vector<S> {
    add_to_exponent(splat(n.simd, 1.0), n + ROUNDER)
}

/// 2^t for −1020 ≤ t ≤ 1020. Anything else, NaN included, gives an arbitrary number.
#[inline(always)]
pub(crate) fn exp2_bounded<S: Simd>(t: Vector<S>) -> Vector<S> {
    let rounded = t + ROUNDER;
    add_to_exponent(polynomial(t - (rounded - ROUNDER), &EXP2), rounded)
}

/// e^x for any x.
#[inline(always)]
pub(crate) fn exp<S: Simd>(x: Vector<S>) -> Vector<S> {
    // Unlike `min` and `max`, a comparison lets NaN through on every CPU.
    let x = x.simd_lt(-746.0).select(splat(x.simd, -746.0), x);
    let x = x.simd_gt(710.0).select(splat(x.simd, 710.0), x);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let remainder = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, x));

    // 2^n itself may be out of range. Applied in halves, it underflows or overflows only once.
    let one = splat(x.simd, 1.0);
    let half = n.mul_add(0.5, ROUNDER);
    let other_half = rounded - (half - ROUNDER);
    polynomial(remainder * LOG2_E, &EXP2)
        * add_to_exponent(one, half)
        * add_to_exponent(one, other_half)
}

/// eˣ − 1 for any x.
#[inline(always)]
pub(crate) fn exp_m1<S: Simd>(x: Vector<S>) -> Vector<S> {
    const TAYLOR: [f64; 17] = {
        let (mut series, mut k) = ([1.0; 17], 1);
        while k < series.len() {
            series[k] = series[k - 1] / (k + 1) as f64;
            k += 1;
        }
        series
    };
    x.abs()
        .simd_lt(0.75)
        .select(x * polynomial(x, &TAYLOR), exp(x) - 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::testing::{assert_ulps, at_every_level, spread};

    #[test]
    fn exp2_matches_libm() {
        let t = [spread(-1020.0, 1020.0, 50_000), spread(-1.0, 1.0, 50_000)].concat();
        assert_ulps(&t, at_every_level!(exp2_bounded, &t), libm::exp2, 3);
    }

    #[test]
    fn exp2_is_exact_at_whole_numbers() {
        let t: Vec<f64> = (-1020..=1020).map(f64::from).collect();
        assert_ulps(&t, at_every_level!(exp2_bounded, &t), libm::exp2, 0);
    }

    #[test]
    fn exp_matches_libm_from_underflow_to_overflow() {
        let ranges = [
            (-750.0, 715.0),
            (-746.0, -707.0),
            (709.7, 709.9),
            (-1.0, 1.0),
        ];
        let x = ranges.map(|(low, high)| spread(low, high, 25_000)).concat();
        assert_ulps(&x, at_every_level!(exp, &x), libm::exp, 3);
    }

    #[test]
    fn exp_m1_matches_libm() {
        let x = [
            spread(-50.0, 700.0, 5000),
            spread(-2.0, 2.0, 20_000),
            spread(-1e-9, 1e-9, 100),
        ]
        .concat();
        assert_ulps(&x, at_every_level!(exp_m1, &x), libm::expm1, 6);
    }

    #[test]
    fn exp_is_exact_at_special_values() {
        let x = [
            0.0,
            5e-324,
            -745.0,
            -746.0,
            710.0,
            f64::MIN,
            f64::MAX,
            f64::INFINITY,
            f64::NEG_INFINITY,
            f64::NAN,
            f64::from_bits(u64::MAX),
        ];
        assert_ulps(&x, at_every_level!(exp, &x), libm::exp, 0);
    }
}

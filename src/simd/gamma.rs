//! The logarithm of the gamma function, with its two derivatives.

use std::f64::consts::TAU;

use super::polynomial::polynomial;
use super::{Select, Simd, SimdBase, Vector, ln, splat};

/// From here up, the series below are exact to rounding.
const LARGE: usize = 10;

/// B₂, B₄, and so on.
const BERNOULLI: [f64; 8] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
];

/// The coefficients of Stirling's series, differentiated this many times and up to their sign.
const fn stirling(derivatives: usize) -> [f64; 8] {
    let (mut series, mut k) = (BERNOULLI, 0);
    while k < series.len() {
        let order = 2.0 * (k + 1) as f64;
        series[k] /= [order * (order - 1.0), order, 1.0][derivatives];
        k += 1;
    }
    series
}

/// ln Γ(x), digamma and trigamma for x ≥ 0, and NaN below. Near its zeros at 1 and 2, ln Γ has an
/// absolute error of about 1e-14.
#[inline(always)]
pub(crate) fn ln_gamma<S: Simd>(x: Vector<S>) -> [Vector<S>; 3] {
    let (zero, one) = (splat(x.simd, 0.0), splat(x.simd, 1.0));
    // Γ(x) = Γ(x + 1)/x carries a small x up to the series.
    let (mut y, mut product, mut inverses, mut squares) =
        (x.simd_lt(0.0).select(zero + f64::NAN, x), one, zero, zero);
    for _ in 0..LARGE {
        let is_small = y.simd_lt(LARGE as f64);
        let inverse = is_small.select(one / y, zero);
        product *= is_small.select(y, one);
        inverses += inverse;
        squares += inverse * inverse;
        y += is_small.select(one, zero);
    }
    let (log, t) = (ln(y), one / y);
    let value = (y - 0.5) * (log - 1.0)
        + 0.5 * (TAU.ln() - 1.0)
        + t * polynomial(t * t, &const { stirling(0) });
    let digamma = log - t * (t * polynomial(t * t, &const { stirling(1) }) + 0.5);
    let trigamma = t * (t * (t * polynomial(t * t, &const { stirling(2) }) + 0.5) + 1.0);
    [value - ln(product), digamma - inverses, trigamma + squares]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::testing::{at_every_level, spread};

    #[inline(always)]
    fn value<S: Simd>(x: Vector<S>) -> Vector<S> {
        ln_gamma(x)[0]
    }

    #[test]
    fn it_matches_libm_at_every_size() {
        let mut x = spread(0.0, 30.0, 5000);
        x.extend(spread(-600.0, 600.0, 5000).into_iter().map(libm::exp));
        for (level, values) in at_every_level!(value, &x) {
            for (&x, value) in x.iter().zip(values) {
                let expected = libm::lgamma(x);
                assert!(
                    (value - expected).abs() < 2e-14 + 1e-15 * expected.abs(),
                    "{level:?}: {x}"
                );
            }
        }
    }
}

//! The standard normal distribution function, and its logarithm.

use std::f64::consts::TAU;

use super::polynomial::polynomial;
use super::{Select, Simd, SimdBase, SimdFloat, Vector, exp, ln, ln_1p, splat};

/// (x + 5) exp(x²/2) Φ(−x) in powers of (x − 5)/(x + 5), for every x ≥ 0: the interpolant at
/// Chebyshev points, made in 60-digit arithmetic.
const SCALED_TAIL: [f64; 24] = [
    0.769193049750063,
    -0.6653825028900568,
    0.49530561596998063,
    -0.31353315667128584,
    0.16502036617018967,
    -0.06911863870695671,
    0.02079506680331947,
    -0.002993376760347635,
    -0.0007978694284287862,
    0.0005448989774454366,
    -5.9375585163440916e-05,
    -4.976236467507681e-05,
    1.6680843519640492e-05,
    3.979457180792049e-06,
    -2.768861633372941e-06,
    -3.337060350835977e-07,
    4.334561019475754e-07,
    3.87533092243584e-08,
    -6.740161179772032e-08,
    -7.068045653980906e-09,
    9.268659037027118e-09,
    1.322102962781694e-09,
    -7.842796363635921e-10,
    -1.4191921893580604e-10,
];

/// exp(x²/2) Φ(−x) for x ≥ 0, which falls only as 1/x.
#[inline(always)]
pub(super) fn scaled_tail<S: Simd>(x: Vector<S>) -> Vector<S> {
    let inverse = splat(x.simd, 1.0) / (x + 5.0);
    polynomial(inverse.mul_add(-10.0, 1.0), &SCALED_TAIL) * inverse
}

/// exp(−x²/2) for x ≥ 0, without the error that rounding x² would bring.
#[inline(always)]
fn gaussian<S: Simd>(x: Vector<S>) -> Vector<S> {
    let x = x.simd_gt(40.0).select(splat(x.simd, 40.0), x);
    let leading = Vector::from_bits(x.to_bits() >> 27 << 27);
    let rest = (leading - x) * (leading + x) * 0.5;
    exp(leading * leading * -0.5) * polynomial(rest, &[1.0, 1.0, 0.5, 1.0 / 6.0])
}

/// Φ(x), and the density φ(x).
#[inline(always)]
pub(crate) fn normal_cdf<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let gaussian = gaussian(x.abs());
    let tail = gaussian * scaled_tail(x.abs());
    (
        x.simd_gt(0.0).select(-tail + 1.0, tail),
        gaussian * TAU.sqrt().recip(),
    )
}

/// ln Φ(x), and its slope φ(x)/Φ(x), both exact however far out x is.
#[inline(always)]
pub(crate) fn ln_normal_cdf<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let (gaussian, scaled) = (gaussian(x.abs()), scaled_tail(x.abs()));
    let (is_upper, tail) = (x.simd_gt(0.0), gaussian * scaled);
    let value = is_upper.select(ln_1p(-tail), (x * -0.5).mul_add(x, ln(scaled)));
    let slope =
        is_upper.select(gaussian, splat(x.simd, 1.0)) / is_upper.select(-tail + 1.0, scaled);
    (value, slope * TAU.sqrt().recip())
}

#[cfg(test)]
mod tests {
    use std::f64::consts::SQRT_2;

    use super::*;
    use crate::simd::testing::{assert_ulps, at_every_level, spread};

    #[inline(always)]
    fn cdf<S: Simd>(x: Vector<S>) -> Vector<S> {
        normal_cdf(x).0
    }

    #[inline(always)]
    fn log_cdf<S: Simd>(x: Vector<S>) -> Vector<S> {
        ln_normal_cdf(x).0
    }

    /// libm's erfc, corrected to first order for the rounding of x/√2.
    fn reference(x: f64) -> f64 {
        let z = -x / SQRT_2;
        let residual = z.mul_add(-SQRT_2, -x) + z * 9.667293313452913e-17;
        0.5 * libm::erfc(z) + residual * libm::exp(-z * z) / -TAU.sqrt()
    }

    #[test]
    fn the_cdf_matches_libm_far_into_the_tail() {
        let x = [spread(-37.0, 9.0, 20_000), spread(-1.0, 1.0, 2000)].concat();
        assert_ulps(&x, at_every_level!(cdf, &x), reference, 12);
        let special = [f64::NEG_INFINITY, -1e300, 50.0, f64::INFINITY, f64::NAN];
        assert_ulps(
            &special,
            at_every_level!(cdf, &special),
            |x| 0.5 * libm::erfc(-x),
            0,
        );
    }

    #[test]
    fn its_logarithm_matches_libm_and_then_the_tail_series() {
        let x = spread(-37.0, 37.0, 20_000);
        let by_libm = |x: f64| {
            if x > 0.0 {
                libm::log1p(-reference(-x))
            } else {
                libm::log(reference(x))
            }
        };
        assert_ulps(&x, at_every_level!(log_cdf, &x), by_libm, 12);
        let x: Vec<_> = spread(6.0, 300.0, 2000).iter().map(|t| -t.exp()).collect();
        let by_series = |x: f64| {
            -0.5 * x * x + ((1.0 - x.powi(-2) + 3.0 * x.powi(-4)) / (-x * TAU.sqrt())).ln()
        };
        assert_ulps(&x, at_every_level!(log_cdf, &x), by_series, 2);
    }
}

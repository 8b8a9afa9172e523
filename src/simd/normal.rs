//! The standard normal distribution.

use super::polynomial::polynomial;
use super::{Select, Simd, SimdBase, SimdFloat, SimdMask, Vector, ln, ln_normal};

/// A ratio of polynomials, constant terms first.
struct Rational<const N: usize> {
    numerator: [f64; N],
    denominator: [f64; N],
}

impl<const N: usize> Rational<N> {
    #[inline(always)]
    fn at<S: Simd>(&self, x: Vector<S>) -> Vector<S> {
        polynomial(x, &self.numerator) / polynomial(x, &self.denominator)
    }
}

/// The quantile over p − ½, in w = −ln 4p(1 − p) up to [`CENTRE_END`]: a minimax fit made in
/// 50-digit arithmetic, with a relative error of 5.58e-18.
const CENTRE: Rational<10> = Rational {
    numerator: [
        2.5066282746310007,
        0.8723898007065793,
        0.2230125710156911,
        0.040384134578081016,
        0.005387590274661782,
        0.000542219803359666,
        3.949265866338934e-05,
        1.8479225022499766e-06,
        3.8392775586452297e-08,
        -4.069088596445013e-10,
    ],
    denominator: [
        1.0,
        0.08623378869368405,
        0.05336115360194665,
        0.0036520995201472987,
        0.0008695126813013937,
        4.1546258028187716e-05,
        4.064712295095468e-06,
        8.980419641880464e-08,
        8.325430185607732e-10,
        -1.8484811858648746e-11,
    ],
};

/// All but one point in 2,000 lie within it.
const CENTRE_END: f64 = 7.0;

/// The size of the quantile in r − 1.6, where r = √(−ln min(p, 1 − p)) ≤ 5.
const TAIL: Rational<8> = Rational {
    numerator: [
        1.4234371107496835,
        4.630337846156546,
        5.769497221460691,
        3.6478483247632045,
        1.2704582524523684,
        0.2417807251774506,
        0.022723844989269184,
        0.0007745450142783414,
    ],
    denominator: [
        1.0,
        2.053191626637759,
        1.6763848301838038,
        0.6897673349851,
        0.14810397642748008,
        0.015198666563616457,
        0.0005475938084995345,
        1.0507500716444169e-09,
    ],
};

/// The size of the quantile in r − 5, for r > 5.
const FAR_TAIL: Rational<8> = Rational {
    numerator: [
        6.657904643501103,
        5.463784911164114,
        1.7848265399172913,
        0.29656057182850487,
        0.026532189526576124,
        0.0012426609473880784,
        2.7115555687434876e-05,
        2.0103343992922881e-07,
    ],
    denominator: [
        1.0,
        0.599832206555888,
        0.1369298809227358,
        0.014875361290850615,
        0.0007868691311456133,
        1.8463183175100548e-05,
        1.421511758316446e-07,
        2.0442631033899397e-15,
    ],
};

/// Φ⁻¹(p) for 0 < p < 1.
///
/// The tails' regions and coefficients are those of M. J. Wichura (1988), "Algorithm AS 241: The
/// percentage points of the normal distribution", Applied Statistics 37, 477–484.
#[inline(always)]
pub(crate) fn normal_quantile<S: Simd>(p: Vector<S>) -> Vector<S> {
    let (q, above) = (p - 0.5, -p + 1.0);
    let w = -ln_normal(p * 4.0 * above);
    let (centre, is_central) = (q * CENTRE.at(w), w.simd_le(CENTRE_END));
    if is_central.all_true() {
        return centre;
    }
    let r = (-ln(p.min(above))).sqrt();
    let tail = r
        .simd_gt(5.0)
        .select(FAR_TAIL.at(r - 5.0), TAIL.at(r - 1.6));
    is_central.select(centre, tail.copysign(q))
}

#[cfg(test)]
mod tests {
    use std::f64::consts::SQRT_2;

    use super::*;
    use crate::simd::testing::{assert_ulps, at_every_level, spread};

    /// Bisects libm's error functions, each where it has full relative precision.
    fn by_bisection(p: f64) -> f64 {
        let mass = p.min(1.0 - p);
        let (mut low, mut high) = (0, 40f64.to_bits());
        while high - low > 1 {
            let middle = u64::midpoint(low, high);
            let x = f64::from_bits(middle) / SQRT_2;
            let is_short = if mass > 0.25 {
                libm::erf(x) < 1.0 - 2.0 * mass
            } else {
                libm::erfc(x) > 2.0 * mass
            };
            *(if is_short { &mut low } else { &mut high }) = middle;
        }
        f64::from_bits(low).copysign(p - 0.5)
    }

    #[test]
    fn inverts_the_error_function_in_every_region() {
        let mut p = spread(0.0, 1.0, 8000);
        p.extend(spread(-700.0, -1.0, 4000).into_iter().map(libm::exp));
        p.extend(
            spread(-36.0, -1.0, 4000)
                .iter()
                .map(|&t| 1.0 - libm::exp(t)),
        );
        p.extend([
            0.5,
            2.2799e-4,
            2.2805e-4,
            f64::EPSILON / 2.0,
            1.0 - f64::EPSILON / 2.0,
        ]);
        assert_ulps(&p, at_every_level!(normal_quantile, &p), by_bisection, 8);
    }

    #[test]
    fn subnormal_probabilities_satisfy_the_tail_series() {
        let p = [5e-324, 1e-320, 1e-310];
        for (level, quantiles) in at_every_level!(normal_quantile, &p) {
            for (p, x) in p.into_iter().zip(quantiles) {
                let z = x.powi(-2);
                let series = 1.0 - z + 3.0 * z * z - 15.0 * z.powi(3) + 105.0 * z.powi(4);
                let log_mass = (series / (-x * std::f64::consts::TAU.sqrt())).ln() - x * x / 2.0;
                assert!((log_mass - libm::log(p)).abs() < 2e-12, "{level:?}: {p:e}");
            }
        }
    }
}

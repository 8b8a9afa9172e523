//! Student's t distribution, for any positive degrees of freedom up to infinity.

use std::f64::consts::SQRT_2;

use statrs::function::beta::checked_beta_reg;

/// Beyond this the incomplete beta function loses digits, and the expansion needs no more terms.
const MANY_DEGREES: f64 = 1e4;

/// P(|T| ≥ |t|), or NaN if `t` is NaN or `df` is not positive.
pub(crate) fn two_sided_p(t: f64, df: f64) -> f64 {
    let square = t * t;
    if df > MANY_DEGREES {
        return libm::erfc(equivalent_normal(square, df) / SQRT_2);
    }
    let p = if square < 1.0 {
        checked_beta_reg(0.5, df / 2.0, square / (df + square)).map(|inside| 1.0 - inside)
    } else {
        checked_beta_reg(df / 2.0, 0.5, df / (df + square))
    };
    p.unwrap_or(f64::NAN)
}

/// The normal deviate with the same tail as t: the leading terms of Hill's expansion.
fn equivalent_normal(t_squared: f64, df: f64) -> f64 {
    // More degrees change nothing, and infinitely many would give ∞ · 0.
    let df = df.min(1e30);
    let a = df - 0.5;
    let z = (a * libm::log1p(t_squared / df)).sqrt();
    z + z * (z * z + 3.0) / (48.0 * a * a)
}

/// The t with P(T ≤ t) = `p`, or NaN unless 0 < `p` < 1 and `df` is positive.
pub(crate) fn t_quantile(p: f64, df: f64) -> f64 {
    if !(p > 0.0 && p < 1.0 && df > 0.0) {
        return f64::NAN;
    }
    // Positive numbers are ordered as their bits are, so bisection ends within 63 steps.
    let tails = 2.0 * p.min(1.0 - p);
    let (mut low, mut high) = (0, f64::INFINITY.to_bits());
    while high - low > 1 {
        let middle = u64::midpoint(low, high);
        if two_sided_p(f64::from_bits(middle), df) > tails {
            low = middle;
        } else {
            high = middle;
        }
    }
    f64::from_bits(low).copysign(p - 0.5)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn quantiles_match_the_closed_forms_for_one_and_two_degrees() {
        for p in [1e-17, 1e-6, 0.025, 0.3, 0.499, 0.6, 0.975] {
            assert_relative_eq!(
                t_quantile(p, 1.0),
                -1.0 / (PI * p).tan(),
                max_relative = 1e-11
            );
            let two = (2.0 * p - 1.0) / (2.0 * p * (1.0 - p)).sqrt();
            assert_relative_eq!(t_quantile(p, 2.0), two, max_relative = 1e-11);
        }
        assert_eq!(t_quantile(0.5, 7.0), 0.0);
    }

    #[test]
    fn quantiles_match_fishers_series_for_many_degrees() {
        let z: f64 = 1.959963984540054;
        for df in [5e3, 1e4, 1e4 + 1.0, 1e5, 1e7, 1e15, f64::INFINITY] {
            let series = z
                + (z.powi(3) + z) / (4.0 * df)
                + (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / (96.0 * df * df);
            assert_relative_eq!(t_quantile(0.975, df), series, max_relative = 1e-10);
        }
    }

    #[test]
    fn the_two_methods_meet_far_into_the_tail() {
        for t in [0.01, 0.99, 1.5, -4.0, 20.0] {
            let (below, above) = (
                two_sided_p(t, MANY_DEGREES),
                two_sided_p(t, MANY_DEGREES.next_up()),
            );
            assert_relative_eq!(below, above, epsilon = 0.0, max_relative = 1e-8);
        }
    }

    #[test]
    fn edge_cases_do_not_panic() {
        for df in [3.0, 1e6, f64::INFINITY] {
            assert_eq!(
                (two_sided_p(0.0, df), two_sided_p(f64::INFINITY, df)),
                (1.0, 0.0)
            );
            assert!(two_sided_p(f64::NAN, df).is_nan() && t_quantile(1.5, df).is_nan());
        }
        for df in [0.0, -1.0, f64::NAN] {
            assert!(two_sided_p(2.0, df).is_nan() && t_quantile(0.9, df).is_nan());
        }
    }
}

//! The standard normal distribution on an interval, however far out or narrow.

use std::f64::consts::TAU;

use super::cdf::scaled_tail;
use super::{Select, Simd, SimdBase, SimdFloat, SimdMask, Vector, exp, ln, normal_quantile, splat};

/// From here out, a small share of the tail's probability may underflow.
const REMOTE: f64 = 30.0;

/// Below this product of width and distance, a difference of tails loses digits.
const NARROW: f64 = 0.01;

/// One interval in each lane, mirrored so that its middle is not negative.
///
/// Probabilities and densities are in units of exp(−max(`near`, 0)²/2), so they never underflow.
#[derive(Clone, Copy)]
pub(crate) struct Truncated<S: Simd> {
    /// −1 where the interval was mirrored, otherwise 1.
    sign: Vector<S>,
    near: Vector<S>,
    far: Vector<S>,
    width: Vector<S>,
    /// exp(−`near`²/2), in plain units.
    gaussian: Vector<S>,
    /// exp(−`far`²/2).
    far_gaussian: Vector<S>,
    near_tail: Vector<S>,
    far_tail: Vector<S>,
    mass: Vector<S>,
}

impl<S: Simd> Truncated<S> {
    /// The width is given apart, as the difference of two shifted limits may have lost it.
    #[inline(always)]
    pub(crate) fn new(lower: Vector<S>, upper: Vector<S>, width: Vector<S>) -> Self {
        let (zero, one) = (splat(lower.simd, 0.0), splat(lower.simd, 1.0));
        let is_mirrored = lower.simd_lt(-upper);
        let near = is_mirrored.select(-upper, lower);
        let far = is_mirrored.select(-lower, upper);
        let is_outer = near.simd_gt(0.0);
        let (gaussian, scaled) = (exp(near * near * -0.5), scaled_tail(near.abs()));
        let near_tail = is_outer.select(scaled, one - gaussian * scaled);
        let (mut far_gaussian, mut far_tail, mut mass) = (zero, zero, near_tail);
        if width.simd_lt(f64::INFINITY).any_true() {
            far_gaussian = exp(is_outer.select(width * (near + far), far * far) * -0.5);
            far_tail = far_gaussian * scaled_tail(far);
            mass = near_tail - far_tail;
            let is_narrow = (width * (far + 1.0)).simd_lt(NARROW);
            if is_narrow.any_true() {
                // The density's Taylor series about the middle, integrated.
                let middle = width.mul_add(0.5, near);
                let fall = is_outer.select(width * 0.5 * (middle + near), middle * middle);
                let (w, m) = (width * width, (width * middle) * (width * middle));
                let series = (m - w) / 24.0 + (m * (m - w * 6.0) + w * w * 3.0) / 1920.0 + 1.0;
                mass = is_narrow.select(width * exp(fall * -0.5) * series / TAU.sqrt(), mass);
            }
        }
        Self {
            sign: is_mirrored.select(-one, one),
            near,
            far,
            width,
            gaussian,
            far_gaussian,
            near_tail,
            far_tail,
            mass,
        }
    }

    /// The logarithm of the interval's probability.
    #[inline(always)]
    pub(crate) fn ln_probability(&self) -> Vector<S> {
        let distance = self.near.max(0.0);
        (distance * -0.5).mul_add(distance, ln(self.mass))
    }

    /// The point with the share `u` of the interval's probability below it, for 0 < `u` < 1.
    #[inline(always)]
    pub(crate) fn quantile(&self, u: Vector<S>) -> Vector<S> {
        let share = self.sign.simd_lt(0.0).select(u, -u + 1.0);
        let beyond = share.mul_add(self.mass, self.far_tail);
        let is_remote = self.near.simd_gt(REMOTE);
        let mut point = self.near;
        if !is_remote.all_true() {
            let is_outer = self.near.simd_gt(0.0);
            let tail = is_outer.select(beyond * self.gaussian, beyond);
            point = -normal_quantile(tail.min(1.0 - f64::EPSILON / 2.0));
        }
        if is_remote.any_true() {
            // The log of the tail is so nearly a parabola that one Newton step corrects its root.
            let fall = -ln(beyond / self.near_tail);
            let hazard = splat(u.simd, TAU.sqrt().recip()) / self.near_tail;
            let step = fall * 2.0 / (hazard + hazard.mul_add(hazard, fall * 2.0).sqrt());
            let scaled = scaled_tail(self.near + step);
            let excess = step * step.mul_add(0.5, self.near) - ln(scaled / beyond);
            point = is_remote.select(self.near + (step - excess * scaled * TAU.sqrt()), point);
        }
        point.max(self.near).min(self.far) * self.sign
    }

    /// The truncated density at the lower limit and at the upper one.
    #[inline(always)]
    pub(crate) fn densities(&self) -> (Vector<S>, Vector<S>) {
        let (near, far) = self.mirrored_densities();
        let is_mirrored = self.sign.simd_lt(0.0);
        (is_mirrored.select(far, near), is_mirrored.select(near, far))
    }

    /// The mean, and the variance, whose absolute error grows with the square of the mean.
    #[inline(always)]
    pub(crate) fn moments(&self) -> (Vector<S>, Vector<S>) {
        let (near, far) = self.mirrored_densities();
        let (mean, zero) = (near - far, splat(near.simd, 0.0));
        let lost = near.simd_gt(0.0).select(near * (mean - self.near), zero)
            + far.simd_gt(0.0).select(far * (self.far - mean), zero);
        let is_narrow = (self.width * (self.far + 1.0)).simd_lt(NARROW);
        let (middle, w) = (self.width.mul_add(0.5, self.near), self.width * self.width);
        let series = w * (w * middle.mul_add(middle, 2.0) / 720.0 - 1.0 / 12.0);
        (
            is_narrow.select(middle.mul_add(series, middle), mean) * self.sign,
            is_narrow.select(w / 12.0, -lost + 1.0).max(0.0).min(1.0),
        )
    }

    #[inline(always)]
    fn mirrored_densities(&self) -> (Vector<S>, Vector<S>) {
        let (total, one) = (self.mass * TAU.sqrt(), splat(self.mass.simd, 1.0));
        let near = self.near.simd_gt(0.0).select(one, self.gaussian);
        (near / total, self.far_gaussian / total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::levels;

    /// The log probability, mean and variance of (`lower`, `lower` + `width`), by Simpson's rule.
    fn by_quadrature(lower: f64, width: f64) -> (f64, f64, f64) {
        const STEPS: u32 = 20_000;
        let mut sums = [0.0; 3];
        for i in 0..=STEPS {
            let t = width * f64::from(i) / f64::from(STEPS);
            let weight = if i % STEPS == 0 { 1 } else { 2 + 2 * (i % 2) };
            let term = f64::from(weight) * libm::exp(-t * (lower + t / 2.0));
            sums = [sums[0] + term, sums[1] + term * t, sums[2] + term * t * t];
        }
        let mass = sums[0] * width / f64::from(3 * STEPS) / TAU.sqrt();
        let mean = sums[1] / sums[0];
        let variance = sums[2] / sums[0] - mean * mean;
        (mass.ln() - lower * lower / 2.0, lower + mean, variance)
    }

    #[test]
    fn matches_quadrature_in_far_tails_and_narrow_intervals() {
        let lowers: [f64; 10] = [-300.0, -31.0, -4.0, -0.5, -1e-9, 0.0, 2.0, 29.9, 30.1, 80.0];
        for (lower, span) in lowers
            .into_iter()
            .flat_map(|lower| [1e-200, 1e-9, 0.009, 0.011, 1.0, 9.0].map(|span| (lower, span)))
        {
            let width = span / (1.0 + lower.abs());
            let (log, mean, variance) = by_quadrature(lower, width);
            for level in levels() {
                let found = fearless_simd::dispatch!(level, simd => {
                    let (low, width) = (splat(simd, lower), splat(simd, width));
                    let interval = Truncated::new(low, low + width, width);
                    let (mean, variance) = interval.moments();
                    let point = interval.quantile(splat(simd, 0.3));
                    [interval.ln_probability()[0], mean[0], variance[0], point[0]]
                });
                let (scale, place) = (1.0 + lower.abs(), (level, lower, span));
                assert!((found[0] - log).abs() < 1e-12 * scale * scale, "{place:?}");
                assert!((found[1] - mean).abs() < 1e-11 * scale, "{place:?}");
                assert!(
                    (found[2] - variance).abs() < 1e-9 * scale * scale,
                    "{place:?}"
                );
                if span > 1e-3 {
                    let share = (by_quadrature(lower, found[3] - lower).0 - log).exp();
                    assert!((share - 0.3).abs() < 1e-12 * scale * scale, "{place:?}");
                }
            }
        }
    }
}

//! η + σe, censored at two limits that may be infinite.

use std::f64::consts::TAU;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::binomial::Cdf;
use super::{Density, Local, Outcome, mean};
use crate::simd::{self, Simd, SimdBase, SimdFloat, Vector, splat};
use crate::sml::ParameterSpec;

#[derive(Debug)]
pub(super) struct Normal {
    pub lower: f64,
    pub upper: f64,
}

impl Normal {
    /// 1 at the lower limit, −1 at the upper one, and 0 between.
    #[inline(always)]
    fn side(&self, y: f64) -> f64 {
        f64::from(y == self.lower) - f64::from(y == self.upper)
    }
}

impl Density for Normal {
    fn parameters(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::new("sigma", 1.0).bounded(0.0, f64::INFINITY)]
    }

    fn support(&self) -> String {
        format!("a number from {} to {}", self.lower, self.upper)
    }

    fn admits(&self, outcome: Outcome) -> bool {
        (self.lower..=self.upper).contains(&outcome.y)
    }

    fn constant(&self, outcome: Outcome) -> f64 {
        if self.side(outcome.y) == 0.0 {
            -0.5 * TAU.ln()
        } else {
            0.0
        }
    }

    /// 1/σ and ln σ.
    #[inline(always)]
    fn prepare<S: Simd>(&self, _: Outcome, sigma: Vector<S>) -> [Vector<S>; 5] {
        [
            splat(sigma.simd, 1.0) / sigma,
            simd::ln(sigma),
            sigma,
            sigma,
            sigma,
        ]
    }

    #[inline(always)]
    fn at<S: Simd>(
        &self,
        Outcome { y, .. }: Outcome,
        eta: Vector<S>,
        [inverse, log_sigma, ..]: [Vector<S>; 5],
    ) -> Local<S> {
        let (z, side) = ((-eta + y) * inverse, self.side(y));
        // The density is f(z) − c ln σ.
        let ([value, slope, bend], c) = if side == 0.0 {
            ([z * z * -0.5, -z, splat(z.simd, -1.0)], 1.0)
        } else {
            let [value, slope, bend] = Cdf::Normal.ln(z * side);
            ([value, slope * side, bend], 0.0)
        };
        let (crossed, square) = (z.mul_add(bend, slope), inverse * inverse);
        Local {
            value: value - log_sigma * c,
            slopes: [-slope * inverse, -z.mul_add(slope, c) * inverse],
            bends: [
                bend * square,
                crossed * square,
                z.mul_add(crossed + slope, c) * square,
            ],
        }
    }

    #[inline(always)]
    fn mean<S: Simd>(&self, eta: Vector<S>, own: &[f64], _: f64, _: usize) -> Vector<S> {
        let mut mean = eta;
        // Each limit adds back the mean excess beyond it.
        for (limit, side) in [(self.lower, 1.0), (self.upper, -1.0)] {
            if limit.is_finite() {
                let z = (-eta + limit) * (side / own[0]);
                let (beyond, density) = simd::normal_cdf(z);
                mean += z.mul_add(beyond, density) * (side * own[0]);
            }
        }
        mean.max(self.lower).min(self.upper)
    }

    fn start(&self, outcomes: &[Outcome], own: &mut [ParameterSpec]) -> f64 {
        let centre = mean(outcomes, |one| one.y);
        own[0].start = mean(outcomes, |one| (one.y - centre).powi(2)).sqrt();
        centre
    }

    fn sample(&self, eta: f64, own: &[f64], _: f64, rng: &mut ChaCha8Rng) -> f64 {
        (eta + own[0] * rng.sample::<f64, _>(StandardNormal)).clamp(self.lower, self.upper)
    }
}

//! Successes in trials, each with the probability F(η).

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::{Density, Local, Outcome, is_count, mean};
use crate::simd::{self, Select, Simd, SimdBase, SimdFloat, Vector, splat, vectorized};
use crate::sml::ParameterSpec;

/// A distribution function that is symmetric about zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cdf {
    Logistic,
    Normal,
}

impl Cdf {
    /// ln F(x) and its two derivatives, however far out x is.
    #[inline(always)]
    pub fn ln<S: Simd>(self, x: Vector<S>) -> [Vector<S>; 3] {
        if self == Self::Normal {
            let (value, slope) = simd::ln_normal_cdf(x);
            return [value, slope, -slope * (slope + x)];
        }
        let odds = simd::exp(-x.abs());
        let larger = splat(x.simd, 1.0) / (odds + 1.0);
        let smaller = odds * larger;
        [
            x.min(0.0) - simd::ln_1p(odds),
            x.simd_gt(0.0).select(smaller, larger),
            -smaller * larger,
        ]
    }

    pub fn at(self, x: f64) -> f64 {
        vectorized!(simd => self.ln(splat(simd, x))[0][0]).exp()
    }

    /// About F⁻¹(p).
    pub fn quantile(self, p: f64) -> f64 {
        (p / (1.0 - p)).ln() / if self == Self::Normal { 1.7 } else { 1.0 }
    }
}

#[derive(Debug)]
pub(super) struct Binomial(pub Cdf);

impl Density for Binomial {
    fn support(&self) -> String {
        "0 or 1, or with trials a whole number no larger than they are".into()
    }

    fn admits(&self, Outcome { y, trials }: Outcome) -> bool {
        is_count(y) && y <= trials
    }

    fn constant(&self, Outcome { y, trials }: Outcome) -> f64 {
        libm::lgamma(trials + 1.0) - libm::lgamma(y + 1.0) - libm::lgamma(trials - y + 1.0)
    }

    #[inline(always)]
    fn at<S: Simd>(
        &self,
        Outcome { y, trials }: Outcome,
        eta: Vector<S>,
        _: [Vector<S>; 5],
    ) -> Local<S> {
        let mut total = [splat(eta.simd, 0.0); 3];
        for (count, sign) in [(y, 1.0), (trials - y, -1.0)] {
            if count > 0.0 {
                let [value, slope, bend] = self.0.ln(eta * sign);
                total = [
                    value.mul_add(count, total[0]),
                    slope.mul_add(sign * count, total[1]),
                    bend.mul_add(count, total[2]),
                ];
            }
        }
        Local::single(total)
    }

    #[inline(always)]
    fn mean<S: Simd>(&self, eta: Vector<S>, _: &[f64], trials: f64, _: usize) -> Vector<S> {
        simd::exp(self.0.ln(eta)[0]) * trials
    }

    fn start(&self, outcomes: &[Outcome], _: &mut [ParameterSpec]) -> f64 {
        let share = mean(outcomes, |one| one.y) / mean(outcomes, |one| one.trials);
        self.0.quantile(share)
    }

    fn sample(&self, eta: f64, _: &[f64], trials: f64, rng: &mut ChaCha8Rng) -> f64 {
        rand_distr::Binomial::new(trials as u64, self.0.at(eta))
            .map_or(f64::NAN, |law| rng.sample(law) as f64)
    }
}

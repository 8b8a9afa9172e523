//! Counts with mean and variance e^η.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::{Density, Local, Outcome, is_count, mean};
use crate::simd::{self, Simd, Vector};
use crate::sml::ParameterSpec;

#[derive(Debug)]
pub(super) struct Poisson;

impl Density for Poisson {
    fn support(&self) -> String {
        "a count: 0, 1, 2 and so on".into()
    }

    fn admits(&self, outcome: Outcome) -> bool {
        is_count(outcome.y)
    }

    fn constant(&self, outcome: Outcome) -> f64 {
        -libm::lgamma(outcome.y + 1.0)
    }

    #[inline(always)]
    fn at<S: Simd>(
        &self,
        Outcome { y, .. }: Outcome,
        eta: Vector<S>,
        _: [Vector<S>; 5],
    ) -> Local<S> {
        let mean = simd::exp(eta);
        Local::single([eta * y - mean, -mean + y, -mean])
    }

    #[inline(always)]
    fn mean<S: Simd>(&self, eta: Vector<S>, _: &[f64], _: f64, _: usize) -> Vector<S> {
        simd::exp(eta)
    }

    fn start(&self, outcomes: &[Outcome], _: &mut [ParameterSpec]) -> f64 {
        mean(outcomes, |one| one.y).ln()
    }

    fn sample(&self, eta: f64, _: &[f64], _: f64, rng: &mut ChaCha8Rng) -> f64 {
        match eta.exp() {
            0.0 => 0.0,
            mean => rand_distr::Poisson::new(mean).map_or(f64::NAN, |law| rng.sample(law)),
        }
    }
}

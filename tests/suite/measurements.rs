//! A user's model whose exact fit has a closed form: y = μ + σu + τe, with τ known.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use simlik::data::Sample;
use simlik::sml::{Block, Fit, Latent, Model, ParameterSpec};

use crate::support::assert_within;

#[derive(Clone)]
pub struct Measurements {
    pub values: Vec<f64>,
    /// τ.
    pub noise: f64,
    pub weights: Option<Vec<f64>>,
    pub has_roles: bool,
}

impl Measurements {
    /// With μ = 1, σ = 2 and τ = 0.5, in this unit.
    pub fn new(count: usize, unit: f64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let value = |_| unit * (1.0 + 2f64.hypot(0.5) * rng.sample::<f64, _>(StandardNormal));
        Self {
            values: (0..count).map(value).collect(),
            noise: 0.5 * unit,
            weights: None,
            has_roles: true,
        }
    }

    /// ln m, and its gradient in the first two places.
    pub fn log_value(
        &self,
        observation: usize,
        theta: &[f64],
        u: f64,
        gradient: &mut [f64],
    ) -> f64 {
        let e = (self.values[observation] - theta[0] - theta[1] * u) / self.noise;
        gradient[..2].copy_from_slice(&[e / self.noise, e * u / self.noise]);
        -0.5 * (e * e + TAU.ln()) - self.noise.ln()
    }

    fn sum(&self, of: impl Fn(f64) -> f64) -> f64 {
        let weight = |i: usize| self.weights.as_ref().map_or(1.0, |weights| weights[i]);
        self.values
            .iter()
            .enumerate()
            .map(|(i, &y)| weight(i) * of(y))
            .sum()
    }

    pub fn mean(&self) -> f64 {
        self.sum(|y| y) / self.sum(|_| 1.0)
    }

    /// The best σ for this μ.
    pub fn spread(&self, mean: f64) -> f64 {
        (self.sum(|y| (y - mean).powi(2)) / self.sum(|_| 1.0) - self.noise.powi(2)).sqrt()
    }

    pub fn maximum(&self) -> [f64; 2] {
        [self.mean(), self.spread(self.mean())]
    }

    /// From the inverse Hessian at the maximum.
    pub fn std_errors(&self) -> [f64; 2] {
        let ([_, spread], count) = (self.maximum(), self.sum(|_| 1.0));
        let variance = spread.powi(2) + self.noise.powi(2);
        [
            (variance / count).sqrt(),
            variance / spread / (2.0 * count).sqrt(),
        ]
    }

    pub fn log_likelihood(&self, [mean, spread]: [f64; 2]) -> f64 {
        let variance = spread.powi(2) + self.noise.powi(2);
        self.sum(|y| -0.5 * ((y - mean).powi(2) / variance + (TAU * variance).ln()))
    }

    /// Asserts estimates within three times the target of `exact`, and the likelihood there.
    #[track_caller]
    pub fn assert_reached(&self, fit: &Fit, exact: [f64; 2], target: f64, likelihood_offset: f64) {
        for ((found, exact), error) in fit.parameters().iter().zip(exact).zip(self.std_errors()) {
            assert_within(&found.name, found.estimate, exact, 3.0 * target * error);
        }
        let expected = self.log_likelihood(exact) + likelihood_offset;
        let tolerance = 4.0 * fit.log_likelihood_error() + 1e-6;
        assert_within("log likelihood", fit.log_likelihood(), expected, tolerance);
    }
}

impl Model for Measurements {
    fn observations(&self) -> usize {
        self.values.len()
    }

    fn parameters(&self) -> Vec<ParameterSpec> {
        let (mean, spread) = (
            ParameterSpec::new("mu", 0.0),
            ParameterSpec::new("sigma", 2.0 * self.noise),
        );
        if self.has_roles {
            vec![mean.mean_of(0), spread.loading(0, 0)]
        } else {
            vec![mean, spread.bounded(0.0, f64::INFINITY)]
        }
    }

    fn latent(&self) -> Latent {
        Latent::normal(1)
    }

    fn evaluate(&self, observation: usize, theta: &[f64], block: &mut Block) {
        block.for_each_draw(|u, gradient| self.log_value(observation, theta, u[0], gradient));
    }

    fn sample(&self) -> Sample {
        self.weights.clone().map_or_else(Sample::new, |weights| {
            Sample::new().with_sampling_weights(weights).unwrap()
        })
    }
}

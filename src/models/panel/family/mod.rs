//! The distributions of a panel's outcome, one to a file.

mod binomial;
mod negative_binomial;
mod normal;
mod ordered;
mod poisson;

use std::fmt::Debug;

use std::sync::Arc;

use rand_chacha::ChaCha8Rng;

use self::binomial::{Binomial, Cdf};
use self::negative_binomial::NegativeBinomial;
use self::normal::Normal;
use self::ordered::Ordered;
use self::poisson::Poisson;

use crate::simd::{LANES, Simd, SimdBase, Vector, load, splat, vectorized, vectors, vectors_mut};
use crate::sml::ParameterSpec;
use crate::{Error, Result};

/// The distribution of a panel's outcome y, given its index η = x′β.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Family {
    /// 0 or 1, or successes in [trials](crate::data::PanelFormat::trials), with P = 1 / (1 + e^−η).
    Logit,
    /// The same with P = Φ(η).
    Probit,
    /// Counts with mean e^η, times any [exposure](crate::data::PanelFormat::exposure).
    Poisson,
    /// Counts with that mean μ, and the variance μ + `alpha` μ².
    NegativeBinomial,
    /// Categories, with P(y ≤ k) logistic in `cut.<k>` − η.
    OrderedLogit,
    /// Categories, with P(y ≤ k) = Φ(`cut.<k>` − η).
    OrderedProbit,
    /// η + `sigma` e, for a standard normal e.
    Linear,
    /// The same, censored at limits that may be infinite.
    Tobit {
        /// An outcome here stands for anything at or below it.
        lower: f64,
        /// An outcome here stands for anything at or above it.
        upper: f64,
    },
    /// η + `sigma` e − `sigma_u` |z|, with one standard normal z for each person.
    ProductionFrontier,
    /// η + `sigma` e + `sigma_u` |z|.
    CostFrontier,
}

impl Family {
    /// `levels` counts an ordered outcome's categories.
    pub(super) fn density(self, levels: usize) -> Result<Arc<dyn Outcomes>> {
        let (lower, upper) = (f64::NEG_INFINITY, f64::INFINITY);
        Ok(match self {
            Self::Logit => Arc::new(Binomial(Cdf::Logistic)),
            Self::Probit => Arc::new(Binomial(Cdf::Normal)),
            Self::Poisson => Arc::new(Poisson),
            Self::NegativeBinomial => Arc::new(NegativeBinomial),
            Self::OrderedLogit => Arc::new(Ordered {
                cdf: Cdf::Logistic,
                levels,
            }),
            Self::OrderedProbit => Arc::new(Ordered {
                cdf: Cdf::Normal,
                levels,
            }),
            Self::Tobit { lower, upper } if lower < upper => Arc::new(Normal { lower, upper }),
            Self::Tobit { lower, upper } => {
                return Err(Error::invalid(
                    "the tobit's limits",
                    format!("{lower} is not below {upper}"),
                ));
            }
            Self::Linear | Self::ProductionFrontier | Self::CostFrontier => {
                Arc::new(Normal { lower, upper })
            }
        })
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Logit => "logit",
            Self::Probit => "probit",
            Self::Poisson => "Poisson model",
            Self::NegativeBinomial => "negative binomial model",
            Self::OrderedLogit => "ordered logit",
            Self::OrderedProbit => "ordered probit",
            Self::Linear => "linear model",
            Self::Tobit { .. } => "tobit",
            Self::ProductionFrontier => "production frontier",
            Self::CostFrontier => "cost frontier",
        }
    }

    pub(super) fn is_count(self) -> bool {
        matches!(self, Self::Poisson | Self::NegativeBinomial)
    }

    pub(super) fn is_ordered(self) -> bool {
        matches!(self, Self::OrderedLogit | Self::OrderedProbit)
    }

    /// The sign with which inefficiency enters the outcome.
    pub(super) fn inefficiency(self) -> Option<f64> {
        match self {
            Self::ProductionFrontier => Some(-1.0),
            Self::CostFrontier => Some(1.0),
            _ => None,
        }
    }
}

/// One row's outcome: for an ordered one, its category from 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outcome {
    pub y: f64,
    pub trials: f64,
}

/// A log density with its derivatives in the index and in one further number.
#[derive(Clone, Copy)]
pub(super) struct Local<S: Simd> {
    pub value: Vector<S>,
    pub slopes: [Vector<S>; 2],
    /// Twice in the index, once in each, and twice in the other.
    pub bends: [Vector<S>; 3],
}

impl<S: Simd> Local<S> {
    /// Of a density with the index alone.
    #[inline(always)]
    fn single([value, slope, bend]: [Vector<S>; 3]) -> Self {
        let zero = splat(value.simd, 0.0);
        Self {
            value,
            slopes: [slope, zero],
            bends: [bend, zero, zero],
        }
    }
}

/// What a family is made of.
pub(super) trait Density: Debug + Send + Sync {
    /// Its own parameters. With none, it is concave in the index and has no further number.
    fn parameters(&self) -> Vec<ParameterSpec> {
        Vec::new()
    }

    /// Its support, as what an error should expect.
    fn support(&self) -> String;

    fn admits(&self, outcome: Outcome) -> bool;

    /// Gives its own parameters their factors in the index and in the further number, and returns
    /// the factor of η in the index.
    fn arrange(&self, _outcome: Outcome, _in_index: &mut [f64], in_other: &mut [f64]) -> f64 {
        in_other.fill(1.0);
        1.0
    }

    /// The part of the log density that depends on no parameter.
    fn constant(&self, _outcome: Outcome) -> f64 {
        0.0
    }

    /// What [`at`](Self::at) needs of the further number, which is the same on every draw.
    #[inline(always)]
    fn prepare<S: Simd>(&self, _outcome: Outcome, other: Vector<S>) -> [Vector<S>; 5]
    where
        Self: Sized,
    {
        [other; 5]
    }

    /// The rest of the log density.
    fn at<S: Simd>(&self, outcome: Outcome, index: Vector<S>, prepared: [Vector<S>; 5]) -> Local<S>
    where
        Self: Sized;

    /// The outcome's mean or, if it is ordered, the probability of this category.
    fn mean<S: Simd>(&self, eta: Vector<S>, own: &[f64], trials: f64, category: usize) -> Vector<S>
    where
        Self: Sized;

    /// Starts its own parameters, and returns a typical η.
    fn start(&self, outcomes: &[Outcome], own: &mut [ParameterSpec]) -> f64;

    /// A random outcome, or NaN if there is none at these values.
    fn sample(&self, eta: f64, own: &[f64], trials: f64, rng: &mut ChaCha8Rng) -> f64;
}

/// A density that can be run over a batch of rows.
pub(super) trait Outcomes: Density {
    /// Adds Σ weight · [`mean`](Density::mean) over the draws of η to each category's sum.
    fn add_means(&self, eta: &[f64], own: &[f64], trials: f64, weights: &[f64], sums: &mut [f64]);

    /// As [`Curve::apply`](crate::models::indices::Curve::apply).
    fn apply(
        &self,
        outcomes: &[Outcome],
        indices: &mut [f64],
        bends: &mut [f64],
        log_values: &mut [f64],
    );
}

impl<D: Density> Outcomes for D {
    fn add_means(&self, eta: &[f64], own: &[f64], trials: f64, weights: &[f64], sums: &mut [f64]) {
        vectorized!(simd => for (category, sum) in sums.iter_mut().enumerate() {
            let mut total = splat(simd, 0.0);
            for (eta, weight) in vectors(eta).iter().zip(vectors(weights)) {
                total += self.mean(load(simd, eta), own, trials, category) * load(simd, weight);
            }
            *sum += total.reduce_sum();
        });
    }

    fn apply(
        &self,
        outcomes: &[Outcome],
        indices: &mut [f64],
        bends: &mut [f64],
        log_values: &mut [f64],
    ) {
        let (width, each) = (
            log_values.len() / LANES,
            indices.len() / LANES / outcomes.len(),
        );
        let rows = vectors_mut(indices)
            .chunks_exact_mut(each)
            .zip(vectors_mut(bends).chunks_exact_mut(2 * each));
        vectorized!(simd => for (&outcome, (indices, bends)) in outcomes.iter().zip(rows) {
            let prepared = self.prepare(outcome, load(simd, &indices[each - 1]));
            for (w, log_value) in vectors_mut(log_values).iter_mut().enumerate() {
                let local = self.at(outcome, load(simd, &indices[w]), prepared);
                *log_value = *(load(simd, log_value) + local.value);
                (indices[w], bends[w]) = (*-local.slopes[0], *-local.bends[0]);
                if each > width {
                    (indices[width + w], bends[2 * width + w]) = (*-local.slopes[1], *-local.bends[2]);
                    (bends[width + w], bends[3 * width + w]) = (*-local.bends[1], *-local.bends[1]);
                }
            }
        });
    }
}

fn is_count(y: f64) -> bool {
    y >= 0.0 && y.fract() == 0.0
}

fn mean(outcomes: &[Outcome], of: impl Fn(Outcome) -> f64) -> f64 {
    outcomes.iter().copied().map(of).sum::<f64>() / outcomes.len() as f64
}

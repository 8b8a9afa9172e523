//! The estimate's covariance, from the sums that the survey made.

use std::fmt;

use nalgebra::{Cholesky, DMatrix, DVector};

use super::free::Free;
use crate::data::{Sample, Weighting};
use crate::mc::eigen;
use crate::sml::pass::survey::Survey;
use crate::sml::{Criterion, Status};

/// With fewer independent units than this, the sandwich's intervals are too short.
pub(crate) const FEW_UNITS: f64 = 100.0;
/// With fewer than this, their scores say too little of the variance.
const VERY_FEW_UNITS: f64 = 5.0;

/// How the covariance of the estimate is estimated. Each kind includes the simulation error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Covariance {
    /// H⁻¹BH⁻¹, with B the outer product of the scores of observations, or of clusters. It stays
    /// right when the model is wrong. No small-sample factor is applied.
    Sandwich,
    /// The sandwich times G/(G − 3), which gives it the variance of Student's t. G is the number
    /// of observations or clusters, or Kish's effective number where their weights differ.
    SmallSample,
    /// The sandwich with the integrated Hessian H̄ in place of H. Until
    /// [`with_integrated_sandwich`](crate::sml::Fit::with_integrated_sandwich) gives a reference point,
    /// the two are the same.
    IntegratedSandwich,
    /// (−H)⁻¹, which takes the model to be right, and weights to be frequencies.
    Hessian,
    /// B⁻¹ (BHHH), which takes the model to be right, and weights to be frequencies.
    OuterProduct,
}

/// The sums over the sample from which every covariance is made.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Moments {
    /// The gradient of the log likelihood.
    pub score: DVector<f64>,
    /// −H of the log likelihood.
    pub information: DMatrix<f64>,
    /// −H̄, once there is a reference point.
    pub integrated: Option<DMatrix<f64>>,
    /// The data's part of the variance of the total score.
    pub meat: DMatrix<f64>,
    /// The outer product of the scores with weights counted once, and the simulation's part of it.
    pub outer: [DMatrix<f64>; 2],
    /// The simulation's variance and bias of the total score.
    pub score_variance: DMatrix<f64>,
    pub score_bias: DVector<f64>,
    /// The number of independent observations or clusters.
    pub units: f64,
    /// (Σ w)² / Σ w² over them.
    pub effective_units: f64,
    pub weighting: Weighting,
    pub is_clustered: bool,
}

/// The estimate's errors under one kind of covariance.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Errors {
    /// What turns a change in the total score into one in the estimate.
    pub bread: DMatrix<f64>,
    /// Data and simulation together.
    pub covariance: DMatrix<f64>,
    pub simulation_covariance: DMatrix<f64>,
    pub bias: DVector<f64>,
}

impl Moments {
    pub fn new(criterion: &Criterion, survey: &Survey) -> Self {
        let (sample, count) = (&criterion.sample, criterion.parameters.len());
        let of_scores = |matrix: &DMatrix<f64>| matrix.view((1, 1), (count, count)).into_owned();
        let (weighting, is_clustered) = (sample.weighting(), sample.clusters().is_some());
        let Products {
            squared,
            single,
            units,
            effective_units,
        } = Products::new(sample, &survey.contributions.scores, count);
        let (own, own_squared) = (of_scores(&survey.own[0]), of_scores(&survey.own[1]));
        // Simulated scores carry simulation noise, which must not be counted as data too.
        let (meat, units, effective_units) = match weighting {
            Weighting::Frequency if !is_clustered => {
                (&single - &own, criterion.size, criterion.size)
            }
            _ => (squared - own_squared, units as f64, effective_units),
        };
        Self {
            score: &survey.evaluation.gradient * criterion.total_weight,
            information: &survey.evaluation.hessian * -criterion.total_weight,
            integrated: None,
            meat,
            outer: [single, own],
            score_variance: of_scores(&survey.covariance),
            score_bias: survey.bias.rows(1, count).into_owned(),
            units,
            effective_units,
            weighting,
            is_clustered,
        }
    }

    /// The kind that a fit gets unless the user asks for another.
    pub fn default_kind(&self) -> Covariance {
        let is_plain = self.weighting != Weighting::Sampling && !self.is_clustered;
        if self.effective_units >= FEW_UNITS {
            Covariance::Sandwich
        } else if (is_plain && self.units < VERY_FEW_UNITS) || self.units < 2.0 {
            Covariance::Hessian
        } else {
            Covariance::SmallSample
        }
    }

    /// Nothing if the matrix that this kind inverts is not definite.
    pub fn errors(&self, kind: Covariance, statuses: &[Status]) -> Option<Errors> {
        let free = Free::among(statuses.iter().copied());
        let integrated = self
            .integrated
            .as_ref()
            .filter(|_| kind == Covariance::IntegratedSandwich);
        // With −H = RR′, `whiten` is R⁻¹.
        let root = Cholesky::new(free.block(integrated.unwrap_or(&self.information)))?.unpack();
        let whiten = root.solve_lower_triangular(&DMatrix::identity(
            free.positions.len(),
            free.positions.len(),
        ))?;
        let inverse = whiten.tr_mul(&whiten);
        let sandwich = || {
            // Less its noise, the meat may be slightly indefinite.
            let (values, vectors) = eigen(&whiten * free.block(&self.meat) * whiten.transpose());
            let half = whiten.tr_mul(&vectors)
                * DMatrix::from_diagonal(&values.map(|value| value.max(0.0).sqrt()));
            &half * half.transpose()
        };
        let data = match kind {
            Covariance::Sandwich | Covariance::IntegratedSandwich => sandwich(),
            Covariance::SmallSample if self.units < 2.0 => return None,
            Covariance::SmallSample => {
                sandwich()
                    * (self.effective_units
                        / (self.effective_units - 3.0).max(0.25 * self.effective_units))
            }
            Covariance::Hessian => inverse.clone(),
            Covariance::OuterProduct if self.units <= free.positions.len() as f64 => return None,
            Covariance::OuterProduct => {
                let [product, noise] = self.outer.each_ref().map(|matrix| free.block(matrix));
                Cholesky::new(&product - noise)
                    .or_else(|| Cholesky::new(product))?
                    .inverse()
            }
        };
        let embed = DMatrix::<f64>::identity(statuses.len(), statuses.len())
            .select_columns(&free.positions);
        let mut bread = &embed * inverse * embed.transpose();
        let mut covariance = &embed * data * embed.transpose();
        // At a spread of zero every score is zero, so the curvature alone says how sure that is.
        for p in (0..statuses.len()).filter(|&p| statuses[p] == Status::AtZero) {
            let curvature = self.information[(p, p)].abs();
            bread[(p, p)] = if curvature > 0.0 {
                curvature.recip()
            } else {
                0.0
            };
            covariance[(p, p)] = bread[(p, p)];
        }
        let simulation_covariance = &bread * &self.score_variance * &bread;
        covariance += &simulation_covariance;
        covariance.sum().is_finite().then(|| Errors {
            covariance,
            simulation_covariance,
            bias: &bread * &self.score_bias,
            bread,
        })
    }
}

/// Outer products of the scores S = Σ w s of the independent units.
struct Products {
    /// Σ SS′.
    squared: DMatrix<f64>,
    /// The same with each unit's weight counted once: Σ w ss′ where there are no clusters.
    single: DMatrix<f64>,
    units: usize,
    effective_units: f64,
}

impl Products {
    fn new(sample: &Sample, scores: &[f64], parameters: usize) -> Self {
        let clusters = sample.clusters();
        let count = clusters.map_or(scores.len() / parameters, |of| {
            of.iter().max().map_or(0, |&last| last as usize + 1)
        });
        let mut totals = DMatrix::zeros(count, parameters);
        let mut weights = vec![(0.0, 0.0); count];
        for (observation, score) in scores.chunks_exact(parameters).enumerate() {
            let unit = clusters.map_or(observation, |of| of[observation] as usize);
            let weight = sample.weight(observation);
            score
                .iter()
                .enumerate()
                .for_each(|(p, score)| totals[(unit, p)] += weight * score);
            weights[unit] = (weights[unit].0 + weight, weights[unit].1 + weight * weight);
        }
        let squared = totals.tr_mul(&totals);
        let single = if sample.weighting() == Weighting::None {
            squared.clone()
        } else {
            for (mut total, (sum, squares)) in totals.row_iter_mut().zip(&weights) {
                total *= if *squares > 0.0 {
                    (sum / squares).sqrt()
                } else {
                    0.0
                };
            }
            totals.tr_mul(&totals)
        };
        let (sum, squares) = weights
            .iter()
            .fold((0.0, 0.0), |(sum, squares), (unit, _)| {
                (sum + unit, squares + unit * unit)
            });
        Self {
            squared,
            single,
            effective_units: sum * sum / squares,
            units: weights.iter().filter(|(sum, _)| *sum > 0.0).count(),
        }
    }
}

impl fmt::Display for Covariance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sandwich => "sandwich",
            Self::SmallSample => "small-sample sandwich",
            Self::IntegratedSandwich => "sandwich on the integrated Hessian",
            Self::Hessian => "inverse Hessian",
            Self::OuterProduct => "outer product of scores",
        })
    }
}

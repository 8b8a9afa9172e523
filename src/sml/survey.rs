//! The pass at the estimate, which measures the simulation noise of every sum.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::criterion::{Request, Worker};
use super::noise::{Noise, set_outer_product};
use super::{Criterion, Evaluation};
use crate::Result;
use crate::simd::Rows;

/// With fewer independent groups of draws than this, whole copies measure the noise.
const FEWEST_GROUPS: usize = 8;
/// Copies of a shared design: there is no pooling over observations to make up for few.
const SHARED_COPIES: usize = 32;
/// The degrees of freedom that copies should give when pooled over the observations.
const POOLED_FREEDOM: usize = 64;

/// The criterion at one θ, with its noise. Noise has the log likelihood in row 0, then the scores.
#[derive(Debug)]
pub(super) struct Survey {
    pub evaluation: Evaluation,
    /// The simulation covariance of the weighted sums over observations.
    pub covariance: DMatrix<f64>,
    /// Their simulation bias.
    pub bias: DVector<f64>,
    /// The observations' own covariances, summed under their weights and their squared weights.
    pub own: [DMatrix<f64>; 2],
    pub contributions: Contributions,
}

/// Each observation's results; all zero for one without weight, which is never evaluated.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Contributions {
    pub log_likelihoods: Vec<f64>,
    pub errors: Vec<f64>,
    pub effective_draws: Vec<f64>,
    /// One observation's score after another.
    pub scores: Vec<f64>,
}

/// One chunk's share of a survey.
struct Part {
    sums: Evaluation,
    bias: DVector<f64>,
    own: [DMatrix<f64>; 2],
    /// Under shared draws, each replicate's deviation summed over the observations.
    shared: Vec<f64>,
    contributions: Contributions,
}

impl Criterion<'_> {
    pub(super) fn survey(&self, theta: &[f64]) -> Result<Survey> {
        self.check_point(theta)?;
        let parts = self.map_chunks(|worker, chunk| self.survey_chunk(worker, chunk, theta))?;
        let size = 1 + theta.len();
        let mut survey = Survey {
            evaluation: Evaluation::mean_of(parts.iter().map(|part| &part.sums), self.total_weight),
            covariance: DMatrix::zeros(size, size),
            bias: DVector::zeros(size),
            own: [DMatrix::zeros(size, size), DMatrix::zeros(size, size)],
            contributions: Contributions::default(),
        };
        let mut shared = Vec::new();
        for part in parts {
            survey.bias += part.bias;
            survey
                .own
                .iter_mut()
                .zip(part.own)
                .for_each(|(total, own)| *total += own);
            add_scaled(&mut shared, 1.0, &part.shared);
            survey.contributions.append(part.contributions);
        }
        if shared.is_empty() {
            survey.covariance.copy_from(&survey.own[1]);
        } else {
            let mut deviations = Rows::default();
            deviations.reshape(size, shared.len() / size);
            deviations.all_mut().copy_from_slice(&shared);
            set_outer_product(&mut survey.covariance, &deviations);
        }
        for matrix in survey.own.iter_mut().chain([&mut survey.covariance]) {
            matrix.fill_upper_triangle_with_lower_triangle();
        }
        Ok(survey)
    }

    fn survey_chunk(
        &self,
        worker: &mut Worker,
        chunk: Range<usize>,
        theta: &[f64],
    ) -> Result<Part> {
        let (parameters, size) = (theta.len(), 1 + theta.len());
        let mut part = Part {
            sums: Evaluation::zero(parameters, true),
            bias: DVector::zeros(size),
            own: [DMatrix::zeros(size, size), DMatrix::zeros(size, size)],
            shared: Vec::new(),
            contributions: Contributions::zero(chunk.len(), parameters),
        };
        let mut noise = Noise::default();
        for (observation, weight) in self.weighted(chunk.clone()) {
            let request = Request {
                theta,
                with_hessian: true,
                copy: 0,
            };
            self.average(worker, observation, request)?;
            part.sums.add_observation(weight, &worker.average);
            let (kept, slot) = (&mut part.contributions, observation - chunk.start);
            kept.log_likelihoods[slot] = worker.average.log_likelihood;
            kept.effective_draws[slot] = worker.average.effective_draws;
            kept.scores[slot * parameters..][..parameters]
                .copy_from_slice(worker.average.score.as_slice());
            if self.is_exact() {
                continue;
            }
            self.measure_noise(worker, observation, request, &mut noise)?;
            kept.errors[slot] = noise.covariance[(0, 0)].sqrt();
            part.bias
                .iter_mut()
                .zip(&noise.bias)
                .for_each(|(total, bias)| *total += weight * bias);
            for (own, factor) in part.own.iter_mut().zip([weight, weight * weight]) {
                own.zip_apply(&noise.covariance, |total, term| *total += factor * term);
            }
            if self.draws.is_shared() {
                add_scaled(&mut part.shared, weight, noise.deviations.all());
            }
        }
        Ok(part)
    }

    /// Measures the noise of the average that the worker has just made.
    fn measure_noise(
        &self,
        worker: &mut Worker,
        observation: usize,
        request: Request,
        noise: &mut Noise,
    ) -> Result<()> {
        let count = self.draws.count();
        if let Some(group) = self
            .draws
            .replicate_size()
            .filter(|group| count / group >= FEWEST_GROUPS)
        {
            noise.measure_draws(&worker.sums.lanes, group, count, &worker.average);
            return Ok(());
        }
        let copies = match self.draws.is_shared() {
            true => SHARED_COPIES,
            false => {
                1 + POOLED_FREEDOM
                    .div_ceil(self.model.observations())
                    .min(SHARED_COPIES - 1)
            }
        };
        noise.begin_copies(request.theta.len(), copies);
        noise.record_copy(0, &worker.average);
        for copy in 1..copies {
            self.average(
                worker,
                observation,
                Request {
                    with_hessian: false,
                    copy: copy as u64,
                    ..request
                },
            )?;
            noise.record_copy(copy, &worker.average);
        }
        noise.measure_copies(copies);
        Ok(())
    }
}

fn add_scaled(totals: &mut Vec<f64>, factor: f64, terms: &[f64]) {
    totals.resize(totals.len().max(terms.len()), 0.0);
    totals
        .iter_mut()
        .zip(terms)
        .for_each(|(total, term)| *total += factor * term);
}

impl Contributions {
    fn zero(observations: usize, parameters: usize) -> Self {
        Self {
            log_likelihoods: vec![0.0; observations],
            errors: vec![0.0; observations],
            effective_draws: vec![0.0; observations],
            scores: vec![0.0; observations * parameters],
        }
    }

    fn append(&mut self, other: Self) {
        self.log_likelihoods.extend(other.log_likelihoods);
        self.errors.extend(other.errors);
        self.effective_draws.extend(other.effective_draws);
        self.scores.extend(other.scores);
    }
}

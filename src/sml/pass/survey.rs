//! The pass at the estimate, which measures the simulation noise of every sum.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::criterion::{OWN_DRAWS, Worker};
use super::noise::Noise;
use crate::Result;
use crate::data::Weighting;
use crate::sml::{Criterion, Evaluation};

/// The degrees of freedom that the copies should give when pooled over the observations, and the
/// most copies made to reach that.
const POOLED_FREEDOM: usize = 64;
const MOST_COPIES: usize = 16;

/// The criterion at one θ, with its noise. Noise has the log likelihood in row 0, then the scores.
#[derive(Debug)]
pub(crate) struct Survey {
    pub evaluation: Evaluation,
    /// The simulation covariance of the weighted sums over observations.
    pub covariance: DMatrix<f64>,
    /// Their simulation bias.
    pub bias: DVector<f64>,
    /// The observations' own covariances, summed under their weights and their squared weights.
    pub own: [DMatrix<f64>; 2],
    pub contributions: Arc<Contributions>,
    pub scatter: Scatter,
}

/// Where the noise comes from; empty unless it was asked for.
#[derive(Debug, Default)]
pub(crate) struct Scatter {
    /// Each observation's score deviations, whose outer products add up to about its covariance.
    pub scores: Vec<f64>,
    /// For each chunk of observations, one sample of the noise in its weighted Hessian.
    pub hessians: Vec<(Range<usize>, DMatrix<f64>)>,
}

/// Each observation's results; all zero for one without weight, which is never evaluated.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Contributions {
    pub log_likelihoods: Vec<f64>,
    pub errors: Vec<f64>,
    pub draws: Vec<usize>,
    pub effective_draws: Vec<f64>,
    /// One observation's score after another.
    pub scores: Vec<f64>,
}

/// One chunk's share of a survey.
struct Part {
    sums: Evaluation,
    bias: DVector<f64>,
    own: [DMatrix<f64>; 2],
    contributions: Contributions,
    scatter: Scatter,
}

impl Criterion<'_> {
    /// The noise is that of draws which are independent across observations.
    pub(crate) fn survey(&self, theta: &[f64], with_scatter: bool) -> Result<Survey> {
        self.check_point(theta)?;
        let parts =
            self.map_chunks(|worker, chunk| self.survey_chunk(worker, chunk, theta, with_scatter))?;
        let evaluation =
            Evaluation::mean_of(parts.iter().map(|part| &part.sums), self.total_weight);
        let mut total = Part::zero(0, theta.len());
        for part in parts {
            total.bias += part.bias;
            total
                .own
                .iter_mut()
                .zip(part.own)
                .for_each(|(total, own)| *total += own);
            total.contributions.append(part.contributions);
            total.scatter.scores.extend(part.scatter.scores);
            total.scatter.hessians.extend(part.scatter.hessians);
        }
        total
            .own
            .iter_mut()
            .for_each(DMatrix::fill_upper_triangle_with_lower_triangle);
        let Part {
            bias,
            own,
            contributions,
            scatter,
            ..
        } = total;
        Ok(Survey {
            evaluation,
            covariance: own[1].clone(),
            bias,
            own,
            contributions: Arc::new(contributions),
            scatter,
        })
    }

    /// One more copy is enough where there are many observations to pool over.
    fn copies(&self) -> usize {
        match self.draws.is_shared() {
            true => MOST_COPIES,
            false => (1 + POOLED_FREEDOM.div_ceil(self.model.observations())).min(MOST_COPIES),
        }
    }

    fn survey_chunk(
        &self,
        worker: &mut Worker,
        chunk: Range<usize>,
        theta: &[f64],
        with_scatter: bool,
    ) -> Result<Part> {
        let mut part = Part::zero(chunk.len(), theta.len());
        let mut noise = Noise::new(theta.len(), self.copies());
        let mut request = self.request(theta, true, OWN_DRAWS);
        let (others, kept_scores) = (self.copies() - 1, (self.copies() - 1) * theta.len());
        let mut second_copy = Evaluation::zero(theta.len(), with_scatter);
        part.scatter.scores.resize(
            if with_scatter {
                chunk.len() * kept_scores
            } else {
                0
            },
            0.0,
        );
        let is_weighted = self.sample.weighting() != Weighting::None;
        for (observation, weight) in self.weighted(chunk.clone()) {
            (request.with_hessian, request.copies) = (true, OWN_DRAWS);
            self.average(worker, observation, &request)?;
            part.sums.add_observation(weight, &worker.average);
            let (kept, slot) = (&mut part.contributions, observation - chunk.start);
            kept.log_likelihoods[slot] = worker.average.log_likelihood;
            kept.draws[slot] = self.draws_of(observation);
            kept.effective_draws[slot] = worker.average.effective_draws;
            kept.scores[slot * theta.len()..][..theta.len()]
                .copy_from_slice(worker.average.score.as_slice());
            if self.is_exact() {
                continue;
            }
            noise.record(0, &worker.average);
            for copy in 1..=others {
                (request.with_hessian, request.copies) =
                    (with_scatter && copy == 1, copy as u64..copy as u64 + 1);
                self.average(worker, observation, &request)?;
                noise.record(copy, &worker.average);
                if request.with_hessian {
                    second_copy.add_observation(weight, &worker.average);
                }
            }
            noise.measure();
            if with_scatter {
                // The deviations sum to zero, so the others stand in for the first.
                let (scale, deviations) = (
                    (1.0 + 1.0 / others as f64).sqrt(),
                    noise.deviations.view((1, 1), (theta.len(), others)),
                );
                let kept = part.scatter.scores[slot * kept_scores..].iter_mut();
                kept.zip(&deviations)
                    .for_each(|(kept, deviation)| *kept = scale * deviation);
            }
            let draws = kept.draws[slot] as f64;
            kept.errors[slot] = match self.draws.replicate_size() {
                // Independent draws show their own spread, with many more degrees of freedom.
                Some(1) if draws > 1.0 => {
                    ((draws / kept.effective_draws[slot] - 1.0).max(0.0) / (draws - 1.0)).sqrt()
                }
                _ => noise.deviations.row(0).norm(),
            };
            part.bias.axpy(weight, &noise.bias, 1.0);
            noise.add_covariance(weight, &mut part.own[0]);
            if is_weighted {
                noise.add_covariance(weight * weight, &mut part.own[1]);
            }
        }
        if with_scatter {
            let mut change = (&part.sums.hessian - second_copy.hessian) * FRAC_1_SQRT_2;
            change.fill_upper_triangle_with_lower_triangle();
            part.scatter.hessians.push((chunk, change));
        }
        if !is_weighted {
            part.own[1] = part.own[0].clone();
        }
        Ok(part)
    }
}

impl Part {
    fn zero(observations: usize, parameters: usize) -> Self {
        let square = || DMatrix::zeros(1 + parameters, 1 + parameters);
        Self {
            sums: Evaluation::zero(parameters, true),
            bias: DVector::zeros(1 + parameters),
            own: [square(), square()],
            contributions: Contributions::zero(observations, parameters),
            scatter: Scatter::default(),
        }
    }
}

impl Contributions {
    fn zero(observations: usize, parameters: usize) -> Self {
        Self {
            log_likelihoods: vec![0.0; observations],
            errors: vec![0.0; observations],
            draws: vec![0; observations],
            effective_draws: vec![0.0; observations],
            scores: vec![0.0; observations * parameters],
        }
    }

    fn append(&mut self, other: Self) {
        self.log_likelihoods.extend(other.log_likelihoods);
        self.errors.extend(other.errors);
        self.draws.extend(other.draws);
        self.effective_draws.extend(other.effective_draws);
        self.scores.extend(other.scores);
    }
}

//! How far a fit is from its target accuracy, and whose draws to raise.

use nalgebra::{DMatrix, DVector};

use crate::sml::pass::survey::Scatter;
use crate::sml::result::covariance::FEW_UNITS;
use crate::sml::{Covariance, Criterion, Fit, Status};

/// Draws are raised to reach this share of the target, so that a fresh scramble confirms it.
const AIM: f64 = 0.8;

/// The most that one round cuts the variance by. Errors measured with few draws are rough.
const GREATEST_CUT: f64 = 60.0;

/// Draws are not raised for a variance below this multiple of the least that the cap allows.
const FUTILE: f64 = 1.3;

/// The log likelihood's error may be this many times the target, which keeps likelihood ratios
/// usable. It grows with √n, so it is pursued only up to about this many draws in all.
const LOG_LIKELIHOOD_ROOM: f64 = 4.0;
const LOG_LIKELIHOOD_BUDGET: f64 = 1e6;

/// With a smooth integrand, the standard errors' figure is two or three times the estimates'.
const SPIKY: f64 = 6.0;

/// A fit's simulation errors, each on the scale of the target.
#[derive(Debug)]
pub(crate) struct Accuracy {
    /// The largest: of an estimate's error plus bias in standard errors, twice a standard error's
    /// relative error, or the log likelihood's error over its room.
    pub worst: f64,
    /// That of an estimate which is no loading.
    pub of_means: f64,
    /// The parameters whose curvature, or its noise, is out of all proportion to their scores'.
    pub spiky: Vec<usize>,
    /// The estimates' variances, by the inverse Hessian.
    pub variances: DVector<f64>,
    /// Each observation's part in the variances that matter most.
    blame: Vec<f64>,
}

impl Accuracy {
    /// Infinite, with everyone to blame alike, when the Hessian is not definite.
    pub fn of(fit: &Fit, criterion: &Criterion, scatter: &Scatter, target: f64) -> Self {
        let observations = criterion.model.observations();
        Self::measure(fit, criterion, scatter, target).unwrap_or(Self {
            worst: f64::INFINITY,
            of_means: f64::INFINITY,
            spiky: Vec::new(),
            variances: DVector::zeros(fit.parameters.len()),
            blame: vec![1.0; observations],
        })
    }

    fn measure(fit: &Fit, criterion: &Criterion, scatter: &Scatter, target: f64) -> Option<Self> {
        let statuses = fit.statuses();
        let (classical, robust) = (
            fit.moments.errors(Covariance::Hessian, &statuses)?,
            fit.moments.errors(Covariance::Sandwich, &statuses)?,
        );
        let (count, bread) = (statuses.len(), &classical.bread);
        // The smaller error is the yardstick, unless few units make the sandwich itself erratic.
        let mean_weight = criterion.total_weight / criterion.size;
        let units = DVector::from_fn(count, |p, _| {
            let curved = bread[(p, p)] * mean_weight;
            let variance = robust.covariance[(p, p)].min(curved).max(0.05 * curved);
            if variance > 0.0 {
                variance.sqrt()
            } else {
                f64::INFINITY
            }
        });
        // Secants can lengthen the step that a converged search has left.
        let mut left = bread * &fit.moments.score;
        if !(fit.stop.is_converged() && criterion.has_edges()) {
            left.fill(0.0);
        }
        let estimates = DVector::from_fn(count, |p, _| {
            (robust.simulation_covariance[(p, p)].sqrt().hypot(left[p]) + robust.bias[p].abs())
                / units[p]
        });

        // A change D in the Hessian changes V = (−H)⁻¹ by VDV, and the sandwich S by VDS + SDV.
        let relative_change = |change: &DMatrix<f64>| {
            let left = bread * change;
            DVector::from_fn(count, |p, _| {
                let share =
                    |of: &DMatrix<f64>| left.row(p).tr_dot(&of.column(p)).abs() / of[(p, p)];
                match statuses[p] {
                    Status::Free => (0.5 * share(bread)).max(share(&robust.covariance)).powi(2),

                    _ => 0.0,
                }
            })
        };
        let changes: Vec<_> = scatter
            .hessians
            .iter()
            .map(|(_, change)| 4.0 * relative_change(change))
            .collect();
        let std_errors = changes
            .iter()
            .fold(DVector::zeros(count), |total, change| total + change)
            .map(f64::sqrt);

        let observations = criterion.model.observations();
        let room = LOG_LIKELIHOOD_ROOM * criterion.total_weight / observations as f64;
        let affordable =
            (LOG_LIKELIHOOD_BUDGET / (criterion.mean_draws() * observations as f64)).powf(0.75);
        let room = room.max(fit.log_likelihood_error / (AIM * target * affordable));
        let likelihood = fit.log_likelihood_error / room;
        let worst = estimates.max().max(std_errors.max()).max(likelihood);

        // Every figure's variance counts by the square of how near it is to being the worst.
        let nearness = |figure: f64| (figure / worst).powi(2);
        let influence = DMatrix::from_fn(count, count, |q, p| {
            bread[(p, q)] / units[p] * estimates[p] / worst
        });
        let mut blame = vec![0.0; observations];
        for (i, deviations) in scatter
            .scores
            .chunks_exact(scatter.scores.len() / observations)
            .enumerate()
        {
            let moved = |deviation: &[f64]| -> f64 {
                let rows = influence.as_slice().chunks_exact(count);
                rows.map(|row| {
                    row.iter()
                        .zip(deviation)
                        .map(|(a, b)| a * b)
                        .sum::<f64>()
                        .powi(2)
                })
                .sum()
            };
            let own = nearness(likelihood) * (fit.contributions.errors[i] / room).powi(2);
            blame[i] = criterion.sample.weight(i).powi(2)
                * (own + deviations.chunks_exact(count).map(moved).sum::<f64>());
        }
        for ((chunk, _), change) in scatter.hessians.iter().zip(&changes) {
            // Noise in the Hessian goes with noise in the score.
            let (total, own) = (
                change.dot(&std_errors.map(nearness)),
                &mut blame[chunk.clone()],
            );
            let (sum, even) = (own.iter().sum::<f64>(), total / chunk.len() as f64);
            for blame in own {
                *blame += if sum > 0.0 {
                    total * *blame / sum
                } else {
                    even
                };
            }
        }
        let is_noisy = std_errors.max() > (SPIKY * estimates.max().max(0.5 * target)).min(1.0);
        // On a spike, the curvature is far more than the scores' spread accounts for.
        let is_peaked = |p: usize| {
            criterion.parameters[p].column().is_none()
                && fit.moments.effective_units >= FEW_UNITS
                && std_errors[p] > target
                && robust.covariance[(p, p)] < 0.5 * bread[(p, p)] * mean_weight
        };
        (worst == 0.0 || blame.iter().sum::<f64>().is_finite()).then_some(Self {
            worst,
            of_means: (0..count)
                .filter(|&p| criterion.parameters[p].column().is_none())
                .map(|p| estimates[p])
                .fold(0.0, f64::max),
            spiky: (0..count)
                .filter(|&p| (is_noisy && std_errors[p] > 0.4 * std_errors.max()) || is_peaked(p))
                .collect(),
            variances: bread.diagonal() * mean_weight,
            blame,
        })
    }

    /// Doubles the draws of those to blame until the target should be met, and returns whether
    /// any could be doubled within the cap.
    pub fn raise(&self, counts: &mut [usize], target: f64, cap: usize, dimension: usize) -> bool {
        let cut = if self.worst.is_finite() {
            (self.worst / (AIM * target)).powi(2).min(GREATEST_CUT)
        } else {
            4.0
        };
        if cut <= 1.0 {
            return false;
        }
        // What doubling its draws leaves of an observation's variance: less in few dimensions.
        let left = 0.5f64.powf(1.25 + 1.2 / dimension as f64);
        // An observation's own figure rests on two copies, so the average speaks for it in part:
        // less so where a few have nearly all the blame.
        let mean = self.blame.iter().sum::<f64>() / counts.len() as f64;
        let median = *self
            .blame
            .clone()
            .select_nth_unstable_by(counts.len() / 2, f64::total_cmp)
            .1;
        let floor = 0.5 * mean * (3.0 * median / mean).sqrt().clamp(0.02, 1.0);
        let variances: Vec<f64> = self
            .blame
            .iter()
            .map(|&blame| if blame > 0.0 { blame + floor } else { 0.0 })
            .collect();
        let raised = |price: f64, count: usize, variance: f64| {
            let (mut count, mut variance) = (count, variance);
            while variance > price * count as f64 && 2 * count <= cap {
                (count, variance) = (2 * count, variance * left);
            }
            (count, variance)
        };
        let total_at = |price: f64| -> f64 {
            let each = counts.iter().zip(&variances);
            each.map(|(&count, &variance)| raised(price, count, variance).1)
                .sum()
        };
        // Where the cap rules the target out, a round must at least halve the variance.
        let (present, least) = (total_at(f64::INFINITY), FUTILE * total_at(0.0));
        if present < least * (self.worst / target).powi(2).min(2.0) {
            return false;
        }
        // The price of a draw, in variance removed, falls until enough has been bought.
        let goal = (present / cut).max(least);
        let ratios = || {
            variances
                .iter()
                .zip(&*counts)
                .map(|(variance, &count)| variance / count as f64)
                .filter(|&ratio| ratio > 0.0)
        };
        let (mut high, mut low) = (
            ratios().fold(0.0, f64::max),
            1e-6 * ratios().fold(f64::INFINITY, f64::min),
        );
        for _ in 0..12 {
            let price = high.sqrt() * low.sqrt();
            *(if total_at(price) > goal {
                &mut high
            } else {
                &mut low
            }) = price;
        }
        let before: usize = counts.iter().sum();
        counts
            .iter_mut()
            .zip(variances)
            .for_each(|(count, variance)| *count = raised(low, *count, variance).0);
        counts.iter().sum::<usize>() > before
    }
}

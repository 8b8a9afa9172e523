//! What a fit says of its own simulation error.

use nalgebra::{DMatrix, DVector};

use super::free::Free;
use crate::Result;
use crate::sml::plan::{FirstOrder, draw_factor};
use crate::sml::{Fit, Parameter, Status};

/// Draws are enough when no estimate's simulation error and bias together exceed this many
/// standard errors.
pub(crate) const ENOUGH: f64 = 0.1;

/// The terms of the expansion θ̂ − θ₀ ≈ A⁻¹∇Q(θ₀), estimated at θ̂.
///
/// Each is a mean over the observations, weighted if they are.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ErrorReport {
    /// A = −∇²Q.
    pub curvature: DMatrix<f64>,
    /// Ω, the variance of the exact score, scaled so that A⁻¹ΩA⁻¹/n is the data's part of the
    /// sandwich under weights and clusters too.
    pub score_variance: DMatrix<f64>,
    /// Ψ/R, the simulation variance of one observation's score.
    pub simulation_variance: DMatrix<f64>,
    /// b/R, the simulation bias of the score.
    pub score_bias: DVector<f64>,
    /// The covariance of θ̂ over fresh draws. It is A⁻¹(Ψ/R)A⁻¹/n for independent draws and equal
    /// weights; for shared draws it does not shrink with n.
    pub simulation_covariance: DMatrix<f64>,
}

/// One observation's part in a fit, unweighted. All is zero for one whose weight is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contribution<'a> {
    /// ln p̂ᵢ.
    pub log_likelihood: f64,
    /// Its gradient in θ.
    pub score: &'a [f64],
    /// Its standard deviation over fresh draws. Unless they are pseudo-random,
    /// this rests on as few as two copies, so it is rough until it is pooled.
    pub error: f64,
    /// Its number of draws.
    pub draws: usize,
    /// (Σ m)² / Σ m²: how many equally weighted draws these are worth. Below ten or so, the
    /// errors are understated.
    pub effective_draws: f64,
}

/// Whether a fit had enough draws.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// The parameter that simulation disturbs most.
    pub parameter: String,
    /// Its simulation error plus the size of its bias or, if that is more, its distance from the
    /// exact estimate; in standard errors.
    pub share: f64,
    /// About how many draws would bring every share down to a tenth, if these did not.
    pub draws_needed: Option<usize>,
}

impl Fit {
    /// A, Ω, Ψ/R and b/R.
    pub fn error_report(&self) -> ErrorReport {
        let (moments, weight) = (&self.moments, self.total_weight);
        ErrorReport {
            curvature: &moments.information / weight,
            score_variance: &moments.meat * (self.size / weight / weight),
            simulation_variance: &moments.outer[1] / weight,
            score_bias: &moments.score_bias / weight,
            simulation_covariance: self.errors.simulation_covariance.clone(),
        }
    }

    /// A, Ω, Ψ and b of the free parameters, to plan for other numbers of draws and observations.
    ///
    /// The plan takes draws to be independent, so it is cautious for low-discrepancy designs, and
    /// does not apply to shared ones.
    ///
    /// # Errors
    ///
    /// When the Hessian is not negative definite.
    pub fn first_order(&self) -> Result<FirstOrder> {
        let (report, draws) = (
            self.error_report(),
            self.draws.map_or(1, |draws| draws.count()) as f64,
        );
        let free = Free::among(self.parameters.iter().map(|p| p.status));
        FirstOrder::new(
            free.block(&report.curvature),
            free.block(&report.score_variance),
            free.block(&report.simulation_variance) * draws,
            report.score_bias.select_rows(&free.positions) * draws,
        )
    }

    /// Each observation's log likelihood, score and error, in the model's order: for choice data,
    /// that of the sorted ids.
    pub fn contributions(&self) -> impl ExactSizeIterator<Item = Contribution<'_>> {
        let kept = &*self.contributions;
        kept.scores
            .chunks_exact(self.parameters.len())
            .enumerate()
            .map(|(i, score)| Contribution {
                log_likelihood: kept.log_likelihoods[i],
                score,
                error: kept.errors[i],
                draws: kept.draws[i],
                effective_draws: kept.effective_draws[i],
            })
    }

    /// The fit with the simulation bias taken out of its estimates and its log likelihood.
    ///
    /// Its biases are then reported as zero, though terms of order 1/R² remain. No estimate is
    /// moved past its bounds. The standard errors and the contributions stay as they were.
    #[must_use]
    pub fn bias_corrected(&self) -> Self {
        let mut fit = self.clone();
        let mut shift = DVector::zeros(fit.parameters.len());
        for (p, parameter) in fit
            .parameters
            .iter_mut()
            .enumerate()
            .filter(|(_, p)| p.status == Status::Free)
        {
            let (lower, upper) = self.ranges[p];
            shift[p] = (parameter.estimate - parameter.simulation_bias)
                .max(lower)
                .min(upper)
                - parameter.estimate;
            parameter.estimate += shift[p];
        }
        for (parameter, gradient) in fit.derived.iter_mut().zip(&self.gradients) {
            parameter.estimate += gradient.dot(&shift);
        }
        fit.parameters
            .iter_mut()
            .chain(&mut fit.derived)
            .for_each(|parameter| parameter.simulation_bias = 0.0);
        if let Some(distances) = self
            .parameters
            .iter()
            .map(|p| p.distance_to_exact)
            .collect::<Option<Vec<_>>>()
        {
            fit.set_distance(&(DVector::from_vec(distances) + shift));
        }
        fit.log_likelihood -= std::mem::take(&mut fit.log_likelihood_bias);
        fit.moments.score_bias.fill(0.0);
        fit.errors.bias.fill(0.0);
        fit.is_corrected = fit.draws.is_some();
        fit
    }

    /// Whether the draws were enough; nothing if the fit has no draws, or failed.
    pub fn verdict(&self) -> Option<Verdict> {
        let draws = self.draws.filter(|_| self.stop.is_converged())?.count() as f64;
        let judged = || {
            self.parameters
                .iter()
                .filter(|p| p.std_error > 0.0 && p.std_error.is_finite())
        };
        let distance = |p: &Parameter| p.distance_to_exact.map_or(0.0, f64::abs);
        let share = |p: &Parameter| {
            (p.simulation_error + p.simulation_bias.abs()).max(distance(p)) / p.std_error
        };
        let enough = self.target.map_or(ENOUGH, |target| target.max(ENOUGH));
        let worst = judged().max_by(|a, b| share(a).total_cmp(&share(b)))?;
        let factor = |p: &Parameter| {
            // The yardstick shrinks to the data's own error as the draws grow.
            let data = (p.std_error.powi(2) - p.simulation_error.powi(2))
                .max(0.1 * p.std_error.powi(2))
                .sqrt();
            let error = p
                .simulation_error
                .max(distance(p) - p.simulation_bias.abs());
            draw_factor(error, p.simulation_bias, enough * data)
        };
        let needed = || round_up(draws * judged().map(factor).fold(1.0, f64::max));
        Some(Verdict {
            parameter: worst.name.clone(),
            share: share(worst),
            draws_needed: (share(worst) > enough).then(needed),
        })
    }
}

/// Up to two significant digits.
fn round_up(count: f64) -> usize {
    let unit = 10f64.powf((count.log10().floor() - 1.0).max(0.0));
    ((count / unit).ceil() * unit) as usize
}

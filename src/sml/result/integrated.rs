//! The Hessian integrated along a segment, and the sandwich built on it.

use nalgebra::{DMatrix, DVector};

use crate::mc::Draws;
use crate::mc::eigen;
use crate::sml::{Covariance, Criterion, Fit, Model};
use crate::{Error, Result};

const NODES: usize = 6;
const MOST_PANELS: usize = 32;
/// How nearly H̄ times the segment should equal the change in the gradient, and how nearly it must
/// where the criterion is not smooth or its Hessian is differenced.
const GOAL: f64 = 1e-10;
const LIMIT: f64 = 1e-4;

impl Criterion<'_> {
    /// H̄ = ∫₀¹ ∇²Q(from + t (to − from)) dt, so that ∇Q(to) − ∇Q(from) = H̄ (to − from).
    ///
    /// Gauss-Legendre panels are doubled until that identity holds.
    ///
    /// # Errors
    ///
    /// When Q cannot be evaluated on the segment, or is too rough there to integrate.
    pub fn integrated_hessian(&self, from: &[f64], to: &[f64]) -> Result<DMatrix<f64>> {
        let (start, end) = (self.evaluate(from)?, self.evaluate(to)?);
        let (origin, segment) = (
            DVector::from_row_slice(from),
            DVector::from_row_slice(to) - DVector::from_row_slice(from),
        );
        if from == to {
            return Ok(end.hessian);
        }
        let units = end.scales();
        let change = end.gradient - start.gradient;
        let rule = gauss_legendre();
        let (mut panels, mut previous) = (1, f64::INFINITY);
        loop {
            let mut mean = DMatrix::zeros(from.len(), from.len());
            for panel in 0..panels {
                for &(node, weight) in &rule {
                    let point = &origin + &segment * ((panel as f64 + node) / panels as f64);
                    mean += self.evaluate(point.as_slice())?.hessian * (weight / panels as f64);
                }
            }
            // The floor is the gradient's rounding error, which a very short segment would expose.
            let size = change.component_div(&units).norm().max(1e-4);
            let miss = (&mean * &segment - &change).component_div(&units).norm() / size;
            let has_settled = panels == MOST_PANELS || miss > 0.5 * previous;
            if miss <= GOAL || (has_settled && miss <= LIMIT) {
                return Ok(mean);
            }
            if panels == MOST_PANELS {
                let cause = "the Hessian does not integrate to the change in the gradient; the \
                             segment is too long, or the model's derivatives are wrong";
                return Err(Error::invalid("the integrated Hessian", cause));
            }
            (panels, previous) = (2 * panels, miss);
        }
    }
}

impl Fit {
    /// The same fit under the sandwich H̄⁻¹BH̄⁻¹, with H̄ integrated from `reference` to θ̂.
    ///
    /// The reference is the truth in a simulation study, the restricted estimate of a null inside
    /// the parameter space, or the [bias-corrected](Self::bias_corrected) estimate.
    ///
    /// # Errors
    ///
    /// When `model` is not the one that was fitted, or H̄ is not negative definite, as happens
    /// when the reference has a standard deviation of zero.
    pub fn with_integrated_sandwich(&self, model: &dyn Model, reference: &[f64]) -> Result<Self> {
        let draws = self.draws.unwrap_or(Draws::sobol(1));
        let draws = if self.target.is_some() {
            draws.with_count(draws.count().next_power_of_two())
        } else {
            draws
        };
        let mut criterion = Criterion::new(model, draws, self.seed)?;
        let names = criterion.parameters.iter().map(|spec| &spec.name);
        let other_model = || {
            Error::invalid(
                "the model",
                "its parameters or data are not those of this fit",
            )
        };
        if !names.eq(self.parameters.iter().map(|parameter| &parameter.name))
            || model.observations() != self.contributions.log_likelihoods.len()
        {
            return Err(other_model());
        }
        let estimates = self.estimates();
        criterion.adapt(&estimates)?;
        let at_estimate = criterion.evaluate(&estimates)?;
        // A fit does not keep its proposals, so adapted draws are made afresh.
        let noise = if draws.is_adapted() {
            20.0 * self.log_likelihood_error + 1e-3 * self.total_weight
        } else {
            0.0
        };
        let gap = (at_estimate.value * criterion.total_weight - self.log_likelihood).abs();
        if !self.is_corrected && gap > noise + 1e-9 * self.log_likelihood.abs().max(1.0) {
            return Err(other_model());
        }
        let change = criterion.integrated_hessian(reference, &estimates)? - at_estimate.hessian;
        let mut fit = self.clone();
        fit.moments.integrated = Some(&self.moments.information - change * self.total_weight);
        fit.set_covariance(Covariance::IntegratedSandwich)?;
        Ok(fit)
    }
}

/// Nodes and weights on (0, 1), from the eigenvectors of the Legendre recurrence (Golub and Welsch).
fn gauss_legendre() -> Vec<(f64, f64)> {
    let recurrence = DMatrix::from_fn(NODES, NODES, |row, column| {
        let k = row.max(column) as f64;
        if row.abs_diff(column) == 1 {
            k / (4.0 * k * k - 1.0).sqrt()
        } else {
            0.0
        }
    });
    let (nodes, vectors) = eigen(recurrence);
    (0..NODES)
        .map(|k| (0.5 + 0.5 * nodes[k], vectors[(0, k)].powi(2)))
        .collect()
}

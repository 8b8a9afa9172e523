//! The probit's predictions.

use std::sync::Arc;

use super::ghk::{Ghk, Workspace};
use super::{Errors, ORDER, Probit};
use crate::Result;
use crate::data::{Choices, Levels};
use crate::models::design::{Change, Design};
use crate::models::fitted::{Fitted, Prediction, Quantity, Response};
use crate::models::kernel::Inputs;
use crate::simd::{self, Rows, vectorized};
use crate::sml::{Fit, Scratch};

impl Probit {
    /// The same model on other data, which may have fewer alternatives or levels, and no choices.
    ///
    /// # Errors
    ///
    /// When a column is absent or has a missing value, or an alternative or level is new.
    pub fn on(&self, choices: &Choices) -> Result<Self> {
        self.rebuilt(choices, &self.population.description.levels)
    }

    /// The model at a fit's estimates, for shares, elasticities, posteriors and more.
    ///
    /// # Errors
    ///
    /// When the fit is another model's, or these data have a level that it has not seen.
    pub fn fitted(&self, fit: &Fit) -> Result<Fitted> {
        let (choices, levels) = (&self.ghk.choices, &fit.description().levels);
        if self.population.needs_rebuilding_for(levels) {
            return self.rebuilt(choices, levels)?.fitted(fit);
        }
        let response = Probabilities {
            ghk: self.ghk.clone(),
            design: self.design.clone(),
        };
        let fitted = Fitted::new(
            fit,
            &self.mixing,
            self.ghk.clone(),
            &self.population,
            Arc::new(response),
        )?;
        Ok(fitted.of_choices(choices, None))
    }

    /// Each row's unconditional probability of being chosen.
    ///
    /// # Errors
    ///
    /// As for [`fitted`](Self::fitted).
    pub fn predict(&self, fit: &Fit) -> Result<Prediction> {
        self.fitted(fit)?.predict()
    }

    fn rebuilt(&self, choices: &Choices, levels: &Levels) -> Result<Self> {
        let errors = match levels.get(ORDER) {
            _ if self.ghk.covariance.names().is_empty() => Errors::Independent,
            Some(order) => Errors::InOrder(order.clone()),
            None => Errors::InDefaultOrder,
        };
        Self::build(&choices.with_levels(levels), &self.coefficients, errors)
    }
}

#[derive(Debug)]
struct Probabilities {
    ghk: Arc<Ghk>,
    design: Design,
}

impl Quantity for Probabilities {
    fn size(&self, person: usize) -> usize {
        self.ghk.choices.people.rows_of(person).len()
    }

    /// Each alternative is simulated on its own, so they sum to one within their simulation error.
    fn add(
        &self,
        person: usize,
        inputs: Inputs,
        weights: &[f64],
        sums: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let (workspace, logs): &mut (Workspace, Rows) = scratch.get();
        logs.reshape(1, weights.len());
        let (choices, mut sums) = (&self.ghk.choices, sums.iter_mut());
        for situation in choices.situations_of(person) {
            for (&row, sum) in choices.rows_of(situation).iter().zip(&mut sums) {
                logs[0].fill(0.0);
                self.ghk
                    .add_log_probabilities(situation, row, inputs, &mut logs[0], workspace);
                *sum += vectorized!(simd => {
                    for lanes in simd::vectors_mut(&mut logs[0]) {
                        *lanes = *simd::exp(simd::load(simd, lanes));
                    }
                    simd::dot(simd, weights, &logs[0])
                });
            }
        }
    }

    /// Situations are predicted one at a time, so they can share their draws.
    fn uniforms(&self) -> usize {
        let sizes = (0..self.ghk.choices.situations()).map(|at| self.ghk.choices.rows_of(at).len());
        sizes.max().unwrap_or(0).saturating_sub(2)
    }
}

impl Response for Probabilities {
    fn after(&self, change: &Change) -> Option<Arc<dyn Response>> {
        let design = self.design.after(change)?;
        Some(Arc::new(Self {
            ghk: Arc::new(self.ghk.with_values_of(&design)),
            design,
        }))
    }
}

//! A panel model's predictions.

use std::sync::Arc;

use super::family::Outcomes;
use super::{Family, RandomEffects, outcomes};
use crate::Result;
use crate::data::{Levels, Panel};
use crate::models::design::{Change, Design};
use crate::models::fitted::{Fitted, Prediction, Quantity, Response};
use crate::models::kernel::Inputs;
use crate::simd::{self, Rows, vectorized};
use crate::sml::{Fit, Scratch};

impl RandomEffects {
    /// The same model on other data, which may have fewer levels, and no outcome.
    ///
    /// # Errors
    ///
    /// When a column is absent or has a missing value, or a level is new.
    pub fn on(&self, panel: &Panel) -> Result<Self> {
        self.rebuilt(panel, &self.population.description.levels)
    }

    /// The model at a fit's estimates, for mean outcomes, marginal effects, posteriors and more.
    ///
    /// # Errors
    ///
    /// When the fit is another model's, or these data have a level that it has not seen.
    pub fn fitted(&self, fit: &Fit) -> Result<Fitted> {
        let levels = &fit.description().levels;
        if self.population.needs_rebuilding_for(levels) {
            return self.rebuilt(&self.panel, levels)?.fitted(fit);
        }
        let response = Means {
            panel: self.panel.clone(),
            design: self.design.clone(),
            density: self.kernel.density.clone(),
            levels: self.levels.clone(),
            is_binary: matches!(self.family, Family::Logit | Family::Probit)
                && self.panel.trials.is_none(),
        };
        Fitted::new(
            fit,
            &self.mixing,
            self.kernel.clone(),
            &self.population,
            Arc::new(response),
        )
    }

    /// Each row's unconditional mean outcome, or the probability of each ordered category.
    ///
    /// # Errors
    ///
    /// As for [`fitted`](Self::fitted).
    pub fn predict(&self, fit: &Fit) -> Result<Prediction> {
        self.fitted(fit)?.predict()
    }

    fn rebuilt(&self, panel: &Panel, levels: &Levels) -> Result<Self> {
        Self::new(
            &panel.with_levels(levels),
            self.family,
            self.coefficients.clone(),
        )
    }
}

#[derive(Clone, Debug)]
struct Means {
    panel: Panel,
    design: Design,
    density: Arc<dyn Outcomes>,
    levels: Vec<String>,
    is_binary: bool,
}

impl Quantity for Means {
    fn size(&self, person: usize) -> usize {
        self.panel.people.rows_of(person).len() * self.levels.len().max(1)
    }

    fn add(
        &self,
        person: usize,
        Inputs { beta, .. }: Inputs,
        weights: &[f64],
        sums: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let (values, trials) = (self.design.values(), outcomes::trials(&self.panel));
        let own: Vec<f64> = (values.len()..beta.count()).map(|k| beta[k][0]).collect();
        let (eta, x): &mut (Rows, Vec<f64>) = scratch.get();
        eta.reshape(1, beta.width());
        for (&row, sums) in self
            .panel
            .people
            .rows_of(person)
            .iter()
            .zip(sums.chunks_exact_mut(self.levels.len().max(1)))
        {
            x.clear();
            x.extend(values.iter().map(|x| x.at(row)));
            eta[0].fill(0.0);
            vectorized!(simd => simd::add_combination(simd, &mut eta[0], 1.0, x, beta.all(), beta.width()));
            self.density
                .add_means(&eta[0], &own, trials(row as usize), weights, sums);
        }
    }
}

impl Response for Means {
    fn columns(&self) -> Vec<String> {
        if self.levels.is_empty() {
            vec!["mean".into()]
        } else {
            self.levels.clone()
        }
    }

    fn is_probability(&self) -> bool {
        self.is_binary || !self.levels.is_empty()
    }

    fn after(&self, change: &Change) -> Option<Arc<dyn Response>> {
        Some(Arc::new(Self {
            design: self.design.after(change)?,
            ..self.clone()
        }))
    }
}

//! The logit's predictions and its consumer surplus.

use std::sync::Arc;

use super::MixedLogit;
use super::probabilities::Situation;
use super::utility::Utility;
use crate::data::Choices;
use crate::models::classes::Classes;
use crate::models::design::{Change, Design};
use crate::models::distribution::Distribution;
use crate::models::fitted::{Fitted, Prediction, Quantity, Response};
use crate::models::kernel::Inputs;
use crate::simd::{self, Rows, vectorized};
use crate::sml::{Fit, Scratch};
use crate::{Error, Result};

impl MixedLogit {
    /// The same model on other data, which may have fewer alternatives or levels, and no choices.
    ///
    /// # Errors
    ///
    /// When a column is absent or has a missing value, or a level is new.
    pub fn on(&self, choices: &Choices) -> Result<Self> {
        self.options
            .on(choices.with_levels(&self.population.description.levels))
    }

    /// The model at a fit's estimates, for shares, elasticities, posteriors and more.
    ///
    /// # Errors
    ///
    /// When the fit is another model's, or these data have a level that it has not seen.
    pub fn fitted(&self, fit: &Fit) -> Result<Fitted> {
        let (choices, levels) = (&self.options.choices, &fit.description().levels);
        if self.population.needs_rebuilding_for(levels) {
            return self.options.on(choices.with_levels(levels))?.fitted(fit);
        }
        fit.check_model(self)?;
        let classes = Some(&self.classes).filter(|classes| classes.count() > 1);
        let response = Probabilities {
            choices: choices.clone(),
            utility: self.utility.clone(),
            classes: classes.cloned(),
            reaches_zero: self.reaches_zero(&fit.estimates()),
        };
        let fitted = Fitted::new(
            fit,
            &self.mixing,
            self.kernel.clone(),
            &self.population,
            Arc::new(response),
        )?;
        Ok(fitted.of_choices(choices, classes))
    }

    fn reaches_zero(&self, theta: &[f64]) -> Vec<bool> {
        let mut reaches = vec![false; self.classes.each()];
        for (k, one) in self.mixing.coefficients.iter().enumerate() {
            let mean = |person| {
                one.location()
                    .iter()
                    .map(|term| theta[term.parameter] * self.mixing.factor(term, person))
                    .sum::<f64>()
            };
            let spread = one.spread().map_or(0.0, |p| theta[p]);
            reaches[k % self.classes.each()] |= match one.distribution {
                Distribution::Normal | Distribution::CensoredNormal => true,
                Distribution::Uniform | Distribution::Triangular => {
                    (0..self.population.count).any(|person| mean(person).abs() <= spread)
                }
                _ => false,
            };
        }
        reaches
    }

    /// Each row's unconditional probability of being chosen.
    ///
    /// # Errors
    ///
    /// As for [`fitted`](Self::fitted).
    pub fn predict(&self, fit: &Fit) -> Result<Prediction> {
        self.fitted(fit)?.predict()
    }
}

#[derive(Clone, Debug)]
struct Probabilities {
    choices: Choices,
    utility: Utility,
    classes: Option<Classes>,
    /// By coefficient of a class, whether it has density or mass at zero in any class.
    reaches_zero: Vec<bool>,
}

#[derive(Default)]
struct Workspace {
    of_classes: Rows,
    situation: Situation,
    dearer: Situation,
}

impl Probabilities {
    fn with_design(&self, design: Design) -> Self {
        Self {
            utility: Utility {
                design,
                ..self.utility.clone()
            },
            ..self.clone()
        }
    }
}

impl Quantity for Probabilities {
    fn size(&self, person: usize) -> usize {
        self.choices.people.rows_of(person).len()
    }

    fn add(
        &self,
        person: usize,
        Inputs { beta, .. }: Inputs,
        weights: &[f64],
        sums: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let Workspace {
            of_classes,
            situation,
            ..
        } = scratch.get();
        let (values, width) = (self.utility.design.values(), beta.width());
        Classes::for_each(
            self.classes.as_ref(),
            beta,
            weights,
            of_classes,
            |_, first, weights| {
                let (beta, mut sums) = (&beta.all()[first * width..], sums.iter_mut());
                for rows in self
                    .choices
                    .situations_of(person)
                    .map(|at| self.choices.rows_of(at))
                {
                    self.utility
                        .set_utilities(&values, (beta, width), rows, situation);
                    self.utility.normalise(beta, rows, situation);
                    vectorized!(simd => for (j, sum) in (0..rows.len()).zip(&mut sums) {
                        *sum += simd::dot(simd, weights, &situation.probabilities[j]);
                    });
                }
            },
        );
    }
}

impl Response for Probabilities {
    fn after(&self, change: &Change) -> Option<Arc<dyn Response>> {
        Some(Arc::new(
            self.with_design(self.utility.design.after(change)?),
        ))
    }

    fn surplus(&self, dearer: &Change) -> Result<Box<dyn Quantity>> {
        let design = &self.utility.design;
        let refuse = |cause| Error::invalid(format!("the price `{}`", dearer.column), cause);
        if design.users(dearer).any(|k| self.reaches_zero[k]) {
            return Err(refuse(
                "its coefficient comes as near zero as you like, so the surplus has no mean; make it fixed or `negative_lognormal`",
            ));
        }
        let dearer = design
            .after(dearer)
            .ok_or_else(|| refuse("no coefficient of the model multiplies it"))?;
        Ok(Box::new(Surplus {
            model: self.clone(),
            dearer,
        }))
    }
}

struct Surplus {
    model: Probabilities,
    /// With every price higher by one.
    dearer: Design,
}

impl Quantity for Surplus {
    fn size(&self, _: usize) -> usize {
        1
    }

    fn add(
        &self,
        person: usize,
        Inputs { beta, .. }: Inputs,
        weights: &[f64],
        sums: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let Workspace {
            of_classes,
            situation,
            dearer,
        } = scratch.get();
        let (
            Probabilities {
                choices,
                utility,
                classes,
                ..
            },
            width,
        ) = (&self.model, beta.width());
        let (values, dearer_values) = (utility.design.values(), self.dearer.values());
        Classes::for_each(
            classes.as_ref(),
            beta,
            weights,
            of_classes,
            |_, first, weights| {
                let beta = &beta.all()[first * width..];
                for rows in choices.situations_of(person).map(|at| choices.rows_of(at)) {
                    utility.set_utilities(&values, (beta, width), rows, situation);
                    utility.set_utilities(&dearer_values, (beta, width), rows, dearer);
                    // Each row becomes the change in utility that one unit of money makes.
                    let losses = &mut dearer.probabilities;
                    vectorized!(simd => simd::add_scaled(simd, losses.all_mut(), -1.0, situation.probabilities.all()));
                    utility.normalise(beta, rows, situation);
                    for (draw, weight) in weights
                        .iter()
                        .enumerate()
                        .filter(|(_, weight)| **weight > 0.0)
                    {
                        let money = -losses[0][draw];
                        let is_common = (1..rows.len())
                            .all(|j| (losses[j][draw] + money).abs() <= 1e-4 * money + 1e-12);
                        sums[0] += if money > 0.0 && is_common {
                            weight * situation.log_sum[0][draw] / money
                        } else {
                            f64::NAN
                        };
                    }
                }
            },
        );
    }
}

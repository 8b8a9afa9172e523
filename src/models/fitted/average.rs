//! Averages of a quantity over each person's coefficients, given their past or not.

use super::response::Quantity;
use super::{Fitted, Past};
use crate::Result;
use crate::mc::Draws;
use crate::models::kernel::Inputs;
use crate::models::mixing::{Chain, Mixing};
use crate::simd::Rows;
use crate::sml::{Block, Criterion, Integrand, Latent, Model, Parameter, ParameterSpec, Scratch};

/// Independent scrambles, whose spread is the simulation error.
const COPIES: u64 = 4;

/// The likelihood of each person's past: flat for one who has none.
struct Evidence<'a> {
    fitted: &'a Fitted,
    past: Option<&'a Past>,
    uniforms: usize,
}

impl Evidence<'_> {
    /// The past's uniforms come before the quantity's.
    fn first_uniform(&self) -> usize {
        self.fitted.mixing.dimension + self.past.map_or(0, |past| past.model.kernel.uniforms())
    }
}

impl Model for Evidence<'_> {
    fn observations(&self) -> usize {
        self.fitted.population.count
    }

    fn parameters(&self) -> Vec<ParameterSpec> {
        self.fitted.mixing.parameters.clone()
    }

    fn latent(&self) -> Latent {
        let normals = self.fitted.mixing.dimension;
        Latent::normal(normals).and_uniform(self.first_uniform() - normals + self.uniforms)
    }

    fn evaluate(&self, person: usize, theta: &[f64], block: &mut Block) {
        match self.past.map(|past| (past, past.people[person])) {
            Some((past, Some(earlier))) => {
                return past.model.mixed().evaluate(earlier, theta, block);
            }
            Some((_, None)) => block.gradients.all_mut().fill(0.0),
            None => {}
        }
        block.log_values[0].fill(0.0);
    }

    fn shift_factor(&self, person: usize, parameter: usize) -> f64 {
        let earlier = self
            .past
            .and_then(|past| Some((past, past.people[person]?)));
        earlier.map_or(0.0, |(past, earlier)| {
            past.model.mixing.shift_factor(earlier, parameter)
        })
    }

    fn label(&self, person: usize) -> String {
        self.fitted.population.label(person)
    }
}

/// A quantity as a function of the draws.
struct OfDraws<'a> {
    evidence: &'a Evidence<'a>,
    mixing: &'a Mixing,
    quantity: &'a dyn Quantity,
}

#[derive(Default)]
struct Workspace {
    chain: Chain,
    of_classes: Scratch,
    of_quantity: Scratch,
}

impl Integrand for OfDraws<'_> {
    fn size(&self, person: usize) -> usize {
        self.quantity.size(person)
    }

    fn add(
        &self,
        person: usize,
        theta: &[f64],
        draws: &Rows,
        weights: &[f64],
        sums: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let Workspace {
            chain,
            of_classes,
            of_quantity,
        } = scratch.get();
        self.mixing.set_coefficients(person, theta, draws, chain);
        if let Some(past) = self.evidence.past
            && let (Some(classes), Some(earlier)) = (&past.model.classes, past.people[person])
        {
            classes.update_odds(earlier, &mut chain.beta, of_classes);
        }
        let uniforms = &draws.all()[self.evidence.first_uniform() * draws.width()..];
        self.quantity.add(
            person,
            Inputs {
                beta: &chain.beta,
                uniforms,
            },
            weights,
            sums,
            of_quantity,
        );
    }
}

/// Every person's draws, ready for any θ near the estimate.
pub(super) struct Averager<'a> {
    evidence: &'a Evidence<'a>,
    criterion: Criterion<'a>,
}

/// Where to average: at this θ, on this copy of the draws.
#[derive(Clone, Copy)]
pub(super) struct At<'a> {
    theta: &'a [f64],
    copy: u64,
}

/// Means over the copies, and their standard errors.
pub(super) struct Pooled {
    pub values: Vec<f64>,
    pub errors: Vec<f64>,
}

/// Some numbers that follow from averages.
pub(super) type Summary<'a> = &'a dyn Fn(At) -> Result<Vec<f64>>;

impl Averager<'_> {
    /// The quantity's means, person after person.
    pub fn means(&self, at: At, mixing: &Mixing, quantity: &dyn Quantity) -> Result<Vec<f64>> {
        let integrand = OfDraws {
            evidence: self.evidence,
            mixing,
            quantity,
        };
        self.criterion.expectations(at.theta, at.copy, &integrand)
    }

    pub fn pool(&self, summary: Summary) -> Result<Pooled> {
        let theta = self.evidence.fitted.fit.estimates();
        let mut values = summary(At {
            theta: &theta,
            copy: 0,
        })?;
        let mut squares = vec![0.0; values.len()];
        for copy in (1..COPIES).filter(|_| !self.criterion.is_exact()) {
            let running = values.iter_mut().zip(&mut squares);
            for ((mean, squares), value) in running.zip(summary(At {
                theta: &theta,
                copy,
            })?) {
                let gap = value - *mean;
                *mean += gap / (copy + 1) as f64;
                *squares += gap * (value - *mean);
            }
        }
        let errors = squares
            .into_iter()
            .map(|sum| (sum / (COPIES * (COPIES - 1)) as f64).sqrt());
        Ok(Pooled {
            values,
            errors: errors.collect(),
        })
    }

    /// The summary with the errors of the estimates too, by the delta method.
    pub fn parameters(
        &self,
        names: impl IntoIterator<Item = String>,
        summary: Summary,
    ) -> Result<Vec<Parameter>> {
        let Pooled { values, errors } = self.pool(summary)?;
        let spreads = self
            .evidence
            .fitted
            .fit
            .propagate(values.len(), &|theta| summary(At { theta, copy: 0 }))?;
        let rows = names
            .into_iter()
            .zip(spreads)
            .zip(values.into_iter().zip(errors));
        Ok(rows
            .map(|((name, spread), (value, error))| spread.parameter(name, value, error))
            .collect())
    }
}

impl Fitted {
    /// Runs `job` with draws for quantities that need this many uniforms.
    pub(super) fn averaging<T>(
        &self,
        uniforms: usize,
        job: impl FnOnce(&Averager) -> Result<T>,
    ) -> Result<T> {
        // Where nothing varies across people, the past says nothing.
        let past = self
            .past
            .as_deref()
            .filter(|_| self.mixing.dimension > 0 || self.classes.is_some());
        let evidence = &Evidence {
            fitted: self,
            past,
            uniforms,
        };
        let draws = Draws::sobol(self.draws.div_ceil(COPIES as usize));
        let draws = if past.is_some() {
            draws.adapted()
        } else {
            draws
        };
        let mut criterion = Criterion::new(evidence, draws, self.fit.seed())?;
        criterion.adapt(&self.fit.estimates())?;
        job(&Averager {
            evidence,
            criterion,
        })
    }
}

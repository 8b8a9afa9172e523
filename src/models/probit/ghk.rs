//! The probit's kernel: a person's choices, each simulated by the recursion.

use super::covariance::ErrorCovariance;
use super::factor::Factor;
use super::order::Order;
use super::recursion::{Contest, Recursion};
use crate::data::Choices;
use crate::models::declaration::Declaration;
use crate::models::design::Design;
use crate::models::kernel::{Inputs, Kernel, Outputs, Population};
use crate::models::logit::Linear;
use crate::models::start;
use crate::sml::{ParameterSpec, Stop};
use crate::{Error, Result};

/// The standard deviation of a logit's error differences, π/√3, where a probit's is 1.
const LOGIT_SCALE: f64 = 1.8137993642342178;

/// Choice data as the recursion reads them.
#[derive(Clone, Debug)]
pub(super) struct Ghk {
    pub choices: Choices,
    pub covariance: ErrorCovariance,
    pub regressors: usize,
    /// Each situation's available alternatives, the strongest first.
    ///
    /// The most binding constraint should come first, as its probability is exact. The order is
    /// set once, so that the criterion never jumps.
    offers: Vec<Offer>,
    /// The regressors of each offer.
    values: Vec<f64>,
    /// Where each situation starts in the offers, and where the last one ends.
    starts: Vec<usize>,
    /// The logit of the same data, and its estimates on the probit's scale if it has any.
    logit: Linear,
    guess: Vec<f64>,
}

/// An available alternative.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offer {
    /// In the table.
    pub row: u32,
    /// In the covariance; 0 for all when errors are independent.
    pub place: usize,
}

/// The memory for simulating one situation after another.
#[derive(Debug, Default)]
pub(super) struct Workspace {
    elements: Vec<f64>,
    places: Vec<usize>,
    leads: Vec<f64>,
    /// The latest factor for each place of the chosen alternative.
    factors: Vec<Factor>,
    recursion: Recursion,
}

impl Ghk {
    /// With no order, the errors are independent.
    pub fn new(
        choices: &Choices,
        design: &Design,
        declarations: &[Declaration],
        order: Option<Order>,
        logit: Linear,
        population: &Population,
    ) -> Self {
        let (columns, guess) = (design.values(), guess(&logit, declarations, population));
        let (mut offers, mut values, mut starts) = (Vec::new(), Vec::new(), vec![0]);
        let utility = |row: u32| -> f64 {
            columns
                .iter()
                .zip(&guess)
                .map(|(x, beta)| x.at(row) * beta)
                .sum()
        };
        for situation in 0..choices.situations() {
            let mut rows: Vec<_> = choices
                .rows_of(situation)
                .iter()
                .map(|&row| (utility(row), row))
                .collect();
            rows.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (_, row) in rows {
                let place = order.as_ref().map_or(0, |order| order.place(row));
                offers.push(Offer { row, place });
                values.extend(columns.iter().map(|x| x.at(row)));
            }
            starts.push(offers.len());
        }
        Self {
            choices: choices.clone(),
            covariance: order.map_or(ErrorCovariance::Independent, |order| {
                ErrorCovariance::Full(order.names())
            }),
            regressors: columns.len(),
            offers,
            values,
            starts,
            logit,
            guess,
        }
    }

    /// The same offers, in the same order, with other regressors.
    pub fn with_values_of(&self, design: &Design) -> Self {
        let columns = design.values();
        let values = self
            .offers
            .iter()
            .flat_map(|offer| columns.iter().map(|x| x.at(offer.row)));
        Self {
            values: values.collect(),
            ..self.clone()
        }
    }

    /// A situation's available alternatives, each with its regressors.
    pub fn offers(&self, situation: usize) -> impl Iterator<Item = (Offer, &[f64])> {
        let (start, end) = (self.starts[situation], self.starts[situation + 1]);
        let values = self.values[start * self.regressors..].chunks_exact(self.regressors);
        self.offers[start..end].iter().copied().zip(values)
    }

    /// The rows of uniforms that a situation takes.
    fn uniforms_of(&self, situation: usize) -> usize {
        self.choices.rows_of(situation).len().saturating_sub(2)
    }

    /// Adds to each draw the log of its simulated probability that the alternative on table row
    /// `chosen` is chosen. The uniforms start with this situation's.
    ///
    /// Returns what its derivatives need, unless it has no rival.
    pub fn add_log_probabilities<'a>(
        &self,
        situation: usize,
        chosen: u32,
        inputs: Inputs,
        log_values: &mut [f64],
        workspace: &'a mut Workspace,
    ) -> Option<(Contest<'a>, &'a mut Recursion)> {
        let Workspace {
            elements,
            places,
            leads,
            factors,
            recursion,
        } = workspace;
        let (winner, own) = self
            .offers(situation)
            .find(|(offer, _)| offer.row == chosen)?;
        places.clear();
        places.push(winner.place);
        leads.clear();
        for (rival, values) in self
            .offers(situation)
            .filter(|(offer, _)| offer.row != chosen)
        {
            places.push(rival.place);
            leads.extend(own.iter().zip(values).map(|(own, other)| own - other));
        }
        if leads.is_empty() {
            return None;
        }
        elements.clear();
        elements.extend((self.regressors..inputs.beta.count()).map(|row| inputs.beta[row][0]));
        factors.resize_with(factors.len().max(winner.place + 1), Factor::default);
        let factor = &mut factors[winner.place];
        factor.update(&self.covariance, places, elements);
        let contest = Contest { leads, factor };
        recursion.add_log_values(&contest, inputs.beta, inputs.uniforms, log_values);
        Some((contest, recursion))
    }
}

impl Kernel for Ghk {
    fn evaluate(&self, person: usize, mut inputs: Inputs, outputs: Outputs) {
        let Outputs {
            log_values,
            gradients,
            mut hessians,
            scratch,
        } = outputs;
        log_values.fill(0.0);
        gradients.fill(0.0);
        hessians
            .iter_mut()
            .for_each(|rows| rows.all_mut().fill(0.0));
        let workspace = scratch.get();
        for situation in self.choices.situations_of(person) {
            let chosen =
                self.choices.rows_of(situation)[self.choices.chosen(situation).unwrap_or(0)];
            if let Some((contest, recursion)) =
                self.add_log_probabilities(situation, chosen, inputs, log_values, workspace)
            {
                contest.factor.differentiate(hessians.is_some());
                recursion.add_gradients(&contest, inputs.uniforms, gradients);
                if let Some(hessians) = &mut hessians {
                    recursion.add_hessians(&contest, inputs.beta.count(), hessians);
                }
            }
            inputs.uniforms = &inputs.uniforms[self.uniforms_of(situation) * inputs.beta.width()..];
        }
    }

    fn is_concave(&self) -> bool {
        self.covariance.free().next().is_none()
    }

    fn uniforms(&self) -> usize {
        let of_person = |person| {
            self.choices
                .situations_of(person)
                .map(|situation| self.uniforms_of(situation))
                .sum()
        };
        (0..self.choices.people()).map(of_person).max().unwrap_or(0)
    }

    fn check(&self) -> Result<()> {
        self.logit.check()
    }

    /// On few draws, L would run to a singular one.
    fn is_fragile(&self, coefficient: usize) -> bool {
        coefficient >= self.regressors
    }

    fn start(&self, _: &Population, coefficients: &mut [ParameterSpec]) -> Result<()> {
        for (spec, &guess) in coefficients.iter_mut().zip(&self.guess) {
            spec.start = spec.clamp(guess);
        }
        Ok(())
    }
}

/// The plain logit's estimates on the probit's scale, or nothing if it has no maximum. The probit's
/// own fit then says what is wrong.
fn guess(logit: &Linear, declarations: &[Declaration], population: &Population) -> Vec<f64> {
    let free = |declaration: &Declaration| {
        let spec = ParameterSpec::new(&declaration.spec.name, 0.0);
        match declaration.known {
            Some(known) => spec.bounded(known * LOGIT_SCALE, known * LOGIT_SCALE),
            None => spec,
        }
    };
    let specs: Vec<_> = declarations.iter().map(free).collect();
    let fit = match start::fit_fixed(logit, population, &specs) {
        Ok(fit) => fit,
        // The user may yet hold one of the collinear coefficients.
        Err(Error::NotConverged { fit }) if matches!(fit.stop(), Stop::NotIdentified { .. }) => {
            *fit
        }
        Err(_) => return Vec::new(),
    };
    fit.parameters()
        .iter()
        .map(|found| found.estimate / LOGIT_SCALE)
        .collect()
}

//! The logit whose utilities are linear in its coefficients.

use crate::data::{Answer, Choices};
use crate::models::design::Design;
use crate::models::indices::{Indices, Link};
use crate::models::kernel::{Inputs, Kernel, Outputs};
use crate::{Error, Result};

/// Choice data as the kernel reads them: each rival's attributes minus the picked alternative's.
///
/// A ranking is a series of picks from ever fewer alternatives, and so is a best and a worst.
#[derive(Clone, Debug)]
pub(in crate::models) struct Linear {
    indices: Indices,
    has_answers: bool,
    /// The place of a regressor that is the same for all alternatives.
    constant: Option<String>,
    /// That of equal probabilities.
    pub null_log_likelihood: f64,
}

impl Linear {
    pub fn new(choices: &Choices, design: &Design) -> Result<Self> {
        let values = design.values();
        let mut rivals = 0;
        (0..choices.people())
            .for_each(|person| choices.for_each_pick(person, |pick| rivals += pick.rows.len() - 1));
        let (mut indices, mut null_log_likelihood) = (Indices::new(values.len(), rivals)?, 0.0);
        let mut picked = Vec::new();
        for person in 0..choices.people() {
            choices.for_each_pick(person, |pick| {
                picked.clear();
                picked.extend(values.iter().map(|x| x.at(pick.rows[0])));
                for &rival in &pick.rows[1..] {
                    indices.extend(
                        values
                            .iter()
                            .zip(&picked)
                            .map(|(x, own)| pick.sign * (x.at(rival) - own)),
                    );
                }
                indices.end_term();
                null_log_likelihood -=
                    choices.people.sample().weight(person) * (pick.rows.len() as f64).ln();
            });
            indices.end_person();
        }
        let is_constant = |&k: &usize| indices.is_zero(k);
        Ok(Self {
            constant: (0..design.estimated())
                .find(is_constant)
                .map(|k| design.place(k)),
            indices,
            has_answers: choices.answer() != Answer::None,
            null_log_likelihood,
        })
    }

    pub fn picks(&self) -> usize {
        self.indices.terms()
    }
}

impl Kernel for Linear {
    fn evaluate(&self, person: usize, inputs: Inputs, outputs: Outputs) {
        self.indices
            .evaluate(person, Link::Softmax, inputs.beta, None, outputs);
    }

    fn indices(&self) -> Option<(&Indices, Link<'_>)> {
        Some((&self.indices, Link::Softmax))
    }

    fn is_concave(&self) -> bool {
        true
    }

    fn check(&self) -> Result<()> {
        if !self.has_answers {
            let cause = "they were built without `.choice(..)`, so there is nothing to fit";
            return Err(Error::invalid("the choice data", cause));
        }
        match &self.constant {
            None => Ok(()),
            Some(place) => Err(Error::data(
                place,
                "it does not vary across alternatives in any situation, so choices say nothing of \
                 its coefficient; enter it with `by_alternative` or `shifted_by`, or drop it",
            )),
        }
    }
}

//! The logit whose utilities are linear in its coefficients.

use super::tile::{self, Situations};
use crate::data::{Answer, Choices};
use crate::models::design::Design;
use crate::models::kernel::{Inputs, Kernel, Outputs};
use crate::{Error, Result};

/// Choice data as the kernel reads them: each rival's attributes minus the picked alternative's.
///
/// A ranking is a series of picks from ever fewer alternatives, and so is a best and a worst.
#[derive(Clone, Debug)]
pub(in crate::models) struct Linear {
    /// One row per rival, in order.
    differences: Vec<f64>,
    columns: usize,
    /// The row at which each pick starts, and at which the last one ends.
    starts: Vec<u32>,
    /// The same for each person's picks.
    person_starts: Vec<u32>,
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
        if rivals > u32::MAX as usize {
            return Err(Error::invalid(
                "the rankings",
                "they make more than 2³² comparisons",
            ));
        }
        let mut differences = Vec::with_capacity(rivals * values.len());
        let (mut starts, mut person_starts, mut null_log_likelihood) = (vec![0], vec![0], 0.0);
        let mut picked = Vec::new();
        for person in 0..choices.people() {
            choices.for_each_pick(person, |pick| {
                picked.clear();
                picked.extend(values.iter().map(|x| x.at(pick.rows[0])));
                for &rival in &pick.rows[1..] {
                    differences.extend(
                        values
                            .iter()
                            .zip(&picked)
                            .map(|(x, own)| pick.sign * (x.at(rival) - own)),
                    );
                }
                starts.push(starts[starts.len() - 1] + pick.rows.len() as u32 - 1);
                null_log_likelihood -=
                    choices.people.sample().weight(person) * (pick.rows.len() as f64).ln();
            });
            person_starts.push(starts.len() as u32 - 1);
        }
        let is_constant = |&k: &usize| {
            differences
                .iter()
                .skip(k)
                .step_by(values.len())
                .all(|&x| x == 0.0)
        };
        Ok(Self {
            constant: (0..design.estimated())
                .find(is_constant)
                .map(|k| design.place(k)),
            differences,
            columns: values.len(),
            starts,
            person_starts,
            has_answers: choices.answer() != Answer::None,
            null_log_likelihood,
        })
    }

    pub fn picks(&self) -> usize {
        self.starts.len() - 1
    }
}

impl Kernel for Linear {
    fn evaluate(&self, person: usize, inputs: Inputs, outputs: Outputs) {
        let [first, end] = [person, person + 1].map(|at| self.person_starts[at] as usize);
        let starts = &self.starts[first..=end];
        let [first, end] = [first, end].map(|at| self.starts[at] as usize * self.columns);
        let differences = &self.differences[first..end];
        tile::evaluate(
            Situations {
                starts,
                differences,
            },
            inputs.beta,
            outputs,
        );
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

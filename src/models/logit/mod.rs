//! The multinomial logit kernel.

mod tile;

use super::kernel::{Kernel, Outputs};
use crate::data::{Choices, Sample};
use crate::simd::Rows;
use crate::sml::Description;
use crate::{Error, Result};

/// Choice data as the kernel reads them: each rival's attributes minus the chosen alternative's.
#[derive(Clone, Debug)]
pub(super) struct Logit {
    pub choices: Choices,
    names: Vec<String>,
    /// One row per available alternative that was not chosen, in order.
    differences: Vec<f64>,
    /// The row at which each situation starts, and at which the last one ends.
    starts: Vec<u32>,
    null_log_likelihood: f64,
}

/// Consecutive situations of one person.
#[derive(Clone, Copy, Debug)]
struct Situations<'a> {
    /// As in [`Logit`], counted from the data's first row.
    starts: &'a [u32],
    /// The rows of these situations alone.
    differences: &'a [f64],
}

impl Logit {
    pub fn new<'a>(choices: &Choices, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let names: Vec<String> = names.map(String::from).collect();
        let columns = names
            .iter()
            .map(|name| choices.attribute(name))
            .collect::<Result<Vec<_>>>()?;
        let rivals: usize = (0..choices.situations())
            .map(|situation| choices.rows_of(situation).len() - 1)
            .sum();
        let mut differences = Vec::with_capacity(rivals * names.len());
        let (mut starts, mut null_log_likelihood) = (vec![0], 0.0);
        for person in 0..choices.people() {
            for situation in choices.situations_of(person) {
                let rows = choices.rows_of(situation);
                let chosen = rows[choices.chosen(situation).unwrap_or(0)];
                for &row in rows.iter().filter(|&&row| row != chosen) {
                    differences.extend(
                        columns
                            .iter()
                            .map(|column| column[row as usize] - column[chosen as usize]),
                    );
                }
                starts.push(starts[situation] + rows.len() as u32 - 1);
                null_log_likelihood -= choices.sample().weight(person) * (rows.len() as f64).ln();
            }
        }
        let logit = Self {
            choices: choices.clone(),
            names,
            differences,
            starts,
            null_log_likelihood,
        };
        logit.check_variation()?;
        Ok(logit)
    }

    fn check_variation(&self) -> Result<()> {
        let rows = self.differences.chunks_exact(self.names.len());
        match self
            .names
            .iter()
            .enumerate()
            .find(|&(k, _)| rows.clone().all(|row| row[k] == 0.0))
        {
            None => Ok(()),
            Some((_, name)) => Err(Error::data(
                format!("column `{name}`"),
                "it does not vary across alternatives in any situation, so choices say nothing of \
                 its coefficient; multiply it by an alternative's constant, or drop it",
            )),
        }
    }
}

impl Kernel for Logit {
    fn people(&self) -> usize {
        self.choices.people()
    }

    fn check(&self) -> Result<()> {
        match self.choices.chosen(0) {
            Some(_) => Ok(()),
            None => Err(Error::invalid(
                "the choice data",
                "they were built without `.choice(..)`, so there is nothing to fit",
            )),
        }
    }

    fn is_concave(&self) -> bool {
        true
    }

    fn evaluate(&self, person: usize, beta: &Rows, outputs: Outputs) {
        let situations = self.choices.situations_of(person);
        let starts = &self.starts[situations.start..=situations.end];
        let [first, end] = [situations.start, situations.end]
            .map(|at| self.starts[at] as usize * self.names.len());
        tile::evaluate(
            Situations {
                starts,
                differences: &self.differences[first..end],
            },
            beta,
            outputs,
        );
    }

    fn terms_per_person(&self) -> f64 {
        self.choices.situations() as f64 / self.people() as f64
    }

    fn sample(&self) -> Sample {
        self.choices.sample().clone()
    }

    fn describe(&self, is_mixed: bool) -> Description {
        Description::new(if is_mixed {
            "Mixed logit"
        } else {
            "Multinomial logit"
        })
        .size(self.people(), "people")
        .size(self.choices.situations(), "choice situations")
        .null_log_likelihood(self.null_log_likelihood)
    }

    fn label(&self, person: usize) -> String {
        self.choices.person_label(person)
    }
}

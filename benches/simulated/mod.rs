//! Simulated surveys of any shape.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};
use simlik::data::{Choices, Table};
use simlik::models::{Coefficients, MixedLogit};

/// About the standard deviation that the means give a utility, and that the spreads give it.
const SPREAD: f64 = 1.6;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub people: usize,
    pub choices: usize,
    pub alternatives: usize,
    pub random: usize,
    pub fixed: usize,
}

/// A long table, and the model that made its choices.
pub struct Survey {
    pub table: Table,
    /// `x0`, `x1` and so on; those with random coefficients come first.
    pub variables: Vec<String>,
    pub coefficients: Coefficients,
}

impl Shape {
    pub const fn new(
        people: usize,
        choices: usize,
        alternatives: usize,
        random: usize,
        fixed: usize,
    ) -> Self {
        Self {
            people,
            choices,
            alternatives,
            random,
            fixed,
        }
    }

    pub fn survey(self) -> simlik::Result<Survey> {
        self.survey_with(|_| self.choices)
    }

    /// A survey with this many choices for each person. Attributes are standard normal, and the
    /// means alternate in sign. It is made column by column, so it takes little beyond its table.
    pub fn survey_with(self, count: impl Fn(usize) -> usize) -> simlik::Result<Survey> {
        let width = self.alternatives;
        let ids = (0..self.people).flat_map(|id| std::iter::repeat_n(id as f64, count(id) * width));
        let mut table = Table::new().with_numbers("id", ids)?;
        let rows = 0..table.rows();
        table = table
            .with_numbers("situation", rows.clone().map(|row| (row / width) as f64))?
            .with_numbers("alt", rows.clone().map(|row| (row % width) as f64))?;
        let variables: Vec<_> = (0..self.random + self.fixed)
            .map(|k| format!("x{k}"))
            .collect();
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for name in &variables {
            table = table.with_numbers(
                name,
                rows.clone().map(|_| rng.sample::<f64, _>(StandardNormal)),
            )?;
        }

        let columns = variables.iter().map(|name| table.numbers(name));
        let columns = columns.collect::<simlik::Result<Vec<_>>>()?;
        let mut best = Vec::with_capacity(rows.len() / width);
        for person in 0..self.people {
            let beta = self.draw_coefficients(&mut rng);
            for _ in 0..count(person) {
                let first = best.len() * width;
                let utilities = (first..first + width).map(|row| {
                    let index: f64 = beta.iter().zip(&columns).map(|(b, x)| b * x[row]).sum();
                    (row, index - rng.sample::<f64, _>(Exp1).ln())
                });
                best.push(
                    utilities
                        .max_by(|a, b| a.1.total_cmp(&b.1))
                        .map_or(first, |(row, _)| row),
                );
            }
        }
        Ok(Survey {
            table: table.with_numbers(
                "choice",
                rows.map(|row| f64::from(best[row / width] == row)),
            )?,
            coefficients: Coefficients::new()
                .normal(&variables[..self.random])
                .fixed(&variables[self.random..]),
            variables,
        })
    }

    fn draw_coefficients(self, rng: &mut ChaCha8Rng) -> Vec<f64> {
        let size = |count: usize| (SPREAD / (count as f64).sqrt()).min(0.8);
        let all = self.random + self.fixed;
        let mut beta: Vec<_> = [size(all), -size(all)]
            .into_iter()
            .cycle()
            .take(all)
            .collect();
        for value in &mut beta[..self.random] {
            *value += size(self.random) * rng.sample::<f64, _>(StandardNormal);
        }
        beta
    }
}

impl Survey {
    pub fn model(&self) -> simlik::Result<MixedLogit> {
        MixedLogit::new(&choices(&self.table)?, self.coefficients.clone())
    }
}

/// The choices in a table with `id`, `situation`, `alt` and `choice`.
pub fn choices(table: &Table) -> simlik::Result<Choices> {
    Choices::long(table)
        .person("id")
        .situation("situation")
        .alternative("alt")
        .choice("choice")
        .build()
}

/// A balanced panel with standard normal `x0`, `x1` and so on, and a `y` of 0 and 1 by turns.
pub fn panel_design(people: usize, periods: usize, variables: usize) -> simlik::Result<Table> {
    let (rows, mut rng) = (0..people * periods, ChaCha8Rng::seed_from_u64(1));
    let mut table = Table::new()
        .with_numbers("id", rows.clone().map(|row| (row / periods) as f64))?
        .with_numbers("y", rows.clone().map(|row| (row % 2) as f64))?;
    for k in 0..variables {
        table = table.with_numbers(
            format!("x{k}"),
            rows.clone().map(|_| rng.sample::<f64, _>(StandardNormal)),
        )?;
    }
    Ok(table)
}

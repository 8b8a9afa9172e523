//! Simulated surveys of any shape.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use simlik::data::{Choices, Table};
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::Model;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub people: usize,
    pub choices: usize,
    pub alternatives: usize,
    pub random: usize,
    pub fixed: usize,
}

impl Shape {
    /// Attributes are standard normal, and every mean and standard deviation is 0.6.
    pub fn model(self) -> simlik::Result<MixedLogit> {
        let rows = 0..self.people * self.choices * self.alternatives;
        let mut table = Table::new()
            .with_numbers(
                "id",
                rows.clone()
                    .map(|row| (row / self.alternatives / self.choices) as f64),
            )?
            .with_numbers(
                "situation",
                rows.clone().map(|row| (row / self.alternatives) as f64),
            )?
            .with_numbers(
                "alt",
                rows.clone().map(|row| (row % self.alternatives) as f64),
            )?;
        let names: Vec<String> = (0..self.random + self.fixed)
            .map(|k| format!("x{k}"))
            .collect();
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for name in &names {
            table = table.with_numbers(
                name,
                rows.clone().map(|_| rng.sample::<f64, _>(StandardNormal)),
            )?;
        }
        let layout = |table: &Table| {
            Choices::long(table)
                .person("id")
                .situation("situation")
                .alternative("alt")
        };
        let coefficients = Coefficients::new()
            .normal(&names[..self.random])
            .fixed(&names[self.random..]);
        let design = MixedLogit::new(&layout(&table).build()?, coefficients.clone())?;
        let chosen = design.simulate(
            design.parameters().into_iter().map(|spec| (spec.name, 0.6)),
            1,
        )?;
        drop(design);
        MixedLogit::new(
            &layout(&table.with_numbers("choice", chosen)?)
                .choice("choice")
                .build()?,
            coefficients,
        )
    }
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

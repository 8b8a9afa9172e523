//! Simulated choice data of a given shape.

use std::ops::RangeInclusive;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use simlik::data::{Choices, LongFormat, Table};
use simlik::models::{Coefficients, MixedLogit};

use super::long;

#[derive(Clone, Debug)]
pub struct Shape {
    pub people: usize,
    /// For each person.
    pub situations: RangeInclusive<usize>,
    /// In each situation.
    pub alternatives: RangeInclusive<usize>,
    /// They are standard normal, and named `x0`, `x1` and so on.
    pub attributes: usize,
}

#[derive(Clone, Debug)]
pub struct Situation {
    /// Each alternative's attributes.
    pub rows: Vec<Vec<f64>>,
    pub chosen: usize,
}

/// Each person's situations, with choices made at random.
#[derive(Clone, Debug)]
pub struct Design {
    pub people: Vec<Vec<Situation>>,
}

impl Shape {
    pub fn balanced(
        people: usize,
        situations: usize,
        alternatives: usize,
        attributes: usize,
    ) -> Self {
        Self {
            people,
            situations: situations..=situations,
            alternatives: alternatives..=alternatives,
            attributes,
        }
    }

    pub fn design(&self, seed: u64) -> Design {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut person = |_| {
            let count = rng.random_range(self.situations.clone());
            (0..count).map(|_| self.situation(&mut rng)).collect()
        };
        Design {
            people: (0..self.people).map(&mut person).collect(),
        }
    }

    fn situation(&self, rng: &mut ChaCha8Rng) -> Situation {
        let size = rng.random_range(self.alternatives.clone());
        let chosen = rng.random_range(0..size);
        let row = |_| {
            (0..self.attributes)
                .map(|_| rng.sample(StandardNormal))
                .collect()
        };
        Situation {
            rows: (0..size).map(row).collect(),
            chosen,
        }
    }
}

impl Design {
    /// The columns `id`, `situation`, `alt`, `choice` and the attributes.
    pub fn table(&self) -> Table {
        let mut rows = Vec::new();
        for (id, person) in self.people.iter().enumerate() {
            for (t, situation) in person.iter().enumerate() {
                for (alt, x) in situation.rows.iter().enumerate() {
                    let keys = [id, t, alt, usize::from(alt == situation.chosen)];
                    rows.push([&keys.map(|key| key as f64)[..], x].concat());
                }
            }
        }
        let keys = ["id", "situation", "alt", "choice"].map(String::from);
        let names = keys
            .into_iter()
            .chain((0..rows[0].len() - 4).map(|k| format!("x{k}")));
        names.enumerate().fold(Table::new(), |table, (k, name)| {
            table
                .with_numbers(name, rows.iter().map(|row| row[k]))
                .unwrap()
        })
    }

    /// The table, with also a person's trait `z` and a `source` that alternates between 0 and 1.
    pub fn survey(&self) -> Table {
        let table = self.table();
        let derived = |from: &str, rule: fn(f64) -> f64| -> Vec<f64> {
            table
                .numbers(from)
                .unwrap()
                .iter()
                .copied()
                .map(rule)
                .collect()
        };
        let (z, source) = (derived("id", trait_of), derived("situation", |t| t % 2.0));
        let table = table.with_numbers("z", z).unwrap();
        table.with_numbers("source", source).unwrap()
    }

    /// The table, with choices made by a mixed logit with these parameters.
    pub fn simulated(
        &self,
        coefficients: &Coefficients,
        truth: &[(&str, f64)],
        seed: u64,
    ) -> Table {
        let table = self.table();
        let model = MixedLogit::new(&long(&table).build().unwrap(), coefficients.clone()).unwrap();
        let choices = model.simulate(truth.iter().copied(), seed).unwrap();
        table.with_numbers("choice", choices).unwrap()
    }
}

/// The trait of the person with this id.
pub fn trait_of(id: f64) -> f64 {
    0.3 + (id + 1.0).sin()
}

/// A panel under the usual column names, with no answers yet.
pub fn unanswered(table: &Table) -> LongFormat {
    Choices::long(table)
        .person("id")
        .situation("situation")
        .alternative("alt")
}

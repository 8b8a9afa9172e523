//! Predictions for each row, and their means over the sample.

use super::Fitted;
use super::average::Pooled;
use crate::Result;
use crate::sml::Parameter;

/// What a model expects on each row of its table.
///
/// For choice data it is the probability that the row's alternative is chosen, which is exactly 0
/// if it is unavailable. For a panel it is the outcome's mean, or each category's probability.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// What each row has a number for: one thing, or an ordered outcome's categories.
    pub columns: Vec<String>,
    /// Row after row, in the table's order.
    pub values: Vec<f64>,
    /// Their standard deviations over fresh draws, each from four copies and so rough.
    pub simulation_errors: Vec<f64>,
}

/// How predictions add up to the sample's means.
pub(super) struct Totals {
    pub names: Vec<String>,
    /// For each predicted number in turn, the mean that it counts in and its weight there.
    terms: Vec<(u32, f64)>,
}

impl Totals {
    pub fn of(&self, predictions: &[f64]) -> Vec<f64> {
        let mut totals = vec![0.0; self.names.len()];
        for (&(total, weight), value) in self.terms.iter().zip(predictions) {
            totals[total as usize] += weight * value;
        }
        totals
    }
}

impl Fitted {
    /// The prediction for each row.
    ///
    /// # Errors
    ///
    /// When a prediction overflows, or the number of draws is invalid.
    pub fn predict(&self) -> Result<Prediction> {
        let Pooled { values, errors } = self.averaging(self.response.uniforms(), |averager| {
            averager.pool(&|at| averager.means(at, &self.mixing, &*self.response))
        })?;
        Ok(Prediction {
            columns: self.response.columns(),
            values: self.by_row(values),
            simulation_errors: self.by_row(errors),
        })
    }

    /// A confidence interval for each [predicted](Self::predict) value, by the delta method. That
    /// of a probability is formed on the logit scale, and so lies between 0 and 1.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict), or when the level is not between 0 and 1.
    pub fn intervals(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        let rows = self.averaging(self.response.uniforms(), |averager| {
            averager.parameters(std::iter::repeat(String::new()), &|at| {
                averager.means(at, &self.mixing, &*self.response)
            })
        })?;
        let interval = |row: Parameter| {
            let ((low, high), p) = (row.interval(level)?, row.estimate);
            if !self.response.is_probability() {
                return Ok((low, high));
            }
            let factor = ((high - p) / (p * (1.0 - p))).exp();
            let moved = |factor: f64| {
                if p > 0.0 && p < 1.0 {
                    p / (p + (1.0 - p) * factor)
                } else {
                    p
                }
            };
            Ok((moved(factor), moved(factor.recip())))
        };
        Ok(self.by_row(rows.into_iter().map(interval).collect::<Result<_>>()?))
    }

    /// Each alternative's market share: its mean probability over the situations, under the
    /// people's weights. For a panel, the mean over the rows of each predicted column.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict), or when the fit has no covariance.
    pub fn shares(&self) -> Result<Vec<Parameter>> {
        let totals = self.totals()?;
        self.averaging(self.response.uniforms(), |averager| {
            averager.parameters(totals.names.clone(), &|at| {
                Ok(totals.of(&averager.means(at, &self.mixing, &*self.response)?))
            })
        })
    }

    pub(super) fn totals(&self) -> Result<Totals> {
        let alternatives = self
            .choices
            .as_ref()
            .map(|choices| choices.alternatives())
            .transpose()?;
        let (columns, unit) = (self.response.columns(), self.weighted_terms().recip());
        let mut terms = Vec::new();
        for person in 0..self.population.count {
            let weight = self.population.sample.weight(person) * unit;
            for row in self.rows_of(person) {
                match &alternatives {
                    Some(alternatives) => terms.push((alternatives.codes[row], weight)),
                    None => terms.extend((0..columns.len() as u32).map(|column| (column, weight))),
                }
            }
        }
        Ok(Totals {
            names: alternatives.map_or(columns, |all| all.names),
            terms,
        })
    }

    /// The number of situations, or of a panel's rows, under the people's weights.
    pub(super) fn weighted_terms(&self) -> f64 {
        let terms = |person| match &self.choices {
            Some(choices) => choices.situations_of(person).len(),
            None => self.rows_of(person).count(),
        };
        (0..self.population.count)
            .map(|person| self.population.sample.weight(person) * terms(person) as f64)
            .sum()
    }

    /// With no table, each person is a row.
    fn rows_of(&self, person: usize) -> impl Iterator<Item = usize> {
        let rows = self
            .population
            .people
            .as_ref()
            .map(|people| people.rows_of(person));
        let own = rows.is_none().then_some(person);
        rows.into_iter()
            .flatten()
            .map(|&row| row as usize)
            .chain(own)
    }

    /// Puts people's numbers in the order of the table.
    fn by_row<T: Copy + Default>(&self, by_person: Vec<T>) -> Vec<T> {
        let (people, width) = (
            self.population.people.as_ref(),
            self.response.columns().len(),
        );
        let mut by_row =
            vec![
                T::default();
                width * people.map_or(self.population.count, |people| people.table().rows())
            ];
        let rows = (0..self.population.count).flat_map(|person| self.rows_of(person));
        for (row, numbers) in rows.zip(by_person.chunks_exact(width)) {
            by_row[row * width..][..width].copy_from_slice(numbers);
        }
        by_row
    }
}

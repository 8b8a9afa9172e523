//! What a change in the data does to shares and to welfare.

use std::sync::Arc;

use super::average::{At, Averager};
use super::{Fitted, Quantity, Response};
use crate::data::People;
use crate::models::design::Change;
use crate::models::mixing::Mixing;
use crate::sml::Parameter;
use crate::{Error, Result};

/// The step of a central difference, relative to the column's size.
const STEP: f64 = 1e-4;

impl Fitted {
    /// The percentage by which each [share](Self::shares) grows when a column grows by 1%: on one
    /// alternative's rows, or with `None` on all. Columns that you derived from it stay as they are.
    ///
    /// # Errors
    ///
    /// When the model does not use the column as a number, or there is no such alternative.
    pub fn elasticities(&self, column: &str, alternative: Option<&str>) -> Result<Vec<Parameter>> {
        let slope = |above: f64, below: f64| {
            if above == below {
                0.0
            } else {
                (above - below) / (above + below) / STEP
            }
        };
        self.effects(
            column,
            alternative,
            |value, side| value * (1.0 + side * STEP),
            slope,
        )
    }

    /// The derivative of each [share](Self::shares) in a column, which is the average marginal
    /// effect. For a 0/1 column, compare the shares of two tables instead.
    ///
    /// # Errors
    ///
    /// As for [`elasticities`](Self::elasticities).
    pub fn marginal_effects(
        &self,
        column: &str,
        alternative: Option<&str>,
    ) -> Result<Vec<Parameter>> {
        let (people, values) = (self.people()?, self.people()?.attribute(column)?);
        let rows = || {
            (0..people.count())
                .flat_map(|person| people.rows_of(person))
                .map(|&row| values[row as usize])
        };
        let count = rows().count() as f64;
        let mean = rows().sum::<f64>() / count;
        let sizes = [
            rows().map(|value| (value - mean).abs()).sum::<f64>() / count,
            mean.abs(),
            1.0,
        ];
        let step = STEP
            * sizes
                .into_iter()
                .find(|&size| size > 1e-8 * mean.abs())
                .unwrap_or(1.0);
        self.effects(
            column,
            alternative,
            |value, side| value + side * step,
            |above, below| (above - below) / (2.0 * step),
        )
    }

    /// The gain in consumer surplus from these data to those `after`, for one choice situation on
    /// average, in the units of the column `price`. It is the change in the log-sum over the
    /// marginal utility of money, averaged over people.
    ///
    /// # Errors
    ///
    /// When the model is no logit, or the price's coefficient can be zero or positive, as a normal
    /// one can: the mean then does not exist.
    pub fn surplus_change(&self, after: &Self, price: &str) -> Result<Parameter> {
        self.check_same_fit(after)?;
        let [before_surplus, after_surplus] = [self, after].map(|fitted| {
            fitted
                .response
                .surplus(&fitted.change(price, None, |value| value + 1.0)?)
        });
        let (before_surplus, after_surplus) = (before_surplus?, after_surplus?);
        let outcome = self.averaging(0, |early| {
            after.averaging(0, |late| {
                early.parameters(["surplus change".into()], &|at| {
                    Ok(vec![
                        after.mean_surplus(late, at, &*after_surplus)?
                            - self.mean_surplus(early, at, &*before_surplus)?,
                    ])
                })
            })
        });
        outcome.map(|mut rows| rows.remove(0)).map_err(|error| match error {
            Error::NotFinite { place, .. } => {
                let cause = format!("the coefficient of `{price}` is not negative on every draw, or not the same for every alternative");
                Error::not_finite(place, cause)
            }
            other => other,
        })
    }

    fn mean_surplus(&self, averager: &Averager, at: At, surplus: &dyn Quantity) -> Result<f64> {
        let each = averager
            .means(at, &self.mixing, surplus)?
            .into_iter()
            .enumerate();
        Ok(each
            .map(|(person, value)| self.population.sample.weight(person) * value)
            .sum::<f64>()
            / self.weighted_terms())
    }

    /// `moved(value, side)` steps up or down, and `slope(above, below)` compares the two shares.
    fn effects(
        &self,
        column: &str,
        alternative: Option<&str>,
        moved: impl Fn(f64, f64) -> f64,
        slope: impl Fn(f64, f64) -> f64,
    ) -> Result<Vec<Parameter>> {
        let [above, below] = [1.0, -1.0]
            .map(|side| self.after(&self.change(column, alternative, |value| moved(value, side))?));
        let (sides, totals) = ([above?, below?], self.totals()?);
        self.averaging(self.response.uniforms(), |averager| {
            averager.parameters(totals.names.clone(), &|at| {
                let [above, below] = sides
                    .each_ref()
                    .map(|(mixing, response)| averager.means(at, mixing, &**response));
                let pairs = totals.of(&above?).into_iter().zip(totals.of(&below?));
                Ok(pairs.map(|(above, below)| slope(above, below)).collect())
            })
        })
    }

    fn change(
        &self,
        column: &str,
        alternative: Option<&str>,
        moved: impl Fn(f64) -> f64,
    ) -> Result<Change> {
        let mut values = self.people()?.attribute(column)?.to_vec();
        let only = match (alternative, &self.choices) {
            (None, _) => None,
            (Some(name), Some(choices)) => {
                let all = choices.alternatives()?;
                Some((all.code(name, "alternative")? as u32, all.codes))
            }
            (Some(name), None) => {
                return Err(Error::invalid(
                    format!("alternative `{name}`"),
                    "a panel has none",
                ));
            }
        };
        for (row, value) in values.iter_mut().enumerate() {
            if only
                .as_ref()
                .is_none_or(|(code, codes)| codes[row] == *code)
            {
                *value = moved(*value);
            }
        }
        Ok(Change {
            column: column.into(),
            values: values.into(),
            is_everywhere: only.is_none(),
        })
    }

    /// The model's parts after a change, which moves a trait too if it is on every row.
    fn after(&self, change: &Change) -> Result<(Mixing, Arc<dyn Response>)> {
        let (people, mut mixing) = (self.people()?, self.mixing.clone());
        let is_moved = |name: &str| change.is_everywhere && change.is_of(people.table(), name);
        mixing.read_traits(|name| match is_moved(name) {
            true => Ok((0..people.count())
                .map(|person| change.values[people.rows_of(person)[0] as usize])
                .collect()),
            false => people.trait_values(name),
        })?;
        match self.response.after(change) {
            Some(response) => Ok((mixing, response)),
            None if self.mixing.traits().any(is_moved) => Ok((mixing, self.response.clone())),
            None => Err(Error::invalid(
                format!("column `{}`", change.column),
                "no coefficient of the model multiplies it there",
            )),
        }
    }

    fn people(&self) -> Result<&People> {
        let people = self.population.people.as_deref();
        people.ok_or_else(|| Error::invalid("the model", "a closure has no columns to change"))
    }
}

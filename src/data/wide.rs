//! Reshapes a table with one row per situation to one row per alternative.

use std::collections::HashSet;

use super::people::{Ids, SampleColumns, sample_setters};
use super::table::owned;
use super::{Choices, Table, labels};
use crate::{Error, Result};

/// Names the columns of a table with one row per situation. Made by [`Choices::wide`].
///
/// Only [`alternatives`](Self::alternatives) is required. Every other list has one entry for each
/// of them, in the same order. The table's own columns stay usable, as traits.
///
/// The table is reshaped to [one row per alternative](Choices::table), available or not:
/// situation after situation as in the table, and alternatives in the order named.
///
/// ```
/// use simlik::data::{Choices, Table};
///
/// let table = Table::new()
///     .with_text("mode", ["car", "bus"])?
///     .with_numbers("car_time", [20, 35])?
///     .with_numbers("bus_time", [45, 30])?;
/// let choices = Choices::wide(&table)
///     .alternatives(["car", "bus"])
///     .choice("mode")
///     .attribute("time", ["car_time", "bus_time"])
///     .build()?;
/// assert_eq!(choices.table().numbers("time")?, [20.0, 45.0, 35.0, 30.0]);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "call `build` to get the choices"]
pub struct WideFormat {
    table: Table,
    person: Option<String>,
    situation: Option<String>,
    alternatives: Vec<String>,
    choice: Option<String>,
    codes: Option<Vec<String>>,
    chosen: Option<Vec<String>>,
    ranks: Option<Vec<String>>,
    available: Option<Vec<String>>,
    attributes: Vec<(String, Vec<String>)>,
    sample: SampleColumns,
}

impl WideFormat {
    pub(super) fn new(table: Table) -> Self {
        Self {
            table,
            ..Self::default()
        }
    }

    /// The column of people's ids. Without it, each situation is its own person.
    pub fn person(mut self, column: impl Into<String>) -> Self {
        self.person = Some(column.into());
        self
    }

    /// The column of situation ids. Without it, situations are numbered by their rows, from 1.
    pub fn situation(mut self, column: impl Into<String>) -> Self {
        self.situation = Some(column.into());
        self
    }

    /// The names of the alternatives.
    pub fn alternatives(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.alternatives = owned(names);
        self
    }

    /// The column that holds the chosen alternative's name, or its [code](Self::codes).
    /// Without it, the table is a design that holds no choices.
    pub fn choice(mut self, column: impl Into<String>) -> Self {
        self.choice = Some(column.into());
        self
    }

    /// What the [`choice`](Self::choice) column holds for each alternative, if not its name.
    pub fn codes(mut self, codes: impl IntoIterator<Item = impl ToString>) -> Self {
        self.codes = Some(codes.into_iter().map(|code| code.to_string()).collect());
        self
    }

    /// The columns that mark each alternative as chosen or not, in place of [`choice`](Self::choice).
    pub fn chosen(mut self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.chosen = Some(owned(columns));
        self
    }

    /// The columns of each alternative's [rank](super::LongFormat::rank), in place of
    /// [`choice`](Self::choice).
    pub fn ranks(mut self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.ranks = Some(owned(columns));
        self
    }

    /// Makes the variable `name` from each alternative's column. `""` stands for an alternative
    /// that lacks it, and gives 0.
    pub fn attribute(
        mut self,
        name: impl Into<String>,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        self.attributes.push((name.into(), owned(columns)));
        self
    }

    /// The columns that mark each alternative as available or not. `""` stands for one that
    /// always is. An unavailable alternative's attributes may hold anything.
    pub fn available(mut self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.available = Some(owned(columns));
        self
    }

    sample_setters!();

    /// Reshapes, checks and sorts the rows.
    ///
    /// # Errors
    /// If a list has the wrong length, a name is repeated, a choice is none of the alternatives,
    /// or as for [long data](super::LongFormat::build). The message names the original line and
    /// column.
    pub fn build(&self) -> Result<Choices> {
        self.check_lists()?;
        let (wide, count) = (&self.table, self.alternatives.len());
        // Lest a column made here answer for one that is absent.
        let SampleColumns {
            weight,
            frequency,
            cluster,
        } = &self.sample;
        let roles = [
            &self.person,
            &self.situation,
            &self.choice,
            weight,
            frequency,
            cluster,
        ];
        for name in roles.into_iter().flatten() {
            wide.column(name)?;
        }
        let mut table = wide.repeat(count)?;
        for (name, columns) in &self.attributes {
            if roles.into_iter().flatten().any(|role| role == name) {
                return Err(refusal(format!("attribute {name:?} hides a column in use")));
            }
            table = table.with_stacked(name, wide, columns, 0.0)?;
        }
        let [alternative, numbered, chosen, rank, available] =
            ["alternative", "situation", "chosen", "rank", "available"]
                .map(|n| table.unused_name(n));
        let names = self.alternatives.iter().cycle().take(table.rows());
        table = table.with_text(&alternative, names)?;
        if self.situation.is_none() {
            let numbers = (0..table.rows()).map(|row| wide.row_number(row / count));
            table = table.with_numbers(&numbered, numbers)?;
        }
        let situation = self.situation.as_ref().unwrap_or(&numbered);
        for (name, columns, filler) in [
            (&chosen, &self.chosen, 0.0),
            (&rank, &self.ranks, f64::NAN),
            (&available, &self.available, 1.0),
        ] {
            if let Some(columns) = columns {
                table = table.with_stacked(name, wide, columns, filler)?;
            }
        }
        if let Some(choice) = &self.choice {
            let marks = self.marks(choice, &table, situation)?;
            table = table.with_numbers(&chosen, marks)?;
        }

        let mut long = Choices::long(&table)
            .situation(situation)
            .alternative(alternative);
        long.person.clone_from(&self.person);
        long.choice = (self.choice.is_some() || self.chosen.is_some()).then_some(chosen);
        long.rank = self.ranks.is_some().then_some(rank);
        long.available = self.available.is_some().then_some(available);
        long.sample = self.sample.clone();
        long.build()
    }

    /// For each row of the reshaped table, whether the choice column names its alternative.
    fn marks(&self, choice: &str, reshaped: &Table, situation: &str) -> Result<Vec<bool>> {
        let codes = self.codes.as_ref().unwrap_or(&self.alternatives);
        let mut marks = vec![false; reshaped.rows()];
        for (row, cell) in self.table.text(choice)?.enumerate() {
            let first = row * codes.len();
            let Some(at) = cell.and_then(|label| labels::find(&label, codes)) else {
                let ids = Ids {
                    table: reshaped.clone(),
                    person: self.person.clone(),
                    situation: Some(situation.into()),
                };
                let hint = if self.codes.is_some() {
                    ""
                } else {
                    ", or a code given to .codes(..)"
                };
                return Err(ids.bad_cell(first, choice, &format!("one of {codes:?}{hint}")));
            };
            marks[first + at] = true;
        }
        Ok(marks)
    }

    fn check_lists(&self) -> Result<()> {
        let count = self.alternatives.len();
        if count == 0 {
            return Err(refusal("name the alternatives with .alternatives(..)"));
        }
        let answers = [
            self.choice.is_some(),
            self.chosen.is_some(),
            self.ranks.is_some(),
        ];
        if answers.into_iter().filter(|&given| given).count() > 1 {
            return Err(refusal("use only one of .choice, .chosen and .ranks"));
        }
        let optional = [
            (".codes", &self.codes),
            (".chosen", &self.chosen),
            (".ranks", &self.ranks),
            (".available", &self.available),
        ];
        let lists = optional
            .into_iter()
            .filter_map(|(what, list)| Some((what, list.as_ref()?)));
        let attributes = self.attributes.iter().map(|(name, list)| (&**name, list));
        if let Some((what, list)) = lists
            .chain(attributes)
            .find(|(_, list)| list.len() != count)
        {
            let cause = format!(
                "`{what}` has {} entries for {count} alternatives",
                list.len()
            );
            return Err(refusal(cause));
        }
        check_distinct("alternative", &self.alternatives)?;
        check_distinct("code", self.codes.iter().flatten())?;
        check_distinct("attribute", self.attributes.iter().map(|(name, _)| name))
    }
}

fn check_distinct<'a>(kind: &str, names: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let mut seen = HashSet::new();
    match names.into_iter().find(|name| !seen.insert(name.trim())) {
        Some(name) => Err(refusal(format!("{kind} {name:?} is named twice"))),
        None => Ok(()),
    }
}

fn refusal(cause: impl Into<String>) -> Error {
    Error::invalid("choices", cause)
}

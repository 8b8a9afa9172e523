//! Checks a table with one row per alternative, and arranges it as [`Choices`].

use std::sync::Arc;

use super::choices::{Ids, Layout};
use super::column::MISSING;
use super::grouping::{groups, sort_keys, sort_rows};
use super::sample::{WEIGHT, is_weight};
use super::{Choices, Sample, Table, Weighting};
use crate::{Error, Result};

const FLAG: &str = "0 or 1, true or false, or yes or no";

/// Names the columns of a table with one row per alternative. Made by [`Choices::long`].
///
/// Only [`situation`](Self::situation) and [`alternative`](Self::alternative) are required.
#[derive(Clone, Debug)]
#[must_use = "call `build` to get the choices"]
pub struct LongFormat {
    table: Table,
    person: Option<String>,
    situation: Option<String>,
    alternative: Option<String>,
    choice: Option<String>,
    available: Option<String>,
    weight: Option<String>,
    frequency: Option<String>,
    cluster: Option<String>,
}

impl LongFormat {
    pub(super) fn new(table: Table) -> Self {
        Self {
            table,
            person: None,
            situation: None,
            alternative: None,
            choice: None,
            available: None,
            weight: None,
            frequency: None,
            cluster: None,
        }
    }

    /// The column of people's ids. Without it, each situation is its own person.
    pub fn person(self, column: impl Into<String>) -> Self {
        Self {
            person: Some(column.into()),
            ..self
        }
    }

    /// The column of situation ids, which may start again for each person.
    pub fn situation(self, column: impl Into<String>) -> Self {
        Self {
            situation: Some(column.into()),
            ..self
        }
    }

    /// The column of alternatives' names or numbers.
    pub fn alternative(self, column: impl Into<String>) -> Self {
        Self {
            alternative: Some(column.into()),
            ..self
        }
    }

    /// The column that marks each situation's chosen row with 1, true or yes, and the others
    /// with 0, false or no. Without it, the table is a design that holds no choices.
    pub fn choice(self, column: impl Into<String>) -> Self {
        Self {
            choice: Some(column.into()),
            ..self
        }
    }

    /// The column that marks rows with 1, true or yes if available, and 0, false or no if not.
    /// Unavailable rows are left out, and their attributes may hold anything.
    pub fn available(self, column: impl Into<String>) -> Self {
        Self {
            available: Some(column.into()),
            ..self
        }
    }

    /// The column of sampling weights, constant within a person.
    pub fn weight(self, column: impl Into<String>) -> Self {
        Self {
            weight: Some(column.into()),
            ..self
        }
    }

    /// The column of how many times each person counts, in place of [`weight`](Self::weight).
    pub fn frequency(self, column: impl Into<String>) -> Self {
        Self {
            frequency: Some(column.into()),
            ..self
        }
    }

    /// The column of cluster ids for standard errors, constant within a person.
    pub fn cluster(self, column: impl Into<String>) -> Self {
        Self {
            cluster: Some(column.into()),
            ..self
        }
    }

    /// Checks and sorts the rows.
    ///
    /// # Errors
    /// If a column is absent, the table is empty, an id is missing, a situation repeats an
    /// alternative or has other than one available choice, or a person's weight or cluster is
    /// invalid or varies. The message names the line, the person and the situation.
    pub fn build(&self) -> Result<Choices> {
        let situation = required(&self.situation, "situation")?;
        let alternative = required(&self.alternative, "alternative")?;
        if self.weight.is_some() && self.frequency.is_some() {
            return Err(Error::invalid(
                "choices",
                "use .weight or .frequency, not both",
            ));
        }
        if self.table.rows() == 0 {
            return Err(Error::data("table", "there are no rows"));
        }
        let ids = Ids {
            table: self.table.clone(),
            person: self.person.clone(),
            situation: situation.into(),
        };
        let layout = Rows::read(self, &ids, alternative)?.arrange()?;
        let (ids, layout) = (Arc::new(ids), Arc::new(layout));
        let mut choices = Choices {
            ids,
            layout,
            sample: Sample::new(),
        };
        choices.sample = self.sample(&choices)?;
        Ok(choices)
    }

    fn sample(&self, choices: &Choices) -> Result<Sample> {
        let mut sample = Sample::new();
        let kinds = [
            (Weighting::Sampling, &self.weight),
            (Weighting::Frequency, &self.frequency),
        ];
        for (weighting, name) in kinds {
            let Some(name) = name else { continue };
            let values = self.table.numeric_column(name)?.values();
            let weights = per_person(choices, name, values, is_weight, WEIGHT)?;
            sample = sample.with_weights(weighting, weights.into(), &format!("column {name:?}"))?;
        }
        if let Some(name) = &self.cluster {
            let keys = sort_keys(&self.table, name)?;
            let clusters = per_person(choices, name, &keys, |key| key != MISSING, "an id")?;
            sample = sample.with_clusters(clusters);
        }
        Ok(sample)
    }
}

fn required<'a>(column: &'a Option<String>, role: &str) -> Result<&'a str> {
    let unnamed = || {
        Error::invalid(
            "choices",
            format!("name the {role} column with .{role}(..)"),
        )
    };
    column.as_deref().ok_or_else(unnamed)
}

/// The one value that each person has on all available rows.
fn per_person<T: Copy + PartialEq>(
    choices: &Choices,
    name: &str,
    values: &[T],
    is_valid: impl Fn(T) -> bool,
    expected: &str,
) -> Result<Vec<T>> {
    let column = choices.ids.table.column(name)?;
    let value_of = |person| {
        let situations = choices.situations_of(person);
        let first = choices.rows_of(situations.start)[0] as usize;
        for row in situations
            .flat_map(|s| choices.rows_of(s))
            .map(|&row| row as usize)
        {
            if !is_valid(values[row]) {
                return Err(choices.ids.bad_cell(row, name, expected));
            }
            if values[row] != values[first] {
                let (value, label) = (column.show(first), choices.person_label(person));
                let expected = format!("{value} on every row of {label}");
                return Err(choices.ids.bad_cell(row, name, &expected));
            }
        }
        Ok(values[first])
    };
    (0..choices.people()).map(value_of).collect()
}

/// The sort keys and flags of every table row.
struct Rows<'a> {
    ids: &'a Ids,
    alternative_name: &'a str,
    person: Option<Vec<u32>>,
    situation: Vec<u32>,
    alternative: Vec<u32>,
    available: Vec<bool>,
    chosen: Option<Vec<bool>>,
}

impl<'a> Rows<'a> {
    fn read(format: &LongFormat, ids: &'a Ids, alternative_name: &'a str) -> Result<Self> {
        let table = &ids.table;
        let keys = |name: &str| sort_keys(table, name);
        let mut rows = Self {
            ids,
            alternative_name,
            person: ids.person.as_deref().map(keys).transpose()?,
            situation: keys(&ids.situation)?,
            alternative: keys(alternative_name)?,
            available: vec![true; table.rows()],
            chosen: None,
        };
        if let Some(name) = &format.available {
            rows.available = rows.flags(name)?;
        }
        rows.chosen = format
            .choice
            .as_deref()
            .map(|name| rows.flags(name))
            .transpose()?;
        for row in 0..table.rows() {
            rows.check_row(row)?;
        }
        Ok(rows)
    }

    /// A column of flags, in which junk on an unavailable row counts as false.
    fn flags(&self, name: &str) -> Result<Vec<bool>> {
        let flags = self.ids.table.column(name)?.flags();
        match (0..flags.len()).find(|&row| self.available[row] && flags[row].is_none()) {
            None => Ok(flags.into_iter().map(|flag| flag == Some(true)).collect()),
            Some(row) => Err(self.ids.bad_cell(row, name, FLAG)),
        }
    }

    fn check_row(&self, row: usize) -> Result<()> {
        if !self.available[row] {
            if self.chosen.as_ref().is_some_and(|chosen| chosen[row]) {
                let cause = format!("alternative {} is chosen but unavailable", self.name(row));
                return Err(self.ids.bad_row(row, cause));
            }
            return Ok(());
        }
        let missing = match (self.situation_key(row), &self.ids.person) {
            ((MISSING, _), Some(person)) => person,
            ((_, MISSING), _) => &self.ids.situation,
            _ if self.alternative[row] == MISSING => self.alternative_name,
            _ => return Ok(()),
        };
        Err(self.ids.bad_cell(row, missing, "an id"))
    }

    /// The keys of the person and of the situation.
    fn situation_key(&self, row: usize) -> (u32, u32) {
        (
            self.person.as_ref().unwrap_or(&self.situation)[row],
            self.situation[row],
        )
    }

    /// The name of a row's alternative.
    fn name(&self, row: usize) -> String {
        self.ids.id(row, self.alternative_name)
    }

    fn arrange(&self) -> Result<Layout> {
        // Unavailable rows are sorted too, lest a situation made only of them vanish unnoticed.
        let mut sorted: Vec<u32> = (0..self.situation.len() as u32).collect();
        sorted.retain(|&row| {
            !matches!(
                self.situation_key(row as usize),
                (MISSING, _) | (_, MISSING)
            )
        });
        if sorted.is_empty() {
            return Err(Error::data("table", "no row is available"));
        }
        sort_rows(&mut sorted, |row| {
            (self.situation_key(row), self.alternative[row])
        });

        let mut rows = Vec::with_capacity(sorted.len());
        let (mut situation_starts, mut person_starts, mut chosen) = (vec![0], vec![0], Vec::new());
        for person in groups(&sorted, |row| self.situation_key(row).0) {
            for situation in groups(person, |row| self.situation[row]) {
                let start = rows.len();
                rows.extend(
                    situation
                        .iter()
                        .filter(|&&row| self.available[row as usize]),
                );
                if rows.len() == start {
                    let cause = "no alternative is available".into();
                    return Err(self.ids.bad_row(situation[0] as usize, cause));
                }
                self.check_distinct(&rows[start..])?;
                if let Some(flags) = &self.chosen {
                    chosen.push(self.chosen_position(&rows[start..], flags)?);
                }
                situation_starts.push(rows.len() as u32);
            }
            person_starts.push(situation_starts.len() as u32 - 1);
        }
        Ok(Layout {
            rows,
            situation_starts,
            person_starts,
            chosen,
        })
    }

    fn check_distinct(&self, situation: &[u32]) -> Result<()> {
        let repeated = groups(situation, |row| self.alternative[row]).find(|rows| rows.len() > 1);
        let Some(&[first, second, ..]) = repeated else {
            return Ok(());
        };
        let earlier = self.ids.table.row_place(first as usize);
        let mut cause = format!(
            "alternative {} is repeated from {earlier}",
            self.name(first as usize)
        );
        if self.person.is_none() {
            cause += "; if situation ids start again for each person, name their column with .person(..)";
        }
        Err(self.ids.bad_row(second as usize, cause))
    }

    fn chosen_position(&self, situation: &[u32], flags: &[bool]) -> Result<u32> {
        let row = |position: usize| situation[position] as usize;
        let mut chosen = (0..situation.len()).filter(|&position| flags[row(position)]);
        match (chosen.next(), chosen.next()) {
            (Some(only), None) => Ok(only as u32),
            (None, _) => Err(self.ids.bad_row(row(0), "no alternative is chosen".into())),
            (Some(first), Some(second)) => {
                let names = [first, second]
                    .map(|position| self.name(row(position)))
                    .join(" and ");
                let cause = format!("more than one alternative is chosen: {names}");
                Err(self.ids.bad_row(row(second), cause))
            }
        }
    }
}

//! Checks a table with one row per alternative, and arranges it as [`Choices`].

use std::sync::Arc;

use super::answers::{Marks, Offer};
use super::choices::Layout;
use super::column::MISSING;
use super::grouping::{groups, sort_keys, sort_rows};
use super::labels::Situations;
use super::people::{Ids, SampleColumns, sample_setters};
use super::table::owned;
use super::{Choices, People, Table};
use crate::{Error, Result};

const FLAG: &str = "0 or 1, true or false, or yes or no";

/// Names the columns of a table with one row per alternative. Made by [`Choices::long`].
///
/// Only [`situation`](Self::situation) and [`alternative`](Self::alternative) are required.
#[derive(Clone, Debug)]
#[must_use = "call `build` to get the choices"]
pub struct LongFormat {
    table: Table,
    pub(super) person: Option<String>,
    situation: Option<String>,
    alternative: Option<String>,
    pub(super) choice: Option<String>,
    worst: Option<String>,
    pub(super) rank: Option<String>,
    pub(super) available: Option<String>,
    pub(super) sample: SampleColumns,
}

impl LongFormat {
    pub(super) fn new(table: Table) -> Self {
        Self {
            table,
            person: None,
            situation: None,
            alternative: None,
            choice: None,
            worst: None,
            rank: None,
            available: None,
            sample: SampleColumns::default(),
        }
    }

    /// The column of people's ids. Without it, each situation is its own person.
    pub fn person(mut self, column: impl Into<String>) -> Self {
        self.person = Some(column.into());
        self
    }

    /// The column of situation ids, which may start again for each person.
    pub fn situation(mut self, column: impl Into<String>) -> Self {
        self.situation = Some(column.into());
        self
    }

    /// The column of alternatives' names or numbers.
    pub fn alternative(mut self, column: impl Into<String>) -> Self {
        self.alternative = Some(column.into());
        self
    }

    /// The column that marks each situation's chosen row with 1, true or yes, and the others
    /// with 0, false or no; or that repeats the chosen alternative's name on each of its rows.
    /// Without it, the table is a design that holds no choices.
    pub fn choice(mut self, column: impl Into<String>) -> Self {
        self.choice = Some(column.into());
        self
    }

    /// The column that marks the worst alternative, as [`choice`](Self::choice) marks the best.
    pub fn worst(mut self, column: impl Into<String>) -> Self {
        self.worst = Some(column.into());
        self
    }

    /// The column of ranks, with 1 the best, in place of [`choice`](Self::choice).
    ///
    /// In a partial ranking, the alternatives left over have no rank, or share the last.
    pub fn rank(mut self, column: impl Into<String>) -> Self {
        self.rank = Some(column.into());
        self
    }

    /// The column that marks rows with 1, true or yes if available, and 0, false or no if not.
    /// Unavailable rows are left out, and their attributes may hold anything.
    pub fn available(mut self, column: impl Into<String>) -> Self {
        self.available = Some(column.into());
        self
    }

    sample_setters!();

    /// Drops each situation in which an available row has a missing cell in these columns, and
    /// says how many those are. Name the person, situation and availability columns first.
    ///
    /// # Errors
    /// If a column is absent, or the situation column is not named.
    pub fn drop_missing(
        &self,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<(Self, usize)> {
        let situation = required(&self.situation, "situation")?;
        let mut drop = self.table.incomplete(&owned(columns))?;
        if let Some(name) = &self.available {
            for (drop, flag) in drop.iter_mut().zip(self.table.column(name)?.flags()) {
                *drop &= flag != Some(false);
            }
        }
        let ids = self.person.as_deref().into_iter().chain([situation]);
        let (table, dropped) = self.table.drop_groups(ids, drop)?;
        Ok((
            Self {
                table,
                ..self.clone()
            },
            dropped,
        ))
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
        if self.table.rows() == 0 {
            return Err(Error::data("table", "there are no rows"));
        }
        let ids = Ids {
            table: self.table.clone(),
            person: self.person.clone(),
            situation: Some(situation.into()),
        };
        let (rows, layout) = Rows::read(self, &ids, situation, alternative)?.arrange()?;
        let starts = layout.person_starts.iter();
        let starts = starts.map(|&situation| layout.situation_starts[situation as usize]);
        Ok(Choices {
            people: Arc::new(People::new(ids, rows, starts.collect(), &self.sample)?),
            layout: Arc::new(layout),
        })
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

/// The sort keys and flags of every table row.
struct Rows<'a> {
    ids: &'a Ids,
    situation_name: &'a str,
    alternative_name: &'a str,
    person: Option<Vec<u32>>,
    situation: Vec<u32>,
    alternative: Vec<u32>,
    available: Vec<bool>,
    /// The rows that belong to a situation, in order.
    sorted: Vec<u32>,
    marks: Marks<'a>,
}

impl<'a> Rows<'a> {
    fn read(
        format: &'a LongFormat,
        ids: &'a Ids,
        situation_name: &'a str,
        alternative_name: &'a str,
    ) -> Result<Self> {
        let table = &ids.table;
        let keys = |name: &str| sort_keys(table, name);
        let mut rows = Self {
            ids,
            situation_name,
            alternative_name,
            person: ids.person.as_deref().map(keys).transpose()?,
            situation: keys(situation_name)?,
            alternative: keys(alternative_name)?,
            available: vec![true; table.rows()],
            sorted: Vec::new(),
            marks: Marks::None,
        };
        rows.sorted = rows.sort();
        if let Some(name) = &format.available {
            rows.available = rows.flags(name)?;
        }
        rows.marks = match (&format.choice, &format.worst, &format.rank) {
            (None, None, None) => Marks::None,
            (Some(choice), None, None) => Marks::Choice(rows.picked(choice)?),
            (Some(best), Some(worst), None) => {
                Marks::BestWorst(rows.picked(best)?, rows.picked(worst)?)
            }
            (None, None, Some(rank)) => Marks::Ranking(rank, table.numeric_column(rank)?.values()),
            _ => {
                let cause = "use .choice, or .choice and .worst, or .rank";
                return Err(Error::invalid("choices", cause));
            }
        };
        for row in 0..table.rows() {
            rows.check_row(row)?;
        }
        Ok(rows)
    }

    /// Unavailable rows are sorted too, lest a situation made only of them vanish unnoticed.
    fn sort(&self) -> Vec<u32> {
        let mut sorted: Vec<u32> = (0..self.situation.len() as u32).collect();
        sorted.retain(|&row| {
            !matches!(
                self.situation_key(row as usize),
                (MISSING, _) | (_, MISSING)
            )
        });
        // In two steps, as files are seldom out of order in more than their alternatives.
        let key = |row: u32| self.situation_key(row as usize);
        sort_rows(&mut sorted, |row| self.situation_key(row));
        for situation in sorted.chunk_by_mut(|&a, &b| key(a) == key(b)) {
            sort_rows(situation, |row| self.alternative[row]);
        }
        sorted
    }

    /// The rows that a column picks, by flags or by labels.
    fn picked(&self, name: &str) -> Result<Vec<bool>> {
        let situations = Situations {
            rows: groups(&self.sorted, |row| self.situation_key(row)),
            available: &self.available,
        };
        if situations.are_labelled_by(self.ids.table.column(name)?) {
            situations.marks(self.ids, name, self.alternative_name)
        } else {
            self.flags(name)
        }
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
            if self.marks.is_marked(row) {
                let cause = format!("alternative {} is chosen but unavailable", self.name(row));
                return Err(self.ids.bad_row(row, cause));
            }
            return Ok(());
        }
        let missing = match (self.situation_key(row), &self.ids.person) {
            ((MISSING, _), Some(person)) => person,
            ((_, MISSING), _) => self.situation_name,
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

    /// The available rows in order, and their layout.
    fn arrange(&self) -> Result<(Vec<u32>, Layout)> {
        let sorted = &self.sorted;
        if sorted.is_empty() {
            return Err(Error::data("table", "no row is available"));
        }

        let mut rows = Vec::with_capacity(sorted.len());
        let (mut situation_starts, mut person_starts) = (vec![0], vec![0]);
        let (mut picks, mut pick_starts) = (Vec::new(), vec![0]);
        for person in groups(sorted, |row| self.situation_key(row).0) {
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
                let offer = Offer {
                    rows: &rows[start..],
                    ids: self.ids,
                    alternative: self.alternative_name,
                };
                self.marks.read(&offer, &mut picks)?;
                pick_starts.push(picks.len() as u32);
                situation_starts.push(rows.len() as u32);
            }
            person_starts.push(situation_starts.len() as u32 - 1);
        }
        let layout = Layout {
            alternative: self.alternative_name.into(),
            situation_starts,
            person_starts,
            answer: self.marks.answer(),
            picks,
            pick_starts,
        };
        Ok((rows, layout))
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
}

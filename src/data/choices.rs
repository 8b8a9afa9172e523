//! People, their choice situations, and the alternatives in each.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{LongFormat, Sample, Table};
use crate::{Error, Result};

/// A table checked and sorted as discrete choices. Clones share the data.
///
/// People, situations and alternatives are in the natural order of their ids (2 before 10, `p9`
/// before `p10`), whatever the order of the rows.
///
/// ```
/// use simlik::data::{Choices, Table};
///
/// let table = Table::new()
///     .with_text("id", ["ann", "ann", "ann", "ann"])?
///     .with_numbers("trip", [1.0, 1.0, 2.0, 2.0])?
///     .with_text("mode", ["bus", "car", "bus", "car"])?
///     .with_numbers("chosen", [1.0, 0.0, 0.0, 1.0])?;
/// let choices = Choices::long(&table)
///     .person("id")
///     .situation("trip")
///     .alternative("mode")
///     .choice("chosen")
///     .build()?;
/// assert_eq!((choices.people(), choices.situations()), (1, 2));
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone)]
pub struct Choices {
    pub(super) ids: Arc<Ids>,
    pub(super) layout: Arc<Layout>,
    pub(super) sample: Sample,
}

/// The sorted rows, and where each situation and person starts.
pub(super) struct Layout {
    /// The table rows of the available alternatives.
    pub rows: Vec<u32>,
    /// Where each situation starts in `rows`, and where the last ends.
    pub situation_starts: Vec<u32>,
    /// Each person's first situation, and the count of situations.
    pub person_starts: Vec<u32>,
    /// The chosen position in each situation; empty for a design without choices.
    pub chosen: Vec<u32>,
}

impl Choices {
    /// Starts to read a table that has one row for each alternative of each situation.
    pub fn long(table: &Table) -> LongFormat {
        LongFormat::new(table.clone())
    }

    /// The number of people.
    pub fn people(&self) -> usize {
        self.layout.person_starts.len() - 1
    }

    /// The number of choice situations, over all people.
    pub fn situations(&self) -> usize {
        self.layout.situation_starts.len() - 1
    }

    pub(crate) fn situations_of(&self, person: usize) -> Range<usize> {
        let starts = &self.layout.person_starts;
        starts[person] as usize..starts[person + 1] as usize
    }

    /// The table rows of the available alternatives, in sorted order. There is at least one.
    pub(crate) fn rows_of(&self, situation: usize) -> &[u32] {
        let starts = &self.layout.situation_starts;
        &self.layout.rows[starts[situation] as usize..starts[situation + 1] as usize]
    }

    /// The chosen position within [`Self::rows_of`]; `None` in a design without choices.
    pub(crate) fn chosen(&self, situation: usize) -> Option<usize> {
        self.layout
            .chosen
            .get(situation)
            .map(|&position| position as usize)
    }

    /// A whole column, indexed by table row, that is finite on every available row.
    pub(crate) fn attribute(&self, name: &str) -> Result<&[f64]> {
        let values = self.ids.table.numeric_column(name)?.values();
        let rows = self.layout.rows.iter().map(|&row| row as usize);
        match rows.filter(|&row| !values[row].is_finite()).min() {
            None => Ok(values),
            Some(row) => Err(self.ids.bad_cell(row, name, "a finite number")),
        }
    }

    pub(crate) fn table_rows(&self) -> usize {
        self.ids.table.rows()
    }

    /// Such as "person p9", or "situation 12" where each situation is its own person.
    pub(crate) fn person_label(&self, person: usize) -> String {
        let row = self.rows_of(self.situations_of(person).start)[0] as usize;
        match &self.ids.person {
            Some(name) => format!("person {}", self.ids.id(row, name)),
            None => self.ids.situation_label(row),
        }
    }

    /// The weights and clusters of the people.
    pub(crate) fn sample(&self) -> &Sample {
        &self.sample
    }
}

impl fmt::Debug for Choices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Choices")
            .field("people", &self.people())
            .field("situations", &self.situations())
            .finish_non_exhaustive()
    }
}

/// A table and the columns that say whose situation a row belongs to.
pub(super) struct Ids {
    pub table: Table,
    pub person: Option<String>,
    pub situation: String,
}

impl Ids {
    pub fn id(&self, row: usize, name: &str) -> String {
        let text = self
            .table
            .column(name)
            .ok()
            .and_then(|column| column.text(row));
        text.map_or_else(|| "missing".into(), String::from)
    }

    pub fn situation_label(&self, row: usize) -> String {
        let situation = self.id(row, &self.situation);
        match &self.person {
            Some(name) => format!("person {}, situation {situation}", self.id(row, name)),
            None => format!("situation {situation}"),
        }
    }

    pub fn bad_row(&self, row: usize, cause: String) -> Error {
        Error::data(
            format!(
                "{} ({})",
                self.table.row_place(row),
                self.situation_label(row)
            ),
            cause,
        )
    }

    pub fn bad_cell(&self, row: usize, name: &str, expected: &str) -> Error {
        let found = match self.table.column(name) {
            Ok(column) => column.show(row),
            Err(error) => return error,
        };
        let place = format!(
            "{} ({})",
            self.table.cell_place(row, name),
            self.situation_label(row)
        );
        Error::data(place, format!("expected {expected}, found {found}"))
    }
}

//! Named columns of equal length.

mod filter;
mod reshape;

use std::borrow::Cow;
use std::fmt;
use std::panic::UnwindSafe;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::column::{Column, Flaw, MISSING};
use super::read::{self, Source};
use super::{NumberCell, TextCell};
use crate::{Error, Result};
pub(crate) use filter::owned;

/// The most columns of a table.
pub(super) const MAX_COLUMNS: usize = 100_000;

/// Named columns of numbers or text. Clones share the columns.
///
/// A name finds the column spelt exactly so, or else the one that differs only in letter case.
///
/// ```
/// use simlik::data::Table;
///
/// let table = Table::new()
///     .with_text("mode", ["bus", "car"])?
///     .with_numbers("Cost", [1.5, 4.0])?;
/// assert_eq!(table.rows(), 2);
/// assert_eq!(table.numbers("cost")?, [1.5, 4.0]);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Table {
    columns: Vec<Entry>,
    rows: usize,
    source: Option<Arc<Source>>,
    /// Where each row came from, once rows have been dropped or repeated.
    origins: Option<Arc<[Origin]>>,
}

type LazyColumn = LazyLock<Column, Box<dyn FnOnce() -> Column + Send + UnwindSafe>>;

#[derive(Clone)]
struct Entry {
    name: Arc<str>,
    column: Arc<LazyColumn>,
    /// The columns of a wide table that this one stacks, if any.
    parts: Arc<[String]>,
}

impl Entry {
    fn new(name: &str, column: Column, parts: &[String]) -> Self {
        Self {
            name: name.into(),
            column: Arc::new(LazyLock::new(Box::new(|| column))),
            parts: parts.into(),
        }
    }
}

/// A row of the table as first read or built, and the alternative that a copy of it stands for.
#[derive(Clone, Copy)]
struct Origin {
    row: u32,
    part: u32,
}

impl Table {
    /// A table with no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a delimited file with a header, detecting its encoding, delimiter and decimal mark.
    ///
    /// Titles above the header, blank rows and unnamed columns are skipped. Empty cells, `NA`,
    /// `NaN` and `.` are missing.
    ///
    /// # Errors
    /// If the file cannot be read, is not text, has no header, or has a row of the wrong length.
    /// A bad cell is reported only when it is used.
    pub fn read_csv(path: impl AsRef<Path>) -> Result<Self> {
        let (columns, source) = read::file(path.as_ref())?;
        let rows = columns.first().map_or(0, |(_, column)| column.len());
        check_size(rows, columns.len())?;
        let columns = columns
            .into_iter()
            .map(|(name, column)| Entry::new(&name, column, &[]));
        Ok(Self {
            columns: columns.collect(),
            rows,
            source: Some(Arc::new(source)),
            origins: None,
        })
    }

    /// Adds a numeric column, or replaces the one of exactly this name. NaN and `None` are missing.
    ///
    /// # Errors
    /// If its length differs from the table's, or an integer is too large for an `f64` to hold.
    pub fn with_numbers(
        self,
        name: impl AsRef<str>,
        values: impl IntoIterator<Item = impl NumberCell>,
    ) -> Result<Self> {
        let name = name.as_ref();
        let values = values
            .into_iter()
            .map(|value| value.number())
            .collect::<Option<_>>();
        let cause = "an integer above 2⁵³ would be rounded; give such ids to .with_text(..)";
        let values = values.ok_or_else(|| Error::invalid(format!("column {name:?}"), cause))?;
        self.with_parts(name, Column::from_numbers(values), &[])
    }

    /// Adds a text column, or replaces the one of exactly this name. As in a file, spaces around
    /// a cell are dropped, and `None`, empty cells, `NA`, `NaN` and `.` are missing.
    ///
    /// # Errors
    /// If its length differs from the table's.
    pub fn with_text(
        self,
        name: impl AsRef<str>,
        cells: impl IntoIterator<Item = impl TextCell>,
    ) -> Result<Self> {
        self.with_parts(name.as_ref(), read::text_column(cells), &[])
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The names of the columns, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(|entry| &*entry.name)
    }

    /// A column as numbers, with NaN for missing cells. A column of nothing but true and false,
    /// or yes and no, gives ones and zeros.
    ///
    /// # Errors
    /// If there is no such column, or a cell is neither a number nor missing.
    pub fn numbers(&self, name: &str) -> Result<&[f64]> {
        let column = self.numeric_column(name)?;
        let values = column.values();
        match (0..values.len()).find(|&row| values[row].is_nan() && !column.is_missing(row)) {
            None => Ok(values),
            Some(row) => {
                let cause = format!("expected a number, found {}", column.show(row));
                Err(Error::data(self.cell_place(row, name), cause))
            }
        }
    }

    /// A column as text, with `None` for missing cells. Cells are spelt as in the file, except
    /// in columns of measurements such as `1.5e-3`, where only their values are kept.
    ///
    /// # Errors
    /// If there is no such column.
    pub fn text<'a>(
        &'a self,
        name: &str,
    ) -> Result<impl ExactSizeIterator<Item = Option<Cow<'a, str>>> + use<'a>> {
        let column = self.column(name)?;
        Ok((0..column.len()).map(|row| column.text(row)))
    }

    /// A column that [`numbers`](Self::numbers) or a view has accepted; empty if there is none.
    pub(crate) fn checked_numbers(&self, name: &str) -> &[f64] {
        self.column(name).map_or(&[], Column::values)
    }

    pub(super) fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.entry(name)?.column)
    }

    fn entry(&self, name: &str) -> Result<&Entry> {
        let mut found: Vec<_> = self
            .columns
            .iter()
            .filter(|entry| &*entry.name == name)
            .collect();
        if found.is_empty() {
            let folded = name.trim().to_lowercase();
            found.extend(
                self.columns
                    .iter()
                    .filter(|entry| entry.name.to_lowercase() == folded),
            );
        }
        let cause = match found[..] {
            [entry] => return Ok(entry),
            [] => self.why_absent(name),
            _ => format!("{} columns have this name; rename all but one", found.len()),
        };
        Err(Error::invalid(format!("column {name:?}"), cause))
    }

    /// A column whose decimal marks have only one reading.
    pub(super) fn numeric_column(&self, name: &str) -> Result<&Column> {
        let column = self.column(name)?;
        self.refuse_flaw(&column.ambiguous, name)?;
        Ok(column)
    }

    pub(super) fn refuse_flaw(&self, flaw: &Option<Flaw>, name: &str) -> Result<()> {
        match flaw {
            None => Ok(()),
            Some(flaw) => Err(Error::data(self.flaw_place(flaw, name), &flaw.cause)),
        }
    }

    /// A name like `stem` that hides no column, even one that is found in another letter case.
    pub(super) fn unused_name(&self, stem: &str) -> String {
        let taken: Vec<_> = self.names().map(str::to_lowercase).collect();
        let mut name = stem.to_owned();
        while taken.contains(&name.to_lowercase()) {
            name.push('′');
        }
        name
    }

    /// A row's number from 1, before any filter.
    pub(super) fn row_number(&self, row: usize) -> usize {
        self.origin(row).row as usize + 1
    }

    /// A row's line in the file or, in memory, its number.
    pub(super) fn row_place(&self, row: usize) -> String {
        match &self.source {
            Some(source) => source.place(self.origin(row).row as usize),
            None => format!("row {}", self.row_number(row)),
        }
    }

    pub(super) fn cell_place(&self, row: usize, name: &str) -> String {
        let parts = self.entry(name).map_or(&[][..], |entry| &entry.parts);
        let part = parts.get(self.origin(row).part as usize);
        let name = part
            .filter(|part| !part.is_empty())
            .map_or(name, |part| part);
        format!("{}, column {name:?}", self.row_place(row))
    }

    fn flaw_place(&self, flaw: &Flaw, name: &str) -> String {
        flaw.place
            .clone()
            .unwrap_or_else(|| self.cell_place(flaw.row, name))
    }

    fn origin(&self, row: usize) -> Origin {
        match &self.origins {
            Some(origins) => origins[row],
            None => Origin {
                row: row as u32,
                part: 0,
            },
        }
    }

    fn why_absent(&self, name: &str) -> String {
        let name = name.to_lowercase();
        let distance = |other: &str| strsim::osa_distance(&name, &other.to_lowercase());
        let nearest = self.names().min_by_key(|other| distance(other));
        match nearest {
            None => "the table has no columns".into(),
            Some(other) if distance(other) <= (name.len() + 1) / 3 => {
                format!("not in the table; did you mean {other:?}?")
            }
            Some(_) => {
                format!(
                    "not in the table, whose columns are {:?}",
                    Vec::from_iter(self.names())
                )
            }
        }
    }

    fn with_parts(mut self, name: &str, column: Column, parts: &[String]) -> Result<Self> {
        if self.columns.is_empty() {
            // Whatever a filter or a file has said of no columns is void.
            self = Self {
                rows: column.len(),
                ..Self::new()
            };
        }
        self.check_length(&format!("column {name:?}"), column.len())?;
        let at = self
            .names()
            .position(|other| other == name)
            .unwrap_or(self.columns.len());
        self.columns.retain(|entry| &*entry.name != name);
        self.columns.insert(at, Entry::new(name, column, parts));
        check_size(self.rows, self.columns.len())?;
        Ok(self)
    }

    fn check_length(&self, what: &str, length: usize) -> Result<()> {
        if length != self.rows {
            return Err(Error::invalid(
                what,
                format!("has {length} values for {} rows", self.rows),
            ));
        }
        Ok(())
    }
}

/// Views number their rows in 32 bits.
fn check_size(rows: usize, columns: usize) -> Result<()> {
    if rows >= MISSING as usize || columns > MAX_COLUMNS {
        let cause = format!(
            "must have fewer than {MISSING} rows and at most {MAX_COLUMNS} columns, not {rows} and {columns}"
        );
        return Err(Error::invalid("table", cause));
    }
    Ok(())
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table")
            .field("rows", &self.rows())
            .field("names", &Vec::from_iter(self.names()))
            .finish()
    }
}

//! Named columns of equal length.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::column::{Column, MISSING};
use super::read::{self, Source};
use crate::{Error, Result};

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
    columns: Vec<(Arc<str>, Arc<Column>)>,
    source: Option<Arc<Source>>,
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
        let columns = columns
            .into_iter()
            .map(|(name, column)| (name.into(), Arc::new(column)));
        Self {
            columns: columns.collect(),
            source: Some(Arc::new(source)),
        }
        .within_row_limit()
    }

    /// Adds a numeric column, or replaces the one of exactly this name. NaN is a missing value.
    ///
    /// # Errors
    /// If its length differs from the table's.
    pub fn with_numbers(
        self,
        name: impl AsRef<str>,
        values: impl IntoIterator<Item = f64>,
    ) -> Result<Self> {
        self.with_column(
            name.as_ref(),
            Column::from_numbers(values.into_iter().collect()),
        )
    }

    /// Adds a text column, or replaces the one of exactly this name. As in a file, spaces around
    /// a cell are dropped, and empty cells, `NA`, `NaN` and `.` are missing.
    ///
    /// # Errors
    /// If its length differs from the table's.
    pub fn with_text(
        self,
        name: impl AsRef<str>,
        cells: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        self.with_column(name.as_ref(), read::text_column(cells))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, column)| column.len())
    }

    /// The names of the columns, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(|(name, _)| &**name)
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
        let mut found: Vec<_> = self.columns.iter().filter(|(n, _)| &**n == name).collect();
        if found.is_empty() {
            let folded = name.trim().to_lowercase();
            found.extend(
                self.columns
                    .iter()
                    .filter(|(n, _)| n.to_lowercase() == folded),
            );
        }
        let cause = match found[..] {
            [(_, column)] => return Ok(column),
            [] => self.why_absent(name),
            _ => format!("{} columns have this name; rename all but one", found.len()),
        };
        Err(Error::invalid(format!("column {name:?}"), cause))
    }

    /// A column whose decimal marks have only one reading.
    pub(super) fn numeric_column(&self, name: &str) -> Result<&Column> {
        let column = self.column(name)?;
        let Some((row, why)) = column.ambiguity else {
            return Ok(column);
        };
        let cause = format!(
            "{} is ambiguous: {why}; save the file with one decimal mark and no thousands separator",
            column.show(row)
        );
        Err(Error::data(self.cell_place(row, name), cause))
    }

    /// A row's line in the file or, in memory, its number from 1.
    pub(super) fn row_place(&self, row: usize) -> String {
        match &self.source {
            Some(source) => source.place(row),
            None => format!("row {}", row + 1),
        }
    }

    pub(super) fn cell_place(&self, row: usize, name: &str) -> String {
        format!("{}, column {name:?}", self.row_place(row))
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

    fn with_column(mut self, name: &str, column: Column) -> Result<Self> {
        if !self.columns.is_empty() && column.len() != self.rows() {
            let cause = format!("has {} values for {} rows", column.len(), self.rows());
            return Err(Error::invalid(format!("column {name:?}"), cause));
        }
        let at = self
            .names()
            .position(|other| other == name)
            .unwrap_or(self.columns.len());
        self.columns.retain(|(other, _)| &**other != name);
        self.columns.insert(at, (name.into(), Arc::new(column)));
        self.within_row_limit()
    }

    /// Views number their rows in 32 bits.
    fn within_row_limit(self) -> Result<Self> {
        if self.rows() >= MISSING as usize {
            return Err(Error::invalid(
                "table",
                format!("must have fewer than {MISSING} rows"),
            ));
        }
        Ok(self)
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table")
            .field("rows", &self.rows())
            .field("names", &Vec::from_iter(self.names()))
            .finish()
    }
}

//! Keeping some rows, and computing columns from others.

use std::collections::HashSet;

use super::Table;
use crate::data::column::MISSING;
use crate::data::grouping::sort_keys;
use crate::{Error, Result};

impl Table {
    /// The rows that pass `keep`, which is given their values in these columns. Later errors
    /// still name the original lines.
    ///
    /// ```
    /// # let table = simlik::data::Table::new().with_numbers("age", [17, 40, 65])?;
    /// assert_eq!(table.filter(["age"], |v| v[0] >= 18.0)?.rows(), 2);
    /// # Ok::<(), simlik::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a column is absent, or one of its cells is missing or is not a number.
    pub fn filter(
        &self,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
        mut keep: impl FnMut(&[f64]) -> bool,
    ) -> Result<Self> {
        let names = owned(columns);
        let mask = self.map_rows(&names, |row, values| {
            match values.iter().position(|value| value.is_nan()) {
                Some(at) => Err(self.undecided(row, &names[at])),
                None => Ok(keep(values)),
            }
        })?;
        self.filter_mask(mask)
    }

    /// The rows whose [text](Self::text) in this column passes `keep`.
    ///
    /// # Errors
    /// If the column is absent, or one of its cells is missing.
    pub fn filter_text(&self, column: &str, mut keep: impl FnMut(&str) -> bool) -> Result<Self> {
        let cells = self.text(column)?.enumerate();
        let mask =
            cells.map(|(row, cell)| Ok(keep(&cell.ok_or_else(|| self.undecided(row, column))?)));
        self.filter_mask(mask.collect::<Result<Vec<_>>>()?)
    }

    /// The rows for which `keep` is true.
    ///
    /// # Errors
    /// If its length differs from the table's.
    pub fn filter_mask(&self, keep: impl IntoIterator<Item = bool>) -> Result<Self> {
        let keep = self.mask(keep)?;
        let rows = (0..self.rows as u32).filter(|&row| keep[row as usize]);
        Ok(self.copy_rows(rows.collect()))
    }

    /// The table without the rows that have a missing cell in these columns, and how many those
    /// are. For long choice data, [`LongFormat::drop_missing`](crate::data::LongFormat::drop_missing)
    /// drops whole situations.
    ///
    /// # Errors
    /// If a column is absent.
    pub fn drop_missing(
        &self,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<(Self, usize)> {
        let incomplete = self.incomplete(&owned(columns))?;
        let table = self.filter_mask(incomplete.into_iter().map(|drop| !drop))?;
        let dropped = self.rows - table.rows;
        Ok((table, dropped))
    }

    /// The table without each group in which `drop` is true on some row, and how many groups
    /// those are. A group, such as a situation or a person, is the rows that share their `ids`;
    /// a row with a missing id stands alone.
    ///
    /// # Errors
    /// If a column is absent or cannot serve as ids, or the length of `drop` is not the table's.
    pub fn drop_groups(
        &self,
        ids: impl IntoIterator<Item = impl AsRef<str>>,
        drop: impl IntoIterator<Item = bool>,
    ) -> Result<(Self, usize)> {
        let drop = self.mask(drop)?;
        let keys = ids.into_iter().map(|id| sort_keys(self, id.as_ref()));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let group = |row: usize| {
            let key: Vec<u32> = keys.iter().map(|keys| keys[row]).collect();
            (key.contains(&MISSING).then_some(row), key)
        };
        let dropped: HashSet<_> = (0..self.rows).filter(|&row| drop[row]).map(group).collect();
        let keep = (0..self.rows).map(|row| !dropped.contains(&group(row)));
        Ok((self.filter_mask(keep)?, dropped.len()))
    }

    /// Adds a column that `formula` computes from each row's values in these columns, or replaces
    /// the one of exactly this name. It is missing wherever one of them is.
    ///
    /// ```
    /// # let table = simlik::data::Table::new().with_numbers("minutes", [45, 30])?;
    /// let table = table.derive("hours", ["minutes"], |v| v[0] / 60.0)?;
    /// assert_eq!(table.numbers("hours")?, [0.75, 0.5]);
    /// # Ok::<(), simlik::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a column is absent, or one of its cells is neither a number nor missing.
    pub fn derive(
        &self,
        name: impl AsRef<str>,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
        mut formula: impl FnMut(&[f64]) -> f64,
    ) -> Result<Self> {
        let values = self.map_rows(&owned(columns), |_, values| {
            let is_complete = !values.iter().any(|value| value.is_nan());
            Ok(is_complete.then(|| formula(values)))
        })?;
        self.clone().with_numbers(name, values)
    }

    /// Whether each row has a missing cell in these columns.
    pub(in crate::data) fn incomplete(&self, names: &[String]) -> Result<Vec<bool>> {
        let columns = names.iter().map(|name| self.column(name));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let lacks = |row| columns.iter().any(|column| column.is_missing(row));
        Ok((0..self.rows).map(lacks).collect())
    }

    fn map_rows<T>(
        &self,
        names: &[String],
        mut map: impl FnMut(usize, &[f64]) -> Result<T>,
    ) -> Result<Vec<T>> {
        let columns = names.iter().map(|name| self.numbers(name));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let mut values = Vec::new();
        let each = |row| {
            values.clear();
            values.extend(columns.iter().map(|column| column[row]));
            map(row, &values)
        };
        (0..self.rows).map(each).collect()
    }

    fn mask(&self, flags: impl IntoIterator<Item = bool>) -> Result<Vec<bool>> {
        let flags = Vec::from_iter(flags);
        self.check_length("the mask", flags.len())?;
        Ok(flags)
    }

    fn undecided(&self, row: usize, name: &str) -> Error {
        let cause =
            "a filter cannot judge a missing value; drop such rows first with .drop_missing(..)";
        Error::data(self.cell_place(row, name), cause)
    }
}

pub(crate) fn owned(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().into()).collect()
}

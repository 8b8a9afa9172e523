//! Choices that are given as the chosen alternative's label.

use super::cell;
use super::column::{Column, value_of};
use super::people::Ids;
use crate::Result;

/// The name spelt as `label` is, or else the only one that differs just in letter case or as
/// `1.0` does from `1`.
pub(super) fn find(label: &str, names: &[impl AsRef<str>]) -> Option<usize> {
    let exact = names.iter().position(|name| name.as_ref() == label);
    exact.or_else(|| {
        let (folded, value) = (label.to_lowercase(), value_of(label));
        let mut alike = (0..names.len()).filter(|&at| {
            let name = names[at].as_ref();
            name.to_lowercase() == folded || cell::is_short(label) && value_of(name) == value
        });
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// A long table's situations, and which of its rows are available.
pub(super) struct Situations<'a, I> {
    pub rows: I,
    pub available: &'a [bool],
}

impl<'a, I: Iterator<Item = &'a [u32]> + Clone> Situations<'a, I> {
    /// Whether a column repeats a label over each situation, where flags would vary within it.
    pub fn are_labelled_by(&self, column: &Column) -> bool {
        let mut repeats = self.rows.clone().filter_map(|situation| {
            let mut rows = self.offered(situation);
            let (first, second) = (rows.next()?, rows.next()?);
            Some(column.same(first, second) && rows.all(|row| column.same(first, row)))
        });
        let flags = column.flags();
        let occurs = |flag| (flags.iter().zip(self.available)).any(|pair| pair == (&flag, &true));
        if occurs(None) {
            // By majority, so that a stray cell is reported as the mistake that it is.
            repeats.map(|same| if same { 1 } else { -1 }).sum::<i64>() > 0
        } else {
            // Alternatives may be named 0 and 1, but a column of zeros alone is a placeholder.
            repeats.next() == Some(true)
                && repeats.all(|same| same)
                && occurs(Some(false))
                && occurs(Some(true))
        }
    }

    /// For each table row, whether its alternative is the one that the column names.
    pub fn marks(&self, ids: &Ids, name: &str, alternative: &str) -> Result<Vec<bool>> {
        let (column, alternatives) = (ids.table.column(name)?, ids.table.column(alternative)?);
        let mut marks = vec![false; self.available.len()];
        for situation in self.rows.clone() {
            let Some(first) = self.offered(situation).next() else {
                continue;
            };
            let names = situation.iter().map(|&row| alternatives.text(row as usize));
            let names: Vec<_> = names.map(Option::unwrap_or_default).collect();
            let chosen = column.text(first).and_then(|label| find(&label, &names));
            let expected = "one of this situation's alternatives";
            let chosen = chosen.ok_or_else(|| ids.bad_cell(first, name, expected))?;
            if let Some(row) = self
                .offered(situation)
                .find(|&row| !column.same(first, row))
            {
                let expected = format!("{} on every row of the situation", column.show(first));
                return Err(ids.bad_cell(row, name, &expected));
            }
            marks[situation[chosen] as usize] = true;
        }
        Ok(marks)
    }

    fn offered(&self, situation: &[u32]) -> impl Iterator<Item = usize> {
        let rows = situation.iter().map(|&row| row as usize);
        rows.filter(|&row| self.available[row])
    }
}

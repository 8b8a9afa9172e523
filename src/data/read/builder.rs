//! Collects a column cell by cell, as numbers for as long as they tell the cells apart.

use std::sync::OnceLock;

use indexmap::IndexSet;

use super::marks::Marks;
use crate::data::cell::{self, Number, Style};
use crate::data::column::{Cells, Column, MISSING};

/// Until a column is used, nothing says whether `1.10` is a price or an id that differs from
/// `1.1`. So it stays numeric while one [`Style`] gives every cell's text back, and is interned
/// otherwise. Measurements are the exception: interning them would cost a string a cell.
#[derive(Default)]
pub(super) struct ColumnBuilder {
    values: Vec<f64>,
    /// Takes over from `values` while the column is text.
    interned: Option<Interned>,
    style: Style,
    fewest_decimals: Option<usize>,
    pub has_words: bool,
    rounded_from: Option<usize>,
    pub marks: Marks,
}

impl ColumnBuilder {
    /// A builder that keeps every spelling.
    pub fn text() -> Self {
        Self {
            interned: Some(Interned::default()),
            has_words: true,
            ..Self::default()
        }
    }

    #[inline]
    pub fn push(&mut self, cell: &[u8]) {
        if self.interned.is_some() {
            return self.push_text(cell);
        }
        match Number::parse(cell) {
            Some(number) if self.admit(number) => {
                self.marks.note(number, self.values.len());
                self.values.push(number.value);
            }
            None if cell::is_missing(cell) => self.values.push(f64::NAN),
            _ => {
                self.switch_to_text();
                self.push_text(cell);
            }
        }
    }

    /// Whether the column can stay numeric with this cell, adjusting its style if need be.
    #[inline]
    fn admit(&mut self, number: Number) -> bool {
        if number.measurement {
            self.rounded_from.get_or_insert(self.values.len());
        }
        if self.rounded_from.is_some() {
            return true;
        }
        let fewest = self
            .fewest_decimals
            .map_or(number.decimals, |d| d.min(number.decimals));
        let padding = if number.padded { number.decimals } else { 0 }.max(self.style.decimals);
        if !number.plain || padding > fewest || self.marks.conflicts_with(number) {
            return false;
        }
        self.fewest_decimals = Some(fewest);
        self.style.decimals = padding;
        self.style.decimal_comma |= number.mark == Some(b',');
        true
    }

    fn push_text(&mut self, cell: &[u8]) {
        let interned = self.interned.get_or_insert_default();
        let row = interned.codes.len();
        if !interned.push(cell) {
            return;
        }
        let Some(number) = Number::parse(cell) else {
            self.has_words = true;
            return;
        };
        self.marks.note(number, row);
        if number.measurement && !self.has_words {
            self.values = interned.values();
            self.interned = None;
            self.rounded_from = Some(row);
        }
    }

    #[cold]
    fn switch_to_text(&mut self) {
        let mut interned = Interned::default();
        for value in std::mem::take(&mut self.values) {
            let text = if value.is_nan() {
                String::new()
            } else {
                self.style.write(value)
            };
            interned.push(text.as_bytes());
        }
        self.interned = Some(interned);
    }

    pub fn finish(mut self, ambiguity: Option<(usize, &'static str)>) -> Column {
        self.values.shrink_to_fit();
        let cells = match self.interned {
            Some(interned) => interned.into_cells(),
            None => Cells::Numbers {
                values: self.values,
                style: self.style,
            },
        };
        let mut column = Column {
            cells,
            rounded: None,
            ambiguous: None,
        };
        let rounded =
            "is a rounded measurement, which cannot serve as an id; use whole numbers or text";
        column.rounded = self.rounded_from.map(|row| column.flaw(row, rounded));
        column.ambiguous = ambiguity.map(|(row, why)| {
            let remedy = "save the file with one decimal mark and no thousands separator";
            column.flaw(row, &format!("is ambiguous: {why}; {remedy}"))
        });
        column
    }
}

#[derive(Default)]
struct Interned {
    codes: Vec<u32>,
    labels: IndexSet<Box<[u8]>, foldhash::fast::RandomState>,
}

impl Interned {
    /// Returns whether the cell is a new label.
    fn push(&mut self, cell: &[u8]) -> bool {
        // Ids come in runs, which need no hashing.
        let last = self.codes.last().map_or(0, |&code| code as usize);
        let count = self.labels.len();
        let code = if self
            .labels
            .get_index(last)
            .is_some_and(|label| **label == *cell)
        {
            last
        } else if cell::is_missing(cell) {
            MISSING as usize
        } else {
            // A few labels, such as alternatives, are quicker to compare than to hash.
            let known = match count {
                ..=8 => self.labels.iter().position(|label| **label == *cell),
                _ => self.labels.get_index_of(cell),
            };
            known.unwrap_or_else(|| self.labels.insert_full(cell.into()).0)
        };
        self.codes.push(code as u32);
        self.labels.len() > count
    }

    fn values(&self) -> Vec<f64> {
        let value = |&code: &u32| Some(Number::parse(self.labels.get_index(code as usize)?)?.value);
        self.codes
            .iter()
            .map(|code| value(code).unwrap_or(f64::NAN))
            .collect()
    }

    fn into_cells(mut self) -> Cells {
        // Cells are cut from decoded text at ASCII bytes, so they are text.
        let text = |label: Box<[u8]>| String::from_utf8(label.into()).unwrap_or_default().into();
        self.codes.shrink_to_fit();
        Cells::Text {
            codes: self.codes,
            labels: self.labels.into_iter().map(text).collect(),
            values: OnceLock::new(),
        }
    }
}

//! How one column is stored.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::cell::{self, Number, Style};

/// The code or sort key of a missing cell. No table has this many rows.
pub(super) const MISSING: u32 = u32::MAX;

pub(super) enum Cells {
    /// NaN where missing.
    Numbers { values: Vec<f64>, style: Style },
    /// Positions among the distinct `labels`, or [`MISSING`].
    Text {
        codes: Vec<u32>,
        labels: Vec<Box<str>>,
        /// Filled when the column is first used as numbers.
        values: OnceLock<Vec<f64>>,
    },
}

pub(super) struct Column {
    pub cells: Cells,
    /// The first row whose spelling was not kept, so that the column cannot serve as ids.
    pub rounded_from: Option<usize>,
    /// A row whose point or comma has two readings, and why.
    pub ambiguity: Option<(usize, &'static str)>,
}

impl Column {
    pub fn from_numbers(values: Vec<f64>) -> Self {
        let style = Style::default();
        Self {
            cells: Cells::Numbers { values, style },
            rounded_from: None,
            ambiguity: None,
        }
    }

    pub fn len(&self) -> usize {
        match &self.cells {
            Cells::Numbers { values, .. } => values.len(),
            Cells::Text { codes, .. } => codes.len(),
        }
    }

    /// Every cell as a number: NaN where it is missing or is not one.
    pub fn values(&self) -> &[f64] {
        match &self.cells {
            Cells::Numbers { values, .. } => values,
            Cells::Text {
                codes,
                labels,
                values,
            } => values.get_or_init(|| {
                // Among numbers, a stray "no" is a mistake rather than a zero.
                let truths: Option<Vec<f64>> = labels
                    .iter()
                    .map(|label| cell::truth(label).map(f64::from))
                    .collect();
                let by_label =
                    truths.unwrap_or_else(|| labels.iter().map(|l| value_of(l)).collect());
                codes
                    .iter()
                    .map(|&code| *by_label.get(code as usize).unwrap_or(&f64::NAN))
                    .collect()
            }),
        }
    }

    /// Every cell as true or false: `None` where it is neither.
    pub fn flags(&self) -> Vec<Option<bool>> {
        let flag = |value: f64| (value == 0.0 || value == 1.0).then_some(value == 1.0);
        match &self.cells {
            Cells::Numbers { values, .. } => values.iter().copied().map(flag).collect(),
            Cells::Text { codes, labels, .. } => {
                let by_label: Vec<_> = labels
                    .iter()
                    .map(|label| cell::truth(label).or_else(|| flag(value_of(label))))
                    .collect();
                codes
                    .iter()
                    .map(|&code| *by_label.get(code as usize)?)
                    .collect()
            }
        }
    }

    /// The text of a cell, unless it is missing.
    pub fn text(&self, row: usize) -> Option<Cow<'_, str>> {
        match &self.cells {
            Cells::Numbers { values, style } => {
                (!values[row].is_nan()).then(|| style.write(values[row]).into())
            }
            Cells::Text { codes, labels, .. } => labels
                .get(codes[row] as usize)
                .map(|label| Cow::Borrowed(&**label)),
        }
    }

    pub fn is_missing(&self, row: usize) -> bool {
        match &self.cells {
            Cells::Numbers { values, .. } => values[row].is_nan(),
            Cells::Text { codes, .. } => codes[row] == MISSING,
        }
    }

    /// A cell as an error message shows it.
    pub fn show(&self, row: usize) -> String {
        self.text(row)
            .map_or_else(|| "a missing value".into(), |text| format!("{text:?}"))
    }
}

/// The number that a label spells, or NaN.
pub(super) fn value_of(label: &str) -> f64 {
    Number::parse(label.as_bytes()).map_or(f64::NAN, |number| number.value)
}

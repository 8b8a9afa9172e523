//! How one column is stored.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::cell::{self, Number, Style};

/// The code or sort key of a missing cell. No table has this many rows.
pub(super) const MISSING: u32 = u32::MAX;

pub(super) enum Cells {
    /// NaN where missing.
    Numbers { values: Vec<f64>, style: Style },
    /// Positions among the distinct `labels`, or [`MISSING`].
    Text {
        codes: Vec<u32>,
        labels: Arc<[Box<str>]>,
        /// Filled when the column is first used as numbers.
        values: OnceLock<Vec<f64>>,
    },
}

impl Cells {
    /// The cells of these rows.
    pub fn take(&self, rows: &[u32]) -> Self {
        fn pick<T: Copy>(cells: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| cells[row as usize]).collect()
        }
        match self {
            Self::Numbers { values, style } => Self::Numbers {
                values: pick(values, rows),
                style: *style,
            },
            Self::Text { codes, labels, .. } => Self::Text {
                codes: pick(codes, rows),
                labels: labels.clone(),
                values: OnceLock::new(),
            },
        }
    }
}

pub(super) struct Column {
    pub cells: Cells,
    /// The first cell whose spelling was not kept, so that the column cannot serve as ids.
    pub rounded: Option<Flaw>,
    /// A cell whose point or comma has two readings.
    pub ambiguous: Option<Flaw>,
}

/// A cell that unfits its column for some use.
#[derive(Clone)]
pub(super) struct Flaw {
    pub row: usize,
    /// Stands in for `row` once the rows have moved.
    pub place: Option<String>,
    pub cause: String,
}

impl Column {
    pub fn from_numbers(values: Vec<f64>) -> Self {
        let style = Style::default();
        Self {
            cells: Cells::Numbers { values, style },
            rounded: None,
            ambiguous: None,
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
                // Labels that a filter has left unused have no say.
                let truths: Vec<_> = labels.iter().map(|label| cell::truth(label)).collect();
                let is_truth = |&code: &u32| truths.get(code as usize).is_none_or(Option::is_some);
                let by_label: Vec<f64> = if codes.iter().all(is_truth) {
                    truths
                        .iter()
                        .map(|truth| truth.map_or(f64::NAN, f64::from))
                        .collect()
                } else {
                    labels.iter().map(|label| value_of(label)).collect()
                };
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

    /// Whether two rows hold the same, or are both missing.
    pub fn same(&self, a: usize, b: usize) -> bool {
        match &self.cells {
            Cells::Numbers { values, .. } => {
                values[a] == values[b] || values[a].is_nan() && values[b].is_nan()
            }
            Cells::Text { codes, .. } => codes[a] == codes[b],
        }
    }

    /// A flaw in the cell of this row, of which `complaint` is said.
    pub fn flaw(&self, row: usize, complaint: &str) -> Flaw {
        Flaw {
            row,
            place: None,
            cause: format!("{} {complaint}", self.show(row)),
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

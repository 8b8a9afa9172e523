//! Decides whether the points and commas in a file's numbers are decimal marks.

use crate::data::cell::Number;

/// The use that one column makes of one mark.
#[derive(Clone, Copy, Default)]
struct Usage {
    first_row: Option<usize>,
    /// Some cell, such as `0,5`, rules out a thousands separator.
    surely_decimal: bool,
}

/// The points and commas in one column's numbers.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    point: Usage,
    comma: Usage,
}

impl Marks {
    #[inline]
    pub fn note(&mut self, number: Number, row: usize) {
        let usage = match number.mark {
            None => return,
            Some(b',') => &mut self.comma,
            Some(_) => &mut self.point,
        };
        usage.first_row.get_or_insert(row);
        usage.surely_decimal |= !number.maybe_thousands;
    }

    /// Whether the column has already used the other mark.
    #[inline]
    pub fn conflicts_with(&self, number: Number) -> bool {
        match number.mark {
            None => false,
            Some(b',') => self.point.first_row.is_some(),
            Some(_) => self.comma.first_row.is_some(),
        }
    }

    /// A row that has two readings, and why.
    pub fn ambiguity(&self, file_has_decimal_commas: bool) -> Option<(usize, &'static str)> {
        match (self.point.first_row, self.comma.first_row) {
            (Some(point), Some(comma)) => Some((
                point.max(comma),
                "the column has both points and commas in its numbers",
            )),
            (Some(row), None) if file_has_decimal_commas && !self.point.surely_decimal => {
                Some((row, "in a file like this one the point may mark thousands"))
            }
            (None, Some(row)) if !file_has_decimal_commas && !self.comma.surely_decimal => {
                Some((row, "the comma may mark decimals or thousands"))
            }
            _ => None,
        }
    }
}

/// Whether a file's convention is the decimal comma, which settles cells such as `1,250`.
pub(super) fn has_decimal_commas(columns: &[Marks], delimiter: u8) -> bool {
    let suggested = match delimiter {
        b',' => false,
        b';' => true,
        _ => columns.iter().any(|marks| marks.comma.surely_decimal),
    };
    suggested && !columns.iter().any(|marks| marks.point.surely_decimal)
}

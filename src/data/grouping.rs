//! Puts rows in the natural order of their ids, so that nothing depends on the order they came in.

use std::cmp::Ordering;

use super::Table;
use super::column::{Cells, MISSING, value_of};
use crate::Result;

/// For each row, a key that sorts as its id does, or [`MISSING`].
pub(super) fn sort_keys(table: &Table, name: &str) -> Result<Vec<u32>> {
    let column = table.column(name)?;
    table.refuse_flaw(&column.rounded, name)?;
    Ok(match &column.cells {
        Cells::Numbers { values, .. } => number_keys(values),
        Cells::Text { codes, labels, .. } => {
            let ranks = natural_ranks(labels);
            codes
                .iter()
                .map(|&code| *ranks.get(code as usize).unwrap_or(&MISSING))
                .collect()
        }
    })
}

/// Sorts rows by `key`, and by position among equals. Rows already in order cost one pass.
pub(super) fn sort_rows<K: Ord>(rows: &mut [u32], key: impl Fn(usize) -> K) {
    rows.sort_unstable_by_key(|&row| (key(row as usize), row));
}

/// Splits sorted rows into runs with the same `key`.
pub(super) fn groups<K: Eq>(
    rows: &[u32],
    key: impl Fn(usize) -> K + Clone,
) -> impl Iterator<Item = &[u32]> + Clone {
    rows.chunk_by(move |&a, &b| key(a as usize) == key(b as usize))
}

fn number_keys(values: &[f64]) -> Vec<u32> {
    let is_own_key = |value: f64| f64::from(value as u32) == value && value as u32 != MISSING;
    let present = || values.iter().copied().filter(|value| !value.is_nan());
    if present().all(is_own_key) {
        return values
            .iter()
            .map(|&v| if v.is_nan() { MISSING } else { v as u32 })
            .collect();
    }
    let mut distinct: Vec<f64> = present().collect();
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup();
    let rank = |value: f64| distinct.partition_point(|&other| other < value) as u32;
    values
        .iter()
        .map(|&v| if v.is_nan() { MISSING } else { rank(v) })
        .collect()
}

/// Numbers come first, by value, so that they sort alike as numbers and as text.
fn natural_ranks(labels: &[Box<str>]) -> Vec<u32> {
    // Text comes last as infinity, and adding zero turns -0 into 0.
    let values: Vec<f64> = labels
        .iter()
        .map(|l| value_of(l).min(f64::INFINITY) + 0.0)
        .collect();
    let mut order: Vec<usize> = (0..labels.len()).collect();
    order.sort_unstable_by(|&a, &b| {
        values[a]
            .total_cmp(&values[b])
            .then_with(|| compare_text(&labels[a], &labels[b]))
    });
    let mut ranks = vec![0; labels.len()];
    for (rank, label) in order.into_iter().enumerate() {
        ranks[label] = rank as u32;
    }
    ranks
}

/// Compares runs of digits by size and the rest by character. Only equal texts tie.
fn compare_text(a: &str, b: &str) -> Ordering {
    runs(a).cmp(runs(b)).then_with(|| a.cmp(b))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Run<'a> {
    /// Without leading zeros, so that the longer is the larger.
    Digits {
        length: usize,
        digits: &'a [u8],
    },
    Other(&'a [u8]),
}

fn runs(text: &str) -> impl Iterator<Item = Run<'_>> {
    text.as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
        .map(|run| {
            if run[0].is_ascii_digit() {
                let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
                Run::Digits {
                    length: digits.len(),
                    digits,
                }
            } else {
                Run::Other(run)
            }
        })
}

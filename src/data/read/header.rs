//! Finds the header among a file's first records.

use std::cmp::Reverse;
use std::collections::HashSet;

use csv::ByteRecord;

use super::trim;
use crate::data::cell::{self, Number};

pub(super) struct Header {
    /// Its position among the records that are not blank.
    pub position: usize,
    /// A name for each cell of a row: empty for an unnamed one, such as an index.
    pub names: Vec<String>,
    /// The most cells a row may have, counting blank ones after the last name.
    pub widest_row: usize,
}

impl Header {
    /// The first record about as wide as the data; `None` if that one holds data itself.
    ///
    /// The sniffer's count of title rows will not do: it takes a title padded with delimiters
    /// for the header, and a header without a name for R's row names for a title.
    pub fn find(records: &[ByteRecord]) -> Option<Self> {
        let width = commonest(records.iter().map(extent))?;
        let position = (0..records.len()).find(|&at| {
            let (record, below) = (&records[at], &records[at + 1..]);
            let heads_data = below.first().is_some_and(holds_data);
            extent(record) >= width || (extent(record) + 1 == width && heads_data)
        })?;
        let (record, below) = (&records[position], &records[position + 1..]);
        if record.iter().map(trim).all(is_datum) {
            return None;
        }
        let mut names: Vec<String> = record
            .iter()
            .take(extent(record))
            .map(|name| String::from_utf8_lossy(trim(name)).trim().to_owned())
            .collect();
        if record.len() + 1 == width && starts_with_row_names(below) {
            names.insert(0, String::new());
        }
        let widest_row = commonest(below.iter().map(ByteRecord::len))
            .unwrap_or(0)
            .max(record.len());
        Some(Self {
            position,
            names,
            widest_row,
        })
    }
}

/// The count of cells up to the last that is not blank.
pub(super) fn extent(record: &ByteRecord) -> usize {
    (0..record.len())
        .rfind(|&at| !trim(&record[at]).is_empty())
        .map_or(0, |last| last + 1)
}

fn is_datum(cell: &[u8]) -> bool {
    cell::is_missing(cell) || Number::parse(cell).is_some()
}

fn holds_data(record: &ByteRecord) -> bool {
    record
        .iter()
        .any(|cell| Number::parse(trim(cell)).is_some())
}

/// R's row names are all different.
fn starts_with_row_names(records: &[ByteRecord]) -> bool {
    let mut seen = HashSet::new();
    records.iter().all(|record| seen.insert(record.get(0)))
}

/// The most frequent width; among equals, the first to occur after any one-cell titles.
fn commonest(widths: impl Iterator<Item = usize>) -> Option<usize> {
    let widths: Vec<usize> = widths.collect();
    let count = |width: usize| widths.iter().filter(|&&other| other == width).count();
    widths
        .iter()
        .copied()
        .min_by_key(|&width| (width == 1, Reverse(count(width))))
}

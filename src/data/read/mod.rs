//! Turns a delimited file into columns.

mod builder;
mod dialect;
mod header;
mod marks;

use std::path::{Path, PathBuf};

use csv::ByteRecord;
use rayon::prelude::*;

use super::TextCell;
use super::column::Column;
use super::table::MAX_COLUMNS;
use crate::{Error, Result};
use builder::ColumnBuilder;
use header::Header;

/// The cells that are split at a time: few enough to stay near the CPU.
const BATCH_CELLS: usize = 1 << 15;

/// Where a table's rows stand in their file.
pub(super) struct Source {
    path: PathBuf,
    /// Each row that is not on the line after its predecessor's, with its line.
    jumps: Vec<(usize, usize)>,
}

impl Source {
    pub fn place(&self, row: usize) -> String {
        let passed = self.jumps.partition_point(|&(first, _)| first <= row);
        let (first, line) = self.jumps[..passed].last().unwrap_or(&(0, 1));
        place(&self.path, line + row - first)
    }
}

fn place(path: &Path, line: usize) -> String {
    format!("{}, line {line}", path.display())
}

pub(super) fn text_column(cells: impl IntoIterator<Item = impl TextCell>) -> Column {
    let mut builder = ColumnBuilder::text();
    for cell in cells {
        builder.push(cell.text().trim().as_bytes());
    }
    let ambiguity = builder.marks.ambiguity(false);
    builder.finish(ambiguity)
}

pub(super) fn file(path: &Path) -> Result<(Vec<(String, Column)>, Source)> {
    let refuse = |cause: &str| Error::data(path.display().to_string(), cause);
    let bytes = std::fs::read(path).map_err(|source| Error::Io {
        path: path.into(),
        source,
    })?;
    let text = dialect::decode(&bytes)
        .ok_or_else(|| refuse("this is not text in a known encoding; save it as CSV in UTF-8"))?;
    let delimiter = dialect::delimiter(&text);

    let mut records = Records::new(path, &text, delimiter);
    let mut sample = Vec::new();
    while sample.len() < dialect::SAMPLE_LINES && records.advance()? {
        if records.record.len() > MAX_COLUMNS {
            let cells = records.record.len();
            return Err(records.error(format!(
                "it has {cells} cells, and a table has at most {MAX_COLUMNS} columns"
            )));
        }
        sample.push(records.record.clone());
    }
    if sample.is_empty() {
        return Err(refuse("the file is empty"));
    }
    let header = Header::find(&sample)
        .ok_or_else(|| refuse("found no header: a line above the data must name every column"))?;

    let mut records = Records::new(path, &text, delimiter);
    for _ in 0..=header.position {
        records.advance()?;
    }
    let (builders, source) = read_rows(records, &header, delimiter)?;
    // A cell such as "1,2" among words is no evidence of a decimal comma.
    let numeric = builders.iter().filter(|builder| !builder.has_words);
    let marks: Vec<_> = numeric.map(|builder| builder.marks).collect();
    let decimal_commas = marks::has_decimal_commas(&marks, delimiter);
    let named = header.names.into_iter().filter(|name| !name.is_empty());
    let columns = builders.into_iter().map(|builder| {
        let ambiguity = builder.marks.ambiguity(decimal_commas);
        builder.finish(ambiguity)
    });
    Ok((named.zip(columns).collect(), source))
}

/// Fills a builder for each named column.
fn read_rows(
    mut records: Records,
    header: &Header,
    delimiter: u8,
) -> Result<(Vec<ColumnBuilder>, Source)> {
    let width = header.names.len();
    let named: Vec<usize> = (0..width)
        .filter(|&at| !header.names[at].is_empty())
        .collect();
    let mut builders: Vec<_> = named.iter().map(|_| ColumnBuilder::default()).collect();
    let mut jumps = Vec::new();
    let (mut row, mut expected_line) = (0, 0);
    let batch_rows = BATCH_CELLS.div_ceil(width.max(1));
    let mut split = |batch: &mut Vec<ByteRecord>| {
        for at in 0..batch_rows {
            if !records.advance()? {
                batch.truncate(at);
                break;
            }
            records.check_width(header, delimiter)?;
            if records.line != expected_line {
                jumps.push((row, records.line));
            }
            (row, expected_line) = (row + 1, records.line + 1);
            match batch.get_mut(at) {
                Some(spent) => std::mem::swap(spent, &mut records.record),
                None => batch.push(records.record.clone()),
            }
        }
        Ok(())
    };
    let fill = |(builder, &at): (&mut ColumnBuilder, &usize), batch: &[ByteRecord]| {
        for record in batch {
            builder.push(trim(&record[at]));
        }
    };
    let (mut batch, mut next) = (Vec::new(), Vec::new());
    split(&mut batch)?;
    // The columns fill while the next batch is split. A small file needs no threads.
    while batch.len() == batch_rows {
        let columns = builders.par_iter_mut().zip(&named);
        rayon::join(
            || split(&mut next),
            || columns.for_each(|column| fill(column, &batch)),
        )
        .0?;
        std::mem::swap(&mut batch, &mut next);
    }
    for column in builders.iter_mut().zip(&named) {
        fill(column, &batch);
    }
    Ok((
        builders,
        Source {
            path: records.path.into(),
            jumps,
        },
    ))
}

/// Strips spaces, and the quotes that the parser leaves on a cell that began with a space.
#[inline]
fn trim(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] if cell[0] != b'"' => inner.trim_ascii(),
        trimmed => trimmed,
    }
}

/// The records that are not blank, each with the line it starts on.
struct Records<'a> {
    path: &'a Path,
    text: &'a [u8],
    reader: csv::Reader<&'a [u8]>,
    record: ByteRecord,
    line: usize,
}

impl<'a> Records<'a> {
    fn new(path: &'a Path, text: &'a str, delimiter: u8) -> Self {
        let text = text.as_bytes();
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text);
        Self {
            path,
            text,
            reader,
            record: ByteRecord::new(),
            line: 0,
        }
    }

    /// Moves to the next record, if there is one.
    fn advance(&mut self) -> Result<bool> {
        loop {
            let start = self.reader.position().clone();
            let read = self.reader.read_byte_record(&mut self.record);
            if !read.map_err(|error| self.error(error.to_string()))? {
                return Ok(false);
            }
            let end = self.reader.position().byte() as usize;
            let raw = &self.text[start.byte() as usize..end];
            // The parser's position lies before the empty lines that it skips, and its count of
            // lines stands still where they end in a bare carriage return.
            let skipped = raw.iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
            let skipped_lines = skipped.filter(|&&byte| byte == b'\n').count();
            self.line = (start.line() as usize + skipped_lines).max(self.line + 1);
            if end == self.text.len() && has_open_quote(raw) {
                return Err(self.error("a quote opens here and never closes".into()));
            }
            if header::extent(&self.record) > 0 {
                return Ok(true);
            }
        }
    }

    fn check_width(&self, header: &Header, delimiter: u8) -> Result<()> {
        let (width, cells) = (header.names.len(), self.record.len());
        let too_long = || cells > header.widest_row || header::extent(&self.record) > width;
        if cells < width || (cells > width && too_long()) {
            return Err(self.error(format!(
                "the header has {width} cells but this row has {cells}, when split at {:?}",
                delimiter as char
            )));
        }
        Ok(())
    }

    fn error(&self, cause: String) -> Error {
        Error::data(place(self.path, self.line), cause)
    }
}

/// The parser lets an unclosed quote swallow the rest of the file without complaint.
fn has_open_quote(last_record: &[u8]) -> bool {
    let quotes = last_record.iter().filter(|&&byte| byte == b'"').count();
    quotes % 2 == 1
        && last_record
            .trim_ascii()
            .iter()
            .any(|byte| matches!(byte, b'\r' | b'\n'))
}

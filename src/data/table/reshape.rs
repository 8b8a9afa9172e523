//! Tables made of another's rows, which remember where each cell came from.

use std::sync::{Arc, LazyLock};

use super::{Entry, Origin, Table, check_size};
use crate::Result;
use crate::data::column::{Cells, Column, Flaw};
use crate::data::read;

impl Table {
    /// These rows, copied now so that the others can be freed.
    pub(super) fn copy_rows(&self, rows: Vec<u32>) -> Self {
        let table = self.take(rows, |row, _| self.origin(row).part);
        for entry in &table.columns {
            LazyLock::force(&entry.column);
        }
        table
    }

    /// Each row `times` times over, as so many parts of it.
    pub(in crate::data) fn repeat(&self, times: usize) -> Result<Self> {
        check_size(self.rows.saturating_mul(times), self.columns.len())?;
        let rows = (0..self.rows as u32).flat_map(|row| std::iter::repeat_n(row, times));
        let mut table = self.take(rows.collect(), |_, at| (at % times) as u32);
        for entry in &mut table.columns {
            entry.parts = Arc::default();
        }
        Ok(table)
    }

    /// Adds to a [repeat](Self::repeat) of `wide` a column that reads one of `parts` on each copy
    /// of a row. An empty name gives `filler`.
    pub(in crate::data) fn with_stacked(
        self,
        name: &str,
        wide: &Self,
        parts: &[String],
        filler: f64,
    ) -> Result<Self> {
        let filler = Column::from_numbers(vec![filler; wide.rows]);
        let sources = parts.iter().map(|part| match &**part {
            "" => Ok(&filler),
            _ => wide.column(part),
        });
        let sources = sources.collect::<Result<Vec<_>>>()?;
        let cells = || (0..wide.rows).flat_map(|row| sources.iter().map(move |&s| (s, row)));
        let numbers = cells().map(|(source, row)| source.values()[row]).collect();
        let mut column;
        if sources
            .iter()
            .all(|s| matches!(s.cells, Cells::Numbers { .. }))
        {
            column = Column::from_numbers(numbers);
        } else {
            column = read::text_column(cells().map(|(source, row)| source.text(row)));
            // Each source keeps its own reading, though one has yes and no and another numbers.
            if let Cells::Text { values, .. } = &mut column.cells {
                *values = numbers.into();
            }
        }
        let flaw = |of: fn(&Column) -> &Option<Flaw>| {
            let mut named = sources.iter().zip(parts);
            named.find_map(|(source, part)| wide.located(of(source), part))
        };
        column.rounded = flaw(|source| &source.rounded);
        column.ambiguous = flaw(|source| &source.ambiguous);
        self.with_parts(name, column, parts)
    }

    /// Columns are copied when first used. `part` is given a row and its new position.
    fn take(&self, rows: Vec<u32>, part: impl Fn(usize, usize) -> u32) -> Self {
        let origins = rows.iter().enumerate().map(|(at, &row)| Origin {
            row: self.origin(row as usize).row,
            part: part(row as usize, at),
        });
        let origins = Some(origins.collect());
        let shared = Arc::new((self.clone(), rows));
        let columns = self.columns.iter().map(|entry| {
            let (shared, old) = (shared.clone(), entry.clone());
            let copy = move || {
                let (table, rows) = &*shared;
                Column {
                    cells: old.column.cells.take(rows),
                    rounded: table.located(&old.column.rounded, &old.name),
                    ambiguous: table.located(&old.column.ambiguous, &old.name),
                }
            };
            Entry {
                column: Arc::new(LazyLock::new(Box::new(copy))),
                ..entry.clone()
            }
        });
        Self {
            columns: columns.collect(),
            rows: shared.1.len(),
            source: self.source.clone(),
            origins,
        }
    }

    /// A flaw taints its whole column, so it outlives the row that shows it.
    fn located(&self, flaw: &Option<Flaw>, name: &str) -> Option<Flaw> {
        flaw.as_ref().map(|flaw| Flaw {
            place: Some(self.flaw_place(flaw, name)),
            ..flaw.clone()
        })
    }
}

//! A table's rows grouped by person: what every checked view has in common.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::column::MISSING;
use super::grouping::sort_keys;
use super::sample::{WEIGHT, is_weight};
use super::{Sample, Table, Weighting};
use crate::{Error, Result};

/// The levels of some columns of categories, by the column's name.
pub type Levels = BTreeMap<String, Vec<String>>;

/// The rows in use, person after person.
#[derive(Clone)]
pub(crate) struct People {
    pub(super) ids: Ids,
    pub(super) rows: Vec<u32>,
    /// Where each person starts in `rows`, and where the last ends.
    starts: Vec<u32>,
    sample: Sample,
    /// Those that a fit knows, where these are other data.
    pub known: Levels,
}

/// The columns that weight and cluster people.
#[derive(Clone, Debug, Default)]
pub(super) struct SampleColumns {
    pub weight: Option<String>,
    pub frequency: Option<String>,
    pub cluster: Option<String>,
}

/// The methods of a format whose field `sample` holds its [`SampleColumns`].
macro_rules! sample_setters {
    () => {
        /// The column of sampling weights, constant within a person.
        pub fn weight(mut self, column: impl Into<String>) -> Self {
            self.sample.weight = Some(column.into());
            self
        }

        /// The column of how many times each person counts, in place of [`weight`](Self::weight).
        pub fn frequency(mut self, column: impl Into<String>) -> Self {
            self.sample.frequency = Some(column.into());
            self
        }

        /// The column of cluster ids for standard errors, constant within a person.
        pub fn cluster(mut self, column: impl Into<String>) -> Self {
            self.sample.cluster = Some(column.into());
            self
        }
    };
}
pub(super) use sample_setters;

/// A column's distinct values on the rows in use.
#[derive(Clone, Debug)]
pub(crate) struct Categories {
    /// In natural order.
    pub names: Vec<String>,
    /// By table row, the position in `names`. It means nothing on a row that is not in use.
    pub codes: Vec<u32>,
}

impl People {
    pub(super) fn new(
        ids: Ids,
        rows: Vec<u32>,
        starts: Vec<u32>,
        columns: &SampleColumns,
    ) -> Result<Self> {
        let mut people = Self {
            ids,
            rows,
            starts,
            sample: Sample::new(),
            known: Levels::new(),
        };
        people.sample = people.read_sample(columns)?;
        Ok(people)
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// A person's table rows, in sorted order. There is at least one.
    pub fn rows_of(&self, person: usize) -> &[u32] {
        &self.rows[self.starts[person] as usize..self.starts[person + 1] as usize]
    }

    pub fn table(&self) -> &Table {
        &self.ids.table
    }

    pub fn sample(&self) -> &Sample {
        &self.sample
    }

    /// Whether a column names the people.
    pub fn has_ids(&self) -> bool {
        self.ids.person.is_some()
    }

    /// The person's id, or the situation's where each is its own person.
    pub fn id(&self, person: usize) -> String {
        let column = self.ids.person.as_ref().or(self.ids.situation.as_ref());
        column.map_or_else(String::new, |name| {
            self.ids.id(self.rows_of(person)[0] as usize, name)
        })
    }

    /// Such as "person p9", or "situation 12" where each situation is its own person.
    pub fn label(&self, person: usize) -> String {
        let row = self.rows_of(person)[0] as usize;
        match &self.ids.person {
            Some(name) => format!("person {}", self.ids.id(row, name)),
            None => self.ids.owner(row),
        }
    }

    /// A whole column, indexed by table row, that is finite on every row in use.
    pub fn attribute(&self, name: &str) -> Result<&[f64]> {
        let values = self.table().numeric_column(name)?.values();
        self.require(name, "a finite number", |row| values[row].is_finite())?;
        Ok(values)
    }

    /// Each person's value of a column that does not vary within people.
    pub fn trait_values(&self, name: &str) -> Result<Vec<f64>> {
        let values = self.table().numeric_column(name)?.values();
        self.per_person(name, values, f64::is_finite, "a finite number")
    }

    pub fn categories(&self, name: &str) -> Result<Categories> {
        let mut codes = sort_keys(self.table(), name)?;
        self.require(name, "a category", |row| codes[row] != MISSING)?;
        let mut examples = BTreeMap::new();
        for &row in &self.rows {
            examples.entry(codes[row as usize]).or_insert(row as usize);
        }
        let keys: Vec<u32> = examples.keys().copied().collect();
        let found: Vec<String> = examples
            .values()
            .map(|&row| self.ids.id(row, name))
            .collect();
        let mut positions: Vec<u32> = (0..=found.len() as u32).collect();
        let known = self.known.get(name);
        for (at, &row) in examples.values().enumerate() {
            let Some(known) = known else { break };
            let position = known.iter().position(|level| *level == found[at]);
            let expected = || format!("a level that the fit has seen ({})", listed(known));
            positions[at] =
                position.ok_or_else(|| self.ids.bad_cell(row, name, &expected()))? as u32;
        }
        for code in &mut codes {
            *code = positions[keys.partition_point(|key| key < code)];
        }
        Ok(Categories {
            names: known.cloned().unwrap_or(found),
            codes,
        })
    }

    /// The same rows, with their categories held to these levels.
    pub fn knowing(&self, levels: &Levels) -> Arc<Self> {
        Arc::new(Self {
            known: levels.clone(),
            ..self.clone()
        })
    }

    /// Refuses the earliest row in use that is not valid, as lacking what is `expected` in a column.
    pub fn require(
        &self,
        name: &str,
        expected: &str,
        is_valid: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let rows = self.rows.iter().map(|&row| row as usize);
        match rows.filter(|&row| !is_valid(row)).min() {
            None => Ok(()),
            Some(row) => Err(self.ids.bad_cell(row, name, expected)),
        }
    }

    fn read_sample(&self, columns: &SampleColumns) -> Result<Sample> {
        if columns.weight.is_some() && columns.frequency.is_some() {
            let cause = "use .weight or .frequency, not both";
            return Err(Error::invalid("the weights", cause));
        }
        let mut sample = Sample::new();
        let kinds = [
            (Weighting::Sampling, &columns.weight),
            (Weighting::Frequency, &columns.frequency),
        ];
        for (weighting, name) in kinds {
            let Some(name) = name else { continue };
            let values = self.table().numeric_column(name)?.values();
            let weights = self.per_person(name, values, is_weight, WEIGHT)?;
            sample = sample.with_weights(weighting, weights.into(), &format!("column {name:?}"))?;
        }
        if let Some(name) = &columns.cluster {
            let keys = sort_keys(self.table(), name)?;
            let clusters = self.per_person(name, &keys, |key| key != MISSING, "an id")?;
            sample = sample.with_clusters(clusters);
        }
        Ok(sample)
    }

    /// The one value that each person has on all their rows.
    fn per_person<T: Copy + PartialEq>(
        &self,
        name: &str,
        values: &[T],
        is_valid: impl Fn(T) -> bool,
        expected: &str,
    ) -> Result<Vec<T>> {
        let column = self.table().column(name)?;
        let value_of = |person| {
            let first = self.rows_of(person)[0] as usize;
            for row in self.rows_of(person).iter().map(|&row| row as usize) {
                if !is_valid(values[row]) {
                    return Err(self.ids.bad_cell(row, name, expected));
                }
                if values[row] != values[first] {
                    let (value, label) = (column.show(first), self.label(person));
                    let expected = format!("{value} on every row of {label}");
                    return Err(self.ids.bad_cell(row, name, &expected));
                }
            }
            Ok(values[first])
        };
        (0..self.count()).map(value_of).collect()
    }
}

impl fmt::Debug for People {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} people", self.count())
    }
}

impl Categories {
    /// The code of a category, which errors call a `kind`.
    pub fn code(&self, name: &str, kind: &str) -> Result<usize> {
        let found = self.names.iter().position(|other| other == name);
        found.ok_or_else(|| {
            let cause = format!("it is not in the data, which have {}", listed(&self.names));
            Error::invalid(format!("{kind} `{name}`"), cause)
        })
    }
}

/// A table and the columns that say whom a row belongs to.
#[derive(Clone)]
pub(super) struct Ids {
    pub table: Table,
    pub person: Option<String>,
    pub situation: Option<String>,
}

impl Ids {
    pub fn id(&self, row: usize, name: &str) -> String {
        let column = self.table.column(name).ok();
        let text = column.and_then(|column| column.text(row));
        text.map_or_else(|| "missing".into(), String::from)
    }

    /// Such as "person 3, situation 12".
    fn owner(&self, row: usize) -> String {
        let roles = [("person", &self.person), ("situation", &self.situation)];
        let named = roles
            .into_iter()
            .filter_map(|(role, name)| Some(format!("{role} {}", self.id(row, name.as_ref()?))));
        named.collect::<Vec<_>>().join(", ")
    }

    pub fn bad_row(&self, row: usize, cause: String) -> Error {
        let place = format!("{} ({})", self.table.row_place(row), self.owner(row));
        Error::data(place, cause)
    }

    pub fn bad_cell(&self, row: usize, name: &str, expected: &str) -> Error {
        let found = match self.table.column(name) {
            Ok(column) => column.show(row),
            Err(error) => return error,
        };
        let place = format!("{} ({})", self.table.cell_place(row, name), self.owner(row));
        Error::data(place, format!("expected {expected}, found {found}"))
    }
}

fn listed(names: &[String]) -> String {
    names[..names.len().min(30)].join(", ")
}

//! People, each with one or more observations of an outcome.

use std::sync::Arc;

use super::column::MISSING;
use super::grouping::{groups, sort_keys, sort_rows};
use super::people::{Ids, SampleColumns, sample_setters};
use super::table::owned;
use super::{Levels, People, Table};
use crate::{Error, Result};

/// Beyond this, successes and failures cannot be counted exactly.
const MAX_TRIALS: f64 = (1u64 << 53) as f64;

/// A table checked and grouped as a panel, balanced or not. Clones share the data.
///
/// People are in the natural order of their ids, whatever the order of the rows.
///
/// ```
/// use simlik::data::{Panel, Table};
///
/// let table = Table::new()
///     .with_text("id", ["ann", "bob", "ann"])?
///     .with_numbers("visits", [3.0, 0.0, 1.0])?;
/// let panel = Panel::new(&table).person("id").outcome("visits").build()?;
/// assert_eq!((panel.people(), panel.observations()), (2, 3));
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Panel {
    pub(crate) people: Arc<People>,
    /// The columns of the outcome, of trials, and of the exposure's logarithm.
    pub(crate) outcome: Option<String>,
    pub(crate) trials: Option<String>,
    pub(crate) log_exposure: Option<String>,
    /// An ordered outcome's categories, where they are named.
    pub(crate) levels: Option<Vec<String>>,
}

/// Names the columns of a table with one row per observation. Made by [`Panel::new`].
#[derive(Clone, Debug, Default)]
#[must_use = "call `build` to get the panel"]
pub struct PanelFormat {
    table: Table,
    person: Option<String>,
    outcome: Option<String>,
    levels: Option<Vec<String>>,
    trials: Option<String>,
    exposure: Option<String>,
    sample: SampleColumns,
}

impl Panel {
    /// Starts to read a table that has one row for each observation.
    #[expect(
        clippy::new_ret_no_self,
        reason = "its columns must be named before it exists"
    )]
    pub fn new(table: &Table) -> PanelFormat {
        PanelFormat {
            table: table.clone(),
            ..PanelFormat::default()
        }
    }

    /// The number of people.
    pub fn people(&self) -> usize {
        self.people.count()
    }

    /// These data with the levels that a [fit](crate::sml::Description::levels) knows, so that a
    /// model can be built on them even if they lack its base level.
    #[must_use]
    pub fn with_levels(&self, levels: &Levels) -> Self {
        Self {
            people: self.people.knowing(levels),
            ..self.clone()
        }
    }

    /// The number of rows.
    pub fn observations(&self) -> usize {
        self.people.rows.len()
    }
}

impl PanelFormat {
    /// The column of people's ids, which is required.
    pub fn person(mut self, column: impl Into<String>) -> Self {
        self.person = Some(column.into());
        self
    }

    /// The column to explain. Without it the table is a design, to simulate or predict.
    pub fn outcome(mut self, column: impl Into<String>) -> Self {
        self.outcome = Some(column.into());
        self
    }

    /// Names an ordered outcome's categories, from the lowest. Numbers need none, as they have an order.
    pub fn levels(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.levels = Some(owned(names));
        self
    }

    /// The column of trials, where the outcome counts successes.
    pub fn trials(mut self, column: impl Into<String>) -> Self {
        self.trials = Some(column.into());
        self
    }

    /// The column of exposures, such as time at risk, to which a count's mean is proportional.
    pub fn exposure(mut self, column: impl Into<String>) -> Self {
        self.exposure = Some(column.into());
        self
    }

    sample_setters!();

    /// Checks and groups the rows. The model checks the outcome against its family.
    ///
    /// # Errors
    /// If a column is absent, the table is empty, an id is missing, or an exposure, a number of
    /// trials, a weight or a cluster is invalid. The message names the line and the person.
    pub fn build(&self) -> Result<Panel> {
        let unnamed = || Error::invalid("panel", "name the person column with .person(..)");
        let person = self.person.as_ref().ok_or_else(unnamed)?;
        if self.table.rows() == 0 {
            return Err(Error::data("table", "there are no rows"));
        }
        let mut table = self.table.clone();
        if let Some(outcome) = &self.outcome {
            table.column(outcome)?;
        }
        let log_exposure = self
            .exposure
            .as_ref()
            .map(|name| table.unused_name(&format!("ln({name})")));
        if let Some((name, derived)) = self.exposure.as_ref().zip(log_exposure.as_ref()) {
            let values = self.table.numeric_column(name)?.values();
            table = table.with_numbers(derived, values.iter().map(|exposure| exposure.ln()))?;
        }
        let keys = sort_keys(&table, person)?;
        let ids = Ids {
            table,
            person: Some(person.clone()),
            situation: None,
        };
        if let Some(row) = keys.iter().position(|&key| key == MISSING) {
            return Err(ids.bad_cell(row, person, "an id"));
        }
        // A spreadsheet's row of sums would pass for one more person.
        let last = keys.len() - 1;
        if ids.id(last, person).eq_ignore_ascii_case("total") && !keys[..last].contains(&keys[last])
        {
            let cause = "this looks like a row of totals; drop it, or rename the person";
            return Err(ids.bad_row(last, cause.into()));
        }
        let mut rows: Vec<u32> = (0..keys.len() as u32).collect();
        sort_rows(&mut rows, |row| keys[row]);
        let mut starts = vec![0];
        for group in groups(&rows, |row| keys[row]) {
            starts.push(starts[starts.len() - 1] + group.len() as u32);
        }
        let people = People::new(ids, rows, starts, &self.sample)?;
        if let Some(name) = &self.exposure {
            let values = people.attribute(name)?;
            people.require(name, "an exposure above zero", |row| values[row] > 0.0)?;
        }
        if let Some(name) = &self.trials {
            let values = people.attribute(name)?;
            people.require(name, "a whole number of trials, at most 2⁵³", |row| {
                (0.0..=MAX_TRIALS).contains(&values[row]) && values[row].fract() == 0.0
            })?;
        }
        Ok(Panel {
            people: Arc::new(people),
            outcome: self.outcome.clone(),
            trials: self.trials.clone(),
            log_exposure,
            levels: self.levels.clone(),
        })
    }
}

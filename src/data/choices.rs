//! People, their choice situations, and the alternatives in each.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{Answer, Categories, Levels, LongFormat, People, Pick, Table, WideFormat};
use crate::Result;

/// A table checked and sorted as discrete choices. Clones share the data.
///
/// People, situations and alternatives are in the natural order of their ids (2 before 10, `p9`
/// before `p10`), whatever the order of the rows.
///
/// ```
/// use simlik::data::{Choices, Table};
///
/// let table = Table::new()
///     .with_text("id", ["ann", "ann", "ann", "ann"])?
///     .with_numbers("trip", [1.0, 1.0, 2.0, 2.0])?
///     .with_text("mode", ["bus", "car", "bus", "car"])?
///     .with_numbers("chosen", [1.0, 0.0, 0.0, 1.0])?;
/// let choices = Choices::long(&table)
///     .person("id")
///     .situation("trip")
///     .alternative("mode")
///     .choice("chosen")
///     .build()?;
/// assert_eq!((choices.people(), choices.situations()), (1, 2));
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone)]
pub struct Choices {
    pub(crate) people: Arc<People>,
    pub(super) layout: Arc<Layout>,
}

/// Where each situation and person starts, and the answers.
pub(super) struct Layout {
    /// The column of alternatives.
    pub alternative: String,
    /// Where each situation starts in the people's rows, and where the last ends.
    pub situation_starts: Vec<u32>,
    /// Each person's first situation, and the count of situations.
    pub person_starts: Vec<u32>,
    pub answer: Answer,
    /// The positions picked, situation after situation, and where each situation's start.
    pub picks: Vec<u32>,
    pub pick_starts: Vec<u32>,
}

impl Choices {
    /// Starts to read a table that has one row for each alternative of each situation.
    pub fn long(table: &Table) -> LongFormat {
        LongFormat::new(table.clone())
    }

    /// Starts to read a table that has one row for each situation.
    pub fn wide(table: &Table) -> WideFormat {
        WideFormat::new(table.clone())
    }

    /// The table with one row per alternative, whose order predictions follow. For wide data it
    /// is the reshaped one.
    pub fn table(&self) -> &Table {
        self.people.table()
    }

    /// The number of people.
    pub fn people(&self) -> usize {
        self.people.count()
    }

    /// The number of choice situations, over all people.
    pub fn situations(&self) -> usize {
        self.layout.situation_starts.len() - 1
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

    pub(crate) fn situations_of(&self, person: usize) -> Range<usize> {
        let starts = &self.layout.person_starts;
        starts[person] as usize..starts[person + 1] as usize
    }

    /// The table rows of the available alternatives, in sorted order. There is at least one.
    pub(crate) fn rows_of(&self, situation: usize) -> &[u32] {
        let starts = &self.layout.situation_starts;
        &self.people.rows[starts[situation] as usize..starts[situation + 1] as usize]
    }

    pub(crate) fn answer(&self) -> Answer {
        self.layout.answer
    }

    /// The chosen, or best, position within [`Self::rows_of`]; `None` in a design without choices.
    pub(crate) fn chosen(&self, situation: usize) -> Option<usize> {
        self.picked(situation).first().map(|&at| at as usize)
    }

    /// Visits a person's picks: one for a choice, and more for a ranking or a best and a worst.
    pub(crate) fn for_each_pick(&self, person: usize, mut visit: impl FnMut(Pick)) {
        let mut rows = Vec::new();
        for situation in self.situations_of(person) {
            let offered = self.rows_of(situation);
            offered.clone_into(&mut rows);
            for (stage, &position) in self.picked(situation).iter().enumerate() {
                let rows = &mut rows[stage..];
                let earlier = rows
                    .iter()
                    .take_while(|&&row| row != offered[position as usize])
                    .count();
                rows[..=earlier].rotate_right(1);
                let is_worst = stage > 0 && self.answer() == Answer::BestWorst;
                let sign = if is_worst { -1.0 } else { 1.0 };
                visit(Pick { rows, sign });
            }
        }
    }

    fn picked(&self, situation: usize) -> &[u32] {
        let starts = &self.layout.pick_starts;
        &self.layout.picks[starts[situation] as usize..starts[situation + 1] as usize]
    }

    pub(crate) fn alternative_column(&self) -> &str {
        &self.layout.alternative
    }

    pub(crate) fn alternatives(&self) -> Result<Categories> {
        self.people.categories(self.alternative_column())
    }
}

impl fmt::Debug for Choices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Choices")
            .field("people", &self.people())
            .field("situations", &self.situations())
            .finish_non_exhaustive()
    }
}

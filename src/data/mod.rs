//! Tables, and checked views of them.
//!
//! A [`Table`] holds named columns, from a file or from memory. [`Choices`] reads one as
//! discrete choices, [`Panel`] as repeated outcomes, and a [`Sample`] says how observations are
//! weighted and clustered.

mod answers;
mod cell;
mod choices;
mod column;
mod convert;
mod grouping;
mod labels;
mod long;
mod panel;
mod people;
mod read;
mod sample;
mod table;
#[cfg(test)]
mod tests;
mod wide;

pub(crate) use answers::{Answer, Pick};
pub use choices::Choices;
pub use convert::{NumberCell, TextCell};
pub use long::LongFormat;
pub use panel::{Panel, PanelFormat};
pub use people::Levels;
pub(crate) use people::{Categories, People};
pub use sample::Sample;
pub(crate) use sample::Weighting;
pub use table::Table;
pub(crate) use table::owned;
pub use wide::WideFormat;

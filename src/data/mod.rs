//! Tables, and checked views of them.
//!
//! A [`Table`] holds named columns, from a file or from memory. [`Choices`] reads one as
//! discrete choices, and a [`Sample`] says how observations are weighted and clustered.

mod cell;
mod choices;
mod column;
mod grouping;
mod long;
mod read;
mod sample;
mod table;
#[cfg(test)]
mod tests;

pub use choices::Choices;
pub use long::LongFormat;
pub use sample::{Sample, Weighting};
pub use table::Table;

//! What the asymptotic theory says before a model is fitted: how many draws, and how close.

mod first_order;
mod identification;
mod schedule;

pub use first_order::FirstOrder;
pub(super) use first_order::draw_factor;
pub use identification::{Identification, Radius};
pub use schedule::{BiasLimit, Schedule};

use crate::{Error, Result};

fn positive(what: &str, value: f64) -> Result<f64> {
    match value > 0.0 && value.is_finite() {
        true => Ok(value),
        false => Err(Error::invalid(
            what,
            format!("{value} is not a positive number"),
        )),
    }
}

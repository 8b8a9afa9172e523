//! Fits as tables for a paper and, with the feature `plots`, as SVG plots.
//!
//! Everything here returns text, and writes no file.

mod comparison;
mod export;
#[cfg(feature = "plots")]
mod plot;

pub use comparison::Comparison;
#[cfg(feature = "plots")]
pub use plot::{coefficient_plot, density_plot, error_plot};

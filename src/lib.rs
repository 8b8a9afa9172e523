//! Monte Carlo integration and simulated maximum likelihood.

pub mod data;
mod error;
pub mod mc;
pub mod models;
mod simd;
pub mod sml;

pub use error::{Error, Result};
/// The matrix library whose types appear in this crate's signatures.
pub use nalgebra;

//! Monte Carlo integration and simulated maximum likelihood.

pub mod data;
mod error;
pub mod mc;
mod simd;

pub use error::{Error, Result};

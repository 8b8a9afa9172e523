//! Monte Carlo integration.

mod draws;
mod sampler;

pub use draws::{DEFAULT_SEED, Draws};
pub(crate) use sampler::{Sampler, Stream, to_normal};

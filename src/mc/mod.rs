//! Monte Carlo integration.
//!
//! [`Draws`] says how points are placed, [`Integrator`] averages a function over them, and an
//! [`Estimate`] is the average with its simulation error.

mod draws;
mod estimate;
mod integrator;
mod moments;
mod proposal;
mod sampler;
mod student;

pub use draws::{DEFAULT_SEED, Draws};
pub use estimate::{Estimate, LogEstimate};
pub use integrator::Integrator;
pub(crate) use proposal::{Proposal, WeightedPoints};
pub(crate) use sampler::{Sampler, Stream, to_normal};
pub(crate) use student::{t_quantile, two_sided_p};

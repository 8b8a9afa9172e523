//! Monte Carlo integration.
//!
//! [`Draws`] says how points are placed, [`Integrator`] averages a function over them, and an
//! [`Estimate`] is the average with its simulation error.

mod covariance;
mod draws;
mod eigen;
mod estimate;
mod estimates;
mod integrator;
mod moments;
mod normal_box;
mod pool;
mod proposal;
mod sampler;
mod student;

pub(crate) use draws::Design;
pub use draws::{DEFAULT_SEED, Draws};
pub(crate) use eigen::eigen;
pub(crate) use estimate::check_level;
pub use estimate::{Estimate, Transformed};
pub use estimates::Estimates;
pub use integrator::{Doubt, Integrator, Points};
pub use normal_box::{BoxGradient, BoxPartials, NormalBox};
pub(crate) use pool::Pool;
pub(crate) use proposal::{MAX_ADAPTED_DIMENSION, Proposal, WeightedPoints};
pub(crate) use sampler::{Sampler, Stream, to_normal};
pub(crate) use student::{t_quantile, two_sided_p};

//! Simulated maximum likelihood, for any [`Model`].
//!
//! An [`Estimator`] maximises the model's [`Criterion`] and returns a [`Fit`].

mod accuracy;
mod adapted;
mod average;
mod block;
mod check;
mod covariance;
mod criterion;
mod diagnosis;
mod differences;
mod estimator;
mod exact;
mod fit;
mod integrated;
mod model;
mod multistart;
mod newton;
mod noise;
mod observer;
mod parameter;
pub mod plan;
mod quadratic;
mod report;
mod search;
mod shared;
mod signs;
mod spec;
mod stop;
mod summary;
mod survey;

pub(crate) use average::clear_weightless;
pub(crate) use block::TILE;
pub use block::{Block, BlockRows};
pub use check::{DerivativeCheck, Mismatch, check_derivatives};
pub use covariance::Covariance;
pub use criterion::{Criterion, Evaluation};
pub use estimator::Estimator;
pub use fit::Fit;
pub use model::{Derived, Description, Latent, Model};
pub use multistart::{Optima, Optimum};
pub use observer::{Progress, Stage};
pub use parameter::{Parameter, Status};
pub use report::{Contribution, ENOUGH, ErrorReport, Verdict};
pub(crate) use spec::position;
pub use spec::{MAX_PARAMETERS, ParameterSpec};
pub use stop::Stop;

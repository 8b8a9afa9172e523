//! Simulated maximum likelihood, for any [`Model`].
//!
//! An [`Estimator`] maximises the model's [`Criterion`] and returns a [`Fit`].

mod adapted;
mod check;
mod estimator;
mod model;
mod pass;
pub mod plan;
mod result;
mod search;
mod spec;

pub use check::{DerivativeCheck, Mismatch, check_derivatives};
pub use estimator::Estimator;
pub use model::{Derived, Description, Latent, Model};
pub(crate) use pass::average::clear_weightless;
pub use pass::block::{Block, BlockRows};
pub(crate) use pass::block::{Scratch, TILE};
pub use pass::criterion::Criterion;
pub use pass::evaluation::Evaluation;
pub(crate) use pass::expectation::Integrand;
pub(crate) use pass::reduction::Reduced;
pub use result::covariance::Covariance;
pub use result::fit::Fit;
pub use result::held_out::HeldOut;
pub use result::krinsky_robb::{KrinskyRobb, Quantile};
pub use result::likelihood_ratio::LikelihoodRatio;
pub use result::parameter::{Parameter, Status};
#[cfg(feature = "plots")]
pub(crate) use result::report::ENOUGH;
pub use result::report::{Contribution, ErrorReport, Verdict};
pub(crate) use result::summary::{number, printable};
pub use result::wald::Wald;
pub use search::multistart::{Optima, Optimum};
pub use search::observer::{Progress, Stage};
pub use search::stop::Stop;
pub use spec::ParameterSpec;
pub(crate) use spec::{MAX_PARAMETERS, position};

//! Ready-made models: a distribution of [`Coefficients`] mixed over one person's likelihood.

mod coefficients;
mod kernel;
mod logit;
mod mixed;
mod mixed_logit;
mod mixing;
mod start;

pub use coefficients::Coefficients;
pub use mixed_logit::MixedLogit;

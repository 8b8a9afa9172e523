//! Models: a distribution of [`Coefficients`] mixed over one person's likelihood, ours or yours.

mod coefficients;
mod custom;
mod kernel;
mod logit;
mod mixed;
mod mixed_logit;
mod mixing;
mod simulator;
mod start;
mod tape;

pub use coefficients::Coefficients;
pub use custom::Custom;
pub use mixed_logit::MixedLogit;
pub use simulator::Simulator;
pub use tape::{Condition, Real};

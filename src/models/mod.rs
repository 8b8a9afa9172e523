//! Models: a distribution of [`Coefficients`] mixed over one person's likelihood, ours or yours.

mod choice;
mod cholesky;
mod classes;
mod coefficients;
mod custom;
mod declaration;
mod design;
mod distribution;
mod fitted;
mod indices;
mod kernel;
mod logit;
mod mixed;
mod mixing;
mod panel;
mod probit;
mod reduced;
mod simulator;
mod start;
mod tape;

pub use coefficients::Coefficients;
pub use custom::Custom;
pub use fitted::{Density, Fitted, Posterior, Prediction};
pub use logit::{LogitBuilder, MixedLogit};
pub use panel::{Family, RandomEffects};
pub use probit::Probit;
pub use simulator::Simulator;
pub use tape::{Condition, Real};

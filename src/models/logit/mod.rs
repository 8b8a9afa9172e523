//! The mixed logit as users meet it.

mod builder;
mod linear;
mod predict;
mod probabilities;
mod scaled;
mod simulate;

mod utility;

use std::sync::Arc;

pub use self::builder::LogitBuilder;
pub(super) use self::linear::Linear;
use self::utility::Utility;
use super::Coefficients;
use super::classes::Classes;
use super::kernel::{Kernel, Population};
use super::mixed::model_by_mixing;
use super::mixing::Mixing;
use crate::Result;
use crate::data::Choices;
use crate::sml::{Derived, Model};

/// A logit whose coefficients vary across people, and stay the same over a person's choices.
///
/// Alternative j has the utility x′ⱼβ plus a Gumbel error. With no random coefficient it is the
/// plain multinomial logit, and nothing is simulated. [`builder`](Self::builder) adds
/// willingness-to-pay space, source scales, nests and latent classes.
///
/// # Examples
///
/// ```
/// use simlik::data::{Choices, Table};
/// use simlik::models::{Coefficients, MixedLogit};
/// use simlik::sml::Estimator;
///
/// // x = 1 is chosen over x = 0 three times in four, so its coefficient is ln 3.
/// let table = Table::new()
///     .with_numbers("situation", [1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 4.0, 4.0])?
///     .with_numbers("x", [1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0])?
///     .with_numbers("choice", [1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0])?;
/// let choices = Choices::long(&table).situation("situation").alternative("x").choice("choice").build()?;
/// let model = MixedLogit::new(&choices, Coefficients::new().fixed(["x"]))?;
/// let fit = Estimator::new().fit(&model)?;
/// assert!((fit.parameter("x")?.estimate - 3f64.ln()).abs() < 1e-7);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MixedLogit {
    options: LogitBuilder,
    mixing: Mixing,
    kernel: Arc<dyn Kernel>,
    population: Population,
    utility: Utility,
    classes: Classes,
}

impl MixedLogit {
    /// Each coefficient multiplies the column of its name. No constant is added.
    ///
    /// # Errors
    ///
    /// When a column is absent or has a missing value, or the coefficients are invalid.
    pub fn new(choices: &Choices, coefficients: Coefficients) -> Result<Self> {
        Self::builder(choices, coefficients).build()
    }

    /// Starts a logit with further options.
    pub fn builder(choices: &Choices, coefficients: Coefficients) -> LogitBuilder {
        LogitBuilder::new(choices, coefficients)
    }
}

model_by_mixing!(impl Model for MixedLogit, by kernel {
    fn derived(&self, theta: &[f64]) -> Vec<Derived> {
        [self.mixed().derived(theta), self.classes.shares(self.mixed(), theta)].concat()
    }

    fn canonical(&self, theta: &[f64]) -> Option<Vec<f64>> {
        self.classes.in_order(self.mixed(), theta)
    }
});

//! The mixed logit as users meet it.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};

use super::Coefficients;
use super::logit::Logit;
use super::mixed::{Mixed, model_by_mixing};
use super::mixing::Mixing;
use crate::data::Choices;
use crate::simd::{LANES, Rows};
use crate::sml::{self, Model};
use crate::{Error, Result};

/// A logit whose coefficients vary across people, and stay the same over a person's choices.
///
/// Alternative j has the utility x′ⱼβ plus a Gumbel error. With no random coefficient it is the
/// plain multinomial logit, and nothing is simulated.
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
    mixing: Mixing,
    logit: Logit,
}

impl MixedLogit {
    /// Each coefficient multiplies the column of its name. No constant is added.
    ///
    /// # Errors
    ///
    /// When a column is absent, has a missing value, or never varies across alternatives.
    pub fn new(choices: &Choices, coefficients: Coefficients) -> Result<Self> {
        Ok(Self {
            mixing: Mixing::new(&coefficients)?,
            logit: Logit::new(choices, coefficients.names())?,
        })
    }

    /// Draws each person's coefficients and then their choices, given every parameter by name.
    ///
    /// Returns a column for the table that the data came from: 1 on the chosen rows, 0 elsewhere.
    ///
    /// # Errors
    ///
    /// When a parameter is unknown, left out or not finite, or a utility overflows.
    pub fn simulate(
        &self,
        parameters: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
        seed: u64,
    ) -> Result<Vec<f64>> {
        let theta = self.theta_from(parameters)?;
        let choices = &self.logit.choices;
        let columns = self
            .mixing
            .coefficients
            .iter()
            .map(|coefficient| choices.attribute(&coefficient.name));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        // Not the stream of a design that the user drew from the same seed.
        rng.set_stream(u64::MAX);
        let (mut draws, mut beta) = (Rows::default(), Rows::default());
        draws.reshape(self.mixing.dimension(), LANES);
        let mut chosen = vec![0.0; choices.table_rows()];
        for person in 0..choices.people() {
            let lane = person % LANES;
            if lane == 0 {
                draws.all_mut().fill_with(|| rng.sample(StandardNormal));
                self.mixing.set_coefficients(&theta, &draws, &mut beta);
            }
            for situation in choices.situations_of(person) {
                let mut best = (f64::NEG_INFINITY, 0);
                for row in choices.rows_of(situation).iter().map(|&row| row as usize) {
                    let utility: f64 = columns
                        .iter()
                        .enumerate()
                        .map(|(k, column)| column[row] * beta[k][lane])
                        .sum();
                    if !utility.is_finite() {
                        return Err(Error::not_finite(
                            choices.person_label(person),
                            format!("a utility is {utility}"),
                        ));
                    }
                    let perceived = utility - libm::log(rng.sample(Exp1));
                    if perceived > best.0 {
                        best = (perceived, row);
                    }
                }
                chosen[best.1] = 1.0;
            }
        }
        Ok(chosen)
    }

    fn theta_from(
        &self,
        named: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
    ) -> Result<Vec<f64>> {
        let specs = self.parameters();
        let mut theta = vec![f64::NAN; specs.len()];
        for (name, value) in named {
            theta[sml::position(specs.iter().map(|spec| spec.name.as_str()), name.as_ref())?] =
                value;
        }
        match theta.iter().position(|value| !value.is_finite()) {
            Some(p) => Err(Error::invalid(
                format!("parameter `{}`", specs[p].name),
                "it needs a finite value",
            )),
            None => Ok(theta),
        }
    }

    fn mixed(&self) -> Mixed<'_> {
        Mixed {
            mixing: &self.mixing,
            kernel: &self.logit,
        }
    }
}

model_by_mixing!(impl Model for MixedLogit);

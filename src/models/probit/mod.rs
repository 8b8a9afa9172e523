//! The multinomial probit as users meet it.

mod covariance;
mod factor;
mod ghk;
mod order;
mod predict;
mod recursion;
mod simulate;

use std::collections::HashSet;
use std::sync::Arc;

use self::ghk::Ghk;
use super::declaration::Declaration;
use super::design::Design;
use super::kernel::Population;
use super::logit::Linear;
use super::mixed::model_by_mixing;
use super::mixing::Mixing;
use super::{Coefficients, choice};
use crate::data::{Answer, Choices, owned};
use crate::sml::{Derived, Model};
use crate::{Error, Result};

/// The most alternatives in one situation. A draw's cost grows with their square.
const MAX_AVAILABLE: usize = 100;

/// The name under which a description's levels hold the order of the alternatives.
const ORDER: &str = "(order of errors)";

/// A multinomial probit, simulated by the method of Geweke, Hajivassiliou and Keane.
///
/// Alternative j has the utility x′ⱼβ plus a normal error. The errors less that of a base
/// alternative are Lz, where L is lower triangular and its first element is 1. The others are the
/// parameters `chol.<row>.<column>`, and the fit also reports the implied `error.sd.<alternative>`
/// and `error.corr.<row>.<column>`. Random coefficients stay the same over a person's choices.
///
/// # Examples
///
/// ```
/// use simlik::data::{Choices, Table};
/// use simlik::models::{Coefficients, Probit};
/// use simlik::sml::Estimator;
///
/// // x = 1 is chosen over x = 0 three times in four, so its coefficient is Φ⁻¹(¾).
/// let table = Table::new()
///     .with_numbers("situation", [1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 4.0, 4.0])?
///     .with_numbers("x", [1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0])?
///     .with_numbers("choice", [1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0])?;
/// let choices = Choices::long(&table).situation("situation").alternative("x").choice("choice").build()?;
/// let fit = Estimator::new().fit(&Probit::new(&choices, Coefficients::new().fixed(["x"]))?)?;
/// assert!((fit.parameter("x")?.estimate - 0.6744898).abs() < 1e-6);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Probit {
    coefficients: Coefficients,
    design: Design,
    mixing: Mixing,
    ghk: Arc<Ghk>,
    population: Population,
}

/// What the user asks of the errors.
enum Errors {
    InDefaultOrder,
    InOrder(Vec<String>),
    Independent,
}

impl Probit {
    /// A probit with any covariance of errors, between at most 12 alternatives.
    ///
    /// The base is the first alternative without a constant, in the natural order of their names.
    /// Those with constants follow in the order declared, and then the rest.
    ///
    /// # Errors
    ///
    /// When a column is absent or has a missing value, the coefficients are invalid, the answers
    /// are rankings or best-worst, or there are too many alternatives.
    pub fn new(choices: &Choices, coefficients: Coefficients) -> Result<Self> {
        Self::build(choices, &coefficients, Errors::InDefaultOrder)
    }

    /// The same with the alternatives in this order, the base first.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), or when the order does not name each alternative once.
    pub fn with_order(
        choices: &Choices,
        coefficients: Coefficients,
        alternatives: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        Self::build(choices, &coefficients, Errors::InOrder(owned(alternatives)))
    }

    /// A probit whose errors are independent with variance ½, so that their differences have
    /// variance 1. It suits unlabelled alternatives, and takes up to 100 in a situation.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn independent(choices: &Choices, coefficients: Coefficients) -> Result<Self> {
        Self::build(choices, &coefficients, Errors::Independent)
    }

    fn build(choices: &Choices, coefficients: &Coefficients, errors: Errors) -> Result<Self> {
        check_situations(choices)?;
        let (design, mut declarations) = choice::design(choices, coefficients, Vec::new())?;
        let order = match errors {
            Errors::InDefaultOrder => Some(order::by_constants(choices, &design, &declarations)?),
            Errors::InOrder(names) => Some(order::as_named(choices, &names)?),
            Errors::Independent => None,
        };
        let logit = Linear::new(choices, &design)?;
        let mut description =
            choice::describe("Multinomial probit", choices, logit.null_log_likelihood);
        description.specification = ["probit".into()]
            .into_iter()
            .chain(coefficients.specification())
            .collect();
        description.levels = design.levels.clone();
        if let Some(order) = &order {
            let alternatives = (
                choices.alternative_column().into(),
                choices.alternatives()?.names,
            );
            description
                .levels
                .extend([alternatives, (ORDER.into(), order.names())]);
        }
        let population = Population::new(&choices.people, choices.situations(), description);
        let ghk = Ghk::new(choices, &design, &declarations, order, logit, &population);
        declarations.extend(
            ghk.covariance
                .parameters()
                .into_iter()
                .map(Declaration::fixed),
        );
        let mut mixing = Mixing::new(declarations)?;
        mixing.read_traits(|name| choices.people.trait_values(name))?;
        let probit = Self {
            coefficients: coefficients.clone(),
            design,
            mixing,
            ghk: Arc::new(ghk),
            population,
        };
        probit.check_names()?;
        Ok(probit)
    }

    /// Refuses a column that is named like an implied quantity, or like an alternative when both
    /// then have an element of the same name in a Cholesky factor.
    fn check_names(&self) -> Result<()> {
        let specs = &self.mixing.parameters;
        let start: Vec<f64> = specs.iter().map(|spec| spec.start).collect();
        let implied = self.ghk.covariance.derived(&start, self.first_element());
        let mut names = specs
            .iter()
            .map(|spec| &spec.name)
            .chain(implied.iter().map(|one| &one.name));
        let mut seen = HashSet::new();
        match names.find(|&name| !seen.insert(name)) {
            None => Ok(()),
            Some(name) => Err(Error::invalid(
                format!("parameter `{name}`"),
                "its name is used twice; rename a column or an alternative",
            )),
        }
    }

    /// Where L's free elements start in θ.
    fn first_element(&self) -> usize {
        let regressors = &self.mixing.coefficients[..self.ghk.regressors];
        regressors.iter().filter_map(|one| one.mean()).count()
    }
}

fn check_situations(choices: &Choices) -> Result<()> {
    let sizes = (0..choices.situations()).map(|situation| choices.rows_of(situation).len());
    let cause = match (choices.answer(), sizes.max().unwrap_or(0)) {
        (Answer::Ranking | Answer::BestWorst, _) => {
            "a probit takes one choice per situation, not rankings or best-worst answers".into()
        }
        (_, most) if most > MAX_AVAILABLE => {
            format!(
                "a situation has {most} alternatives, and a probit takes at most {MAX_AVAILABLE}"
            )
        }
        _ => return Ok(()),
    };
    Err(Error::invalid("the choice data", cause))
}

model_by_mixing!(impl Model for Probit, by ghk {
    fn derived(&self, theta: &[f64]) -> Vec<Derived> {
        let errors = self.ghk.covariance.derived(theta, self.first_element());
        [self.mixed().derived(theta), errors].concat()
    }
});

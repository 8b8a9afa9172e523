//! A model at a fit's estimates: its predictions, and what it says of each person.

mod average;
mod density;
mod effects;
mod posterior;
mod prediction;
mod response;

use std::collections::HashMap;
use std::sync::Arc;

pub use self::density::Density;
pub use self::posterior::Posterior;
pub use self::prediction::Prediction;
pub(super) use self::response::{Quantity, Response};
use super::classes::Classes;
use super::kernel::{Kernel, Population};
use super::mixed::Mixed;
use super::mixing::Mixing;
use crate::data::Choices;
use crate::sml::{Fit, HeldOut};
use crate::{Error, Result};

/// A model, its data and a fit's estimates. Each model's `fitted` makes one.
///
/// Its predictions are unconditional: they average over the whole population's coefficients, one
/// row at a time. After [`given`](Self::given) they average over each person's own posterior.
///
/// # Examples
///
/// ```no_run
/// # use simlik::data::{Choices, Table};
/// # use simlik::models::{Coefficients, MixedLogit};
/// # use simlik::sml::Estimator;
/// # let read = |file| Choices::long(&Table::read_csv(file)?).person("id").situation("trip").alternative("mode").choice("chosen").build();
/// let model = MixedLogit::new(&read("today.csv")?, Coefficients::new().fixed(["cost"]).normal(["time"]))?;
/// let fit = Estimator::new().fit(&model)?;
/// let (today, later) = (model.fitted(&fit)?, model.on(&read("later.csv")?)?.fitted(&fit)?);
/// for share in later.shares()? {
///     println!("{}: {:.3} ± {:.3}", share.name, share.estimate, share.std_error);
/// }
/// let gain = today.surplus_change(&later, "cost")?;
/// let personal = later.given(&today)?.predict()?;
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fitted {
    fit: Arc<Fit>,
    mixing: Mixing,
    kernel: Arc<dyn Kernel>,
    population: Population,
    response: Arc<dyn Response>,
    choices: Option<Choices>,
    classes: Option<Classes>,
    past: Option<Arc<Past>>,
    draws: usize,
}

/// Earlier data of the same people.
#[derive(Debug)]
struct Past {
    model: Fitted,
    /// Each person's position there.
    people: Vec<Option<usize>>,
}

impl Fitted {
    pub(super) fn new(
        fit: &Fit,
        mixing: &Mixing,
        kernel: Arc<dyn Kernel>,
        population: &Population,
        response: Arc<dyn Response>,
    ) -> Result<Self> {
        let fitted = Self {
            fit: Arc::new(fit.clone()),
            mixing: mixing.clone(),
            kernel,
            population: population.clone(),
            response,
            choices: None,
            classes: None,
            past: None,
            draws: 512,
        };
        mixing.check()?;
        fit.check_model(&fitted.mixed())?;
        Ok(fitted)
    }

    pub(super) fn of_choices(self, choices: &Choices, classes: Option<&Classes>) -> Self {
        Self {
            choices: Some(choices.clone()),
            classes: classes.cloned(),
            ..self
        }
    }

    /// Averages over this many scrambled Sobol draws for each person. The default is 512.
    #[must_use]
    pub fn draws(self, count: usize) -> Self {
        Self {
            draws: count,
            ..self
        }
    }

    /// Conditions on what the same people did in other data, or in these.
    ///
    /// People are matched by id. One who is not in `past` keeps the population's coefficients.
    ///
    /// # Errors
    ///
    /// When `past` has another fit, no outcomes, or none of these people.
    pub fn given(&self, past: &Self) -> Result<Self> {
        self.check_same_fit(past)?;
        if let Err(error @ Error::Invalid { .. }) = past.kernel.check() {
            return Err(error);
        }
        let is_anonymous = |fitted: &Self| {
            fitted
                .population
                .people
                .as_ref()
                .is_some_and(|people| !people.has_ids())
        };
        if is_anonymous(self) || is_anonymous(past) {
            return Err(Error::invalid(
                "the past",
                "people are matched by id, so name their column with .person(..)",
            ));
        }
        let earlier: HashMap<_, _> = (0..past.population.count)
            .map(|person| (past.population.label(person), person))
            .collect();
        let people = (0..self.population.count)
            .map(|person| earlier.get(&self.population.label(person)).copied());
        let people: Vec<_> = people.collect();
        if people.iter().all(Option::is_none) {
            let cause = format!(
                "it has none of these people, such as {}",
                self.population.label(0)
            );
            return Err(Error::invalid("the past", cause));
        }
        Ok(self.with_past(past, people))
    }

    /// The log likelihood of these data, and each person's part of it. Any past plays no part.
    ///
    /// # Errors
    ///
    /// When the data have no outcomes, or a person's likelihood is zero.
    pub fn log_likelihood(&self) -> Result<HeldOut> {
        self.fit.held_out(&self.mixed())
    }

    fn with_past(&self, past: &Self, people: Vec<Option<usize>>) -> Self {
        let model = Self {
            past: None,
            ..past.clone()
        };
        Self {
            past: Some(Arc::new(Past { model, people })),
            ..self.clone()
        }
    }

    fn check_same_fit(&self, other: &Self) -> Result<()> {
        self.fit.check_model(&other.mixed())?;
        match self.fit.estimates() == other.fit.estimates() {
            true => Ok(()),
            false => Err(Error::invalid(
                "the two fitted models",
                "they have different estimates",
            )),
        }
    }

    fn mixed(&self) -> Mixed<'_> {
        Mixed {
            mixing: &self.mixing,
            kernel: &*self.kernel,
            population: &self.population,
        }
    }
}

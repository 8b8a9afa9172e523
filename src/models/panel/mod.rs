//! Random-effects panel models as users meet them.

mod family;
mod kernel;
mod outcomes;
mod predict;

use std::sync::Arc;

pub use self::family::Family;
use self::kernel::Regression;
use super::Coefficients;
use super::declaration::{Declaration, refusal};
use super::design::{Design, Regressor, Source};
use super::distribution::Distribution;
use super::kernel::Population;
use super::mixed::model_by_mixing;
use super::mixing::{Coefficient, Mixing};
use crate::data::Panel;
use crate::sml::{Derived, Description, Model};
use crate::{Error, Result};

/// The coefficient that needs no column.
const INTERCEPT: &str = "intercept";

/// Each coefficient that is tied to the intercept costs work on every draw.
const MOST_TIED: usize = 24;

/// A frontier's half-normal coefficient.
const INEFFICIENCY: &str = "inefficiency";

/// A regression whose intercept and slopes may vary across people, and stay the same over a
/// person's rows.
///
/// Each row's outcome has the distribution of a [`Family`], given the index η = x′β. With no random
/// coefficient it is the pooled model, and nothing is simulated.
///
/// # Examples
///
/// ```
/// use simlik::data::{Panel, Table};
/// use simlik::models::{Coefficients, Family, RandomEffects};
/// use simlik::sml::Estimator;
///
/// // Whatever a person's level, treatment doubles their count.
/// let table = Table::new()
///     .with_numbers("id", [1.0, 1.0, 2.0, 2.0, 3.0, 3.0])?
///     .with_numbers("treated", [0.0, 1.0, 0.0, 1.0, 0.0, 1.0])?
///     .with_numbers("y", [1.0, 2.0, 9.0, 18.0, 3.0, 6.0])?;
/// let panel = Panel::new(&table).person("id").outcome("y").build()?;
/// let coefficients = Coefficients::new().fixed(["treated"]).normal(["intercept"]);
/// let fit = Estimator::new().fit(&RandomEffects::new(&panel, Family::Poisson, coefficients)?)?;
/// assert!((fit.parameter("treated")?.estimate - 2f64.ln()).abs() < 0.05);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RandomEffects {
    panel: Panel,
    family: Family,
    coefficients: Coefficients,
    design: Design,
    /// An ordered outcome's categories.
    levels: Vec<String>,
    mixing: Mixing,
    kernel: Arc<Regression>,
    population: Population,
}

impl RandomEffects {
    /// Each coefficient multiplies the column of its name, and `intercept` needs none. It is not
    /// added unasked. In an ordered model the cut points stand for its mean, so it must be random.
    ///
    /// # Errors
    ///
    /// When a column is absent or has a missing value, an outcome is outside the family's support,
    /// or the coefficients are invalid. The message names the row.
    pub fn new(panel: &Panel, family: Family, mut coefficients: Coefficients) -> Result<Self> {
        outcomes::check_columns(panel, family)?;
        let as_given = coefficients.clone();
        let levels = outcomes::levels(panel, family)?;
        let density = family.density(levels.len())?;
        let by_row = outcomes::read(panel, &*density, &levels)?;

        let mut reserved = vec![(INTERCEPT, Regressor::new(1.0, None))];
        if let Some(sign) = family.inefficiency() {
            reserved.push((INEFFICIENCY, Regressor::new(sign, None)));
            coefficients
                .declared
                .push((INEFFICIENCY.into(), Distribution::HalfNormal));
        }
        coefficients.offsets.extend(panel.log_exposure.clone());
        let source = Source {
            people: &panel.people,
            alternative: None,
            reserved,
        };
        let (design, mut declarations) = Design::new(&source, &coefficients)?;
        for declaration in &mut declarations {
            centre(declaration, family)?;
        }
        let is_random_intercept =
            |one: &Declaration| one.spec.name == INTERCEPT && one.distribution.is_random();
        let is_confounded = declarations.iter().any(is_random_intercept)
            && panel.people() == panel.observations()
            && panel.trials.is_none()
            && !family.is_count();
        declarations.extend(density.parameters().into_iter().map(Declaration::fixed));
        let mut mixing = Mixing::new(declarations)?;
        mixing.read_traits(|name| panel.people.trait_values(name))?;
        tie_to_intercept(panel, &design, &mut mixing);

        let kind = if mixing.dimension > 0 {
            "Random-effects"
        } else {
            "Pooled"
        };
        let mut description = Description::new(format!("{kind} {}", family.name()))
            .size(panel.people(), "people")
            .size(panel.observations(), "observations");
        let limits = matches!(family, Family::Tobit { .. }).then(|| density.support());
        let kind = [family.name().to_owned()].into_iter().chain(limits);
        description.specification = kind.chain(coefficients.specification()).collect();
        description.levels = design.levels.clone();
        description.levels.extend(
            family
                .is_ordered()
                .then(|| (outcomes::LEVELS.into(), levels.clone())),
        );
        let mut kernel = Regression::new(panel, &design, density, &by_row, &levels)?;
        if is_confounded {
            let cause = "with one row for each person, its variation cannot be told from the error's; make it fixed";
            kernel
                .flaw
                .get_or_insert((format!("coefficient `{INTERCEPT}`"), cause.into()));
        }
        Ok(Self {
            family,
            coefficients: as_given,
            kernel: Arc::new(kernel),
            population: Population::new(&panel.people, panel.observations(), description),
            panel: panel.clone(),
            design,
            levels,
            mixing,
        })
    }

    /// Draws each person's coefficients and then their outcomes, given every parameter by name.
    ///
    /// Returns a column for the table that the data came from. An ordered outcome is its level if
    /// all are numbers, and otherwise its position from 1.
    ///
    /// # Errors
    ///
    /// When a parameter is unknown, left out or outside its range, or an index overflows.
    pub fn simulate(
        &self,
        parameters: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
        seed: u64,
    ) -> Result<Vec<f64>> {
        let (values, trials) = (self.design.values(), outcomes::trials(&self.panel));
        let numbers: Option<Vec<f64>> = self
            .levels
            .iter()
            .map(|level| outcomes::number(level))
            .collect();
        let numbers =
            numbers.unwrap_or_else(|| (1..=self.levels.len()).map(|k| k as f64).collect());
        let mut column = vec![0.0; self.panel.observations()];
        self.mixing.simulate(self.panel.people(), parameters, seed, |person, beta, rng| {
            for &row in self.panel.people.rows_of(person) {
                let eta: f64 = values.iter().zip(beta).map(|(x, beta)| x.at(row) * beta).sum();
                let y = self.kernel.density.sample(eta, &beta[values.len()..], trials(row as usize), rng);
                if !(eta + y).is_finite() {
                    let cause = format!("no outcome can be drawn at the index {eta}, or cut points are out of order");
                    return Err(Error::not_finite(self.population.label(person), cause));
                }
                column[row as usize] = if numbers.is_empty() { y } else { numbers[y as usize] };
            }
            Ok(())
        })?;
        Ok(column)
    }
}

/// A fixed coefficient on a variable that is constant within people shifts a normal intercept.
fn tie_to_intercept(panel: &Panel, design: &Design, mixing: &mut Mixing) {
    let is_normal_intercept =
        |one: &Coefficient| one.name == INTERCEPT && one.distribution == Distribution::Normal;
    let Some(intercept) = mixing.coefficients.iter().position(is_normal_intercept) else {
        return;
    };
    let values = design.values();
    let between = values
        .iter()
        .zip(&mixing.coefficients)
        .filter_map(|(x, coefficient)| {
            let p = coefficient.mean().filter(|_| coefficient.draw.is_none())?;
            let value_of = |person| {
                let mut values = panel.people.rows_of(person).iter().map(|&row| x.at(row));
                values
                    .next()
                    .filter(|&first| values.all(|value| value == first))
            };
            Some((p, (0..panel.people()).map(value_of).collect::<Option<_>>()?))
        });
    for (p, factors) in between.take(MOST_TIED).collect::<Vec<_>>() {
        mixing.tie(p, intercept, factors);
    }
}

/// Sets to zero a μ that the family's own parameters stand for.
fn centre(declaration: &mut Declaration, family: Family) -> Result<()> {
    let is_absorbed = family.is_ordered() && declaration.spec.name == INTERCEPT;
    match declaration.distribution {
        Distribution::HalfNormal => declaration.known = Some(0.0),
        Distribution::Normal | Distribution::Uniform | Distribution::Triangular if is_absorbed => {
            declaration.known = Some(0.0)
        }
        _ if is_absorbed => {
            let cause = "the cut points stand for its mean, so make it normal, uniform or triangular, or drop it";
            return Err(refusal(INTERCEPT, cause));
        }
        _ => {}
    }
    Ok(())
}

model_by_mixing!(impl Model for RandomEffects, by kernel {
    fn derived(&self, theta: &[f64]) -> Vec<Derived> {
        self.mixed().derived(theta)
    }
});

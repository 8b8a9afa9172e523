//! The logit's options, and its assembly from them.

use std::sync::Arc;

use super::MixedLogit;
use super::linear::Linear;
use super::scaled::Scaled;
use super::utility::{Assignment, Utility};
use crate::data::{Answer, Choices, owned};
use crate::mc::DEFAULT_SEED;
use crate::models::classes::{Classes, Membership};
use crate::models::declaration::Declaration;
use crate::models::design::Regressor;
use crate::models::kernel::{Kernel, Population};
use crate::models::mixing::Mixing;
use crate::models::{Coefficients, choice};
use crate::sml::{Description, ParameterSpec};
use crate::{Error, Result};

/// The name of the scale in willingness-to-pay space.
const SCALE: &str = "scale";

/// A logit's options, which combine freely. Made by [`MixedLogit::builder`].
///
/// # Examples
///
/// ```no_run
/// # use simlik::data::{Choices, Table};
/// use simlik::models::{Coefficients, MixedLogit};
///
/// # let table = Table::read_csv("trips.csv")?;
/// # let choices = Choices::long(&table).situation("trip").alternative("mode").choice("chosen").build()?;
/// let coefficients = Coefficients::new().normal(["time"]).lognormal(["scale"]).constants("car");
/// let model = MixedLogit::builder(&choices, coefficients)
///     .willingness_to_pay("cost")
///     .nest("transit", ["bus", "rail"])
///     .build()?;
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "call `build` to get the model"]
pub struct LogitBuilder {
    pub(super) choices: Choices,
    coefficients: Coefficients,
    price: Option<String>,
    /// A column, and its base level.
    sources: Option<(String, String)>,
    nests: Vec<(String, Vec<String>)>,
    membership: Membership,
}

impl LogitBuilder {
    pub(super) fn new(choices: &Choices, coefficients: Coefficients) -> Self {
        Self {
            choices: choices.clone(),
            coefficients,
            price: None,
            sources: None,
            nests: Vec::new(),
            membership: Membership {
                classes: 1,
                traits: Vec::new(),
                starts: 20,
                seed: DEFAULT_SEED,
            },
        }
    }

    /// Makes the utility scale · (x′w − price), so that the coefficients w are in units of money.
    ///
    /// The coefficient `scale` is fixed, unless it is declared with a distribution such as `lognormal`.
    pub fn willingness_to_pay(mut self, price: impl Into<String>) -> Self {
        self.price = Some(price.into());
        self
    }

    /// Multiplies utilities by `scale.<source>` for each level of this column but `base`, as when
    /// revealed and stated choices are pooled.
    pub fn source_scales(mut self, column: impl Into<String>, base: impl Into<String>) -> Self {
        self.sources = Some((column.into(), base.into()));
        self
    }

    /// Puts these alternatives in a nest, whose dissimilarity λ is the parameter `nest.<name>`.
    pub fn nest(
        mut self,
        name: impl Into<String>,
        alternatives: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        self.nests.push((name.into(), owned(alternatives)));
        self
    }

    /// Puts each person in one of this many latent classes, each with its own copy of every
    /// parameter, such as `class2.time`. Class 1 is the largest.
    pub fn classes(mut self, count: usize) -> Self {
        self.membership.classes = count;
        self
    }

    /// Lets the chance of each class depend on these traits, through `class<c>.share_logit:<trait>`.
    pub fn membership(mut self, traits: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.membership.traits.extend(owned(traits));
        self
    }

    /// Seeks the classes from this many random starts. The default is 20, from [`DEFAULT_SEED`].
    pub fn class_starts(mut self, count: usize, seed: u64) -> Self {
        (self.membership.starts, self.membership.seed) = (count, seed);
        self
    }

    /// Checks the options against the data.
    ///
    /// # Errors
    ///
    /// When a column, level or alternative is absent, a value is missing, or options contradict
    /// each other.
    pub fn build(&self) -> Result<MixedLogit> {
        let choices = &self.choices;
        let (mut coefficients, mut reserved) = (self.coefficients.clone(), Vec::new());
        if let Some(price) = &self.price {
            reserved.push((SCALE, Regressor::new(-1.0, Some(price))));
            if !coefficients.declares(SCALE) {
                coefficients = coefficients.positive([SCALE]);
            }
        }
        let (design, mut declarations) = choice::design(choices, &coefficients, reserved)?;
        let utility = Utility {
            scale: design
                .names
                .iter()
                .position(|name| name == SCALE && self.price.is_some()),
            sources: self.assign_sources(&mut declarations)?,
            nests: self.assign_nests(&mut declarations)?,
            design,
        };
        let count = declarations.len();
        let mut mixing = Mixing::new(self.membership.declare(declarations)?)?;
        mixing.read_traits(|name| choices.people.trait_values(name))?;

        let linear = Linear::new(choices, &utility.design)?;
        let title = self.title(mixing.dimension > 0);
        let mut description = choice::describe(&title, choices, linear.null_log_likelihood);
        self.specify(&utility, &mut description);
        let population = Population::new(&choices.people, linear.picks(), description);
        let mut kernel: Arc<dyn Kernel> = match utility.is_linear() {
            true => Arc::new(linear),
            false => Arc::new(Scaled::new(choices, &utility, linear, count)?),
        };
        let classes = Classes::new(kernel.clone(), count, &self.membership);
        if classes.count() > 1 {
            kernel = Arc::new(classes.clone());
        }
        Ok(MixedLogit {
            options: self.clone(),
            mixing,
            kernel,
            population,
            utility,
            classes,
        })
    }

    /// The same options on other data.
    pub(super) fn on(&self, choices: Choices) -> Result<MixedLogit> {
        Self {
            choices,
            ..self.clone()
        }
        .build()
    }

    fn specify(&self, utility: &Utility, description: &mut Description) {
        let price = self
            .price
            .iter()
            .map(|price| format!("willingness to pay in {price}"));
        let nests = self
            .nests
            .iter()
            .map(|(name, members)| format!("nest {name} of {}", members.join(", ")));
        let kind = ["logit".to_owned()].into_iter();
        description.specification = kind
            .chain(self.coefficients.specification())
            .chain(price)
            .chain(nests)
            .collect();
        description.levels = utility.design.levels.clone();
        let sources = self
            .sources
            .as_ref()
            .map(|(column, _)| column.as_str())
            .zip(utility.sources.as_ref());
        let nests = utility
            .nests
            .as_ref()
            .map(|nests| (self.choices.alternative_column(), nests));
        for (column, assignment) in sources.into_iter().chain(nests) {
            description
                .levels
                .insert(column.into(), assignment.categories.names.clone());
        }
    }

    fn assign_sources(&self, declarations: &mut Vec<Declaration>) -> Result<Option<Assignment>> {
        let Some((column, base)) = &self.sources else {
            return Ok(None);
        };
        let people = &self.choices.people;
        let categories = Arc::new(people.categories(column)?);
        let base = categories.code(base, "the base source")?;
        if categories.names.len() == 1 {
            let cause = "the base is the only source in the data";
            return Err(Error::invalid(format!("column `{column}`"), cause));
        }
        let mut expected = categories.codes.clone();
        for rows in (0..self.choices.situations()).map(|situation| self.choices.rows_of(situation))
        {
            rows.iter()
                .for_each(|&row| expected[row as usize] = categories.codes[rows[0] as usize]);
        }
        people.require(column, "one source in a situation", |row| {
            categories.codes[row] == expected[row]
        })?;
        let names = categories.names.iter().enumerate();
        let coefficients = names.map(|(code, name)| {
            (code != base).then(|| add_scale(declarations, format!("{SCALE}.{name}"), None))
        });
        Ok(Some(Assignment {
            coefficients: coefficients.collect(),
            categories,
        }))
    }

    fn assign_nests(&self, declarations: &mut Vec<Declaration>) -> Result<Option<Assignment>> {
        if self.nests.is_empty() {
            return Ok(None);
        }
        if matches!(self.choices.answer(), Answer::Ranking | Answer::BestWorst) {
            let cause = "with nests a ranking is no series of choices; use error components";
            return Err(Error::invalid("the nests", cause));
        }
        let categories = Arc::new(self.choices.alternatives()?);
        let mut coefficients = vec![None; categories.names.len()];
        for (name, members) in &self.nests {
            let refuse = |cause: String| Err(Error::invalid(format!("nest `{name}`"), cause));
            if members.len() < 2 {
                return refuse("it needs two alternatives; one in no nest stands alone".into());
            }
            let note = "1 is no nesting, and above 1 the model is not one of random utility";
            let k = add_scale(declarations, format!("nest.{name}"), Some(note));
            for member in members {
                if coefficients[categories.code(member, "alternative")?]
                    .replace(k)
                    .is_some()
                {
                    return refuse(format!("alternative `{member}` is in a nest already"));
                }
            }
        }
        Ok(Some(Assignment {
            categories,
            coefficients,
        }))
    }

    fn title(&self, is_mixed: bool) -> String {
        let words = [
            (self.membership.classes > 1, "latent class "),
            (is_mixed, "mixed "),
            (!self.nests.is_empty(), "nested "),
            (self.choices.answer() == Answer::Ranking, "rank-ordered "),
            (self.choices.answer() == Answer::BestWorst, "best-worst "),
        ];
        let kind: String = words
            .into_iter()
            .filter_map(|(applies, word)| applies.then_some(word))
            .collect();
        let kind = if kind.is_empty() {
            "multinomial "
        } else {
            &kind
        };
        let space = self
            .price
            .as_ref()
            .map_or("", |_| " in willingness-to-pay space");
        format!("{}{}logit{space}", kind[..1].to_uppercase(), &kind[1..])
    }
}

/// Declares a positive parameter that starts at 1, and returns its position.
fn add_scale(declarations: &mut Vec<Declaration>, name: String, note: Option<&str>) -> usize {
    let mut spec = ParameterSpec::new(name, 1.0).bounded(0.0, f64::INFINITY);
    spec.note = note.map(String::from);
    declarations.push(Declaration::fixed(spec));
    declarations.len() - 1
}

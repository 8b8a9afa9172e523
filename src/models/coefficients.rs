//! A model's coefficients, and how each varies across people.

use super::distribution::Distribution;
use crate::data::owned;

/// The coefficients of a model, in the order declared, each with its distribution across people.
///
/// θ holds one parameter per coefficient under the coefficient's name; then any of the model's own,
/// such as `sigma`; then the shifts `<name>:<trait>`; then `sd.<name>` or `spread.<name>` for each
/// random one, or where they are correlated the factor `chol.<row>.<column>` by rows.
///
/// For a coefficient that is not plainly normal, the fit also reports the implied `mean(<name>)`,
/// `median(<name>)`, `sd(<name>)` and `corr(<row>, <column>)`.
///
/// # Examples
///
/// ```
/// # use simlik::models::Coefficients;
/// // θ is asc, time, cost, sd.time, sd.cost.
/// let coefficients = Coefficients::new().fixed(["asc"]).normal(["time"]).negative_lognormal(["cost"]);
///
/// // A constant for each alternative but `car`, and a normal coefficient for each brand but one.
/// let coefficients = Coefficients::new().constants("car").normal(["brand"]).dummies("brand", "dannon");
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Coefficients {
    pub(super) declared: Vec<(String, Distribution)>,
    pub(super) is_correlated: bool,
    pub(super) blocks: Vec<Vec<String>>,
    /// A coefficient, and a trait that shifts it.
    pub(super) shifts: Vec<(String, String)>,
    pub(super) expansions: Vec<Expansion>,
    /// An error component, and the alternatives that share it.
    pub(super) groups: Vec<(String, Vec<String>)>,
    pub(super) offsets: Vec<String>,
}

/// One name that stands for a coefficient `<stem>_<level>` for each level of a column.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Expansion {
    pub stem: String,
    pub kind: Expanded,
    /// The level that gets none.
    pub base: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Expanded {
    Constants,
    Dummies,
    ByAlternative,
}

impl Coefficients {
    /// No coefficients yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds coefficients that are the same for everyone.
    pub fn fixed(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(names, Distribution::Fixed)
    }

    /// Adds coefficients that are the same for everyone and not negative, such as a scale.
    pub fn positive(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(names, Distribution::Positive)
    }

    /// Adds coefficients μ + σu, with u standard normal.
    pub fn normal(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(names, Distribution::Normal)
    }

    /// Adds coefficients exp(μ + σu). Their parameters μ and σ are on the log scale.
    pub fn lognormal(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(names, Distribution::Lognormal { sign: 1.0 })
    }

    /// Adds coefficients −exp(μ + σu), as for a price. Their parameters are on the log scale.
    pub fn negative_lognormal(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(names, Distribution::Lognormal { sign: -1.0 })
    }

    /// Adds coefficients that are uniform between μ − s and μ + s. The parameter s is `spread.<name>`.
    pub fn uniform(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(names, Distribution::Uniform)
    }

    /// Adds coefficients that are triangular between μ − s and μ + s. The parameter s is `spread.<name>`.
    pub fn triangular(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(names, Distribution::Triangular)
    }

    /// Adds coefficients that are triangular between 0 and 2μ, and so have one parameter and one sign.
    pub fn zero_bounded_triangular(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(names, Distribution::ZeroBoundedTriangular)
    }

    /// Adds coefficients max(0, μ + σu), so that some people ignore the attribute.
    ///
    /// The corner is rounded within σ/50 of zero, which keeps the likelihood smooth and moves the
    /// mean by less than σ/30,000.
    pub fn censored_normal(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(names, Distribution::CensoredNormal)
    }

    /// Gives the normal, lognormal and censored coefficients a full covariance, LL′, of the normal
    /// variables behind them. Error components, and those in a block of their own, stay apart.
    ///
    /// The fit also reports the implied `sd.<name>` and `corr.<row>.<column>`.
    pub fn correlated(mut self) -> Self {
        self.is_correlated = true;
        self
    }

    /// Does so for one block of coefficients or error components, which is independent of the rest.
    pub fn correlated_among(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.blocks.push(owned(names));
        self
    }

    /// Adds δ · trait to a coefficient's μ for each of these columns, which must not vary within a
    /// person. The parameter δ is `<name>:<trait>`.
    pub fn shifted_by(
        mut self,
        name: impl AsRef<str>,
        traits: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let shifts = owned(traits)
            .into_iter()
            .map(|column| (name.as_ref().to_owned(), column));
        self.shifts.extend(shifts);
        self
    }

    /// Adds a constant `asc_<alternative>` for each alternative but `base`.
    ///
    /// They are fixed, unless `asc`, or one of them by name, is declared with a distribution.
    pub fn constants(self, base: impl Into<String>) -> Self {
        self.expand("asc".into(), Expanded::Constants, Some(base.into()))
    }

    /// Adds a 0/1 variable `<column>_<level>` for each level of a column but `base`.
    ///
    /// They are fixed, unless the column, or one of them by name, is declared with a distribution.
    pub fn dummies(self, column: impl Into<String>, base: impl Into<String>) -> Self {
        self.expand(column.into(), Expanded::Dummies, Some(base.into()))
    }

    /// Gives a person's trait a coefficient `<column>_<alternative>` for each alternative but
    /// `base`. They are fixed or random as for [`dummies`](Self::dummies).
    pub fn by_alternative(self, column: impl Into<String>, base: impl Into<String>) -> Self {
        self.expand(column.into(), Expanded::ByAlternative, Some(base.into()))
    }

    /// The same for an attribute that varies across alternatives, and so needs no base.
    pub fn alternative_specific(self, column: impl Into<String>) -> Self {
        self.expand(column.into(), Expanded::ByAlternative, None)
    }

    /// Adds a person's normal error, of mean zero, to the utility of each of these alternatives.
    /// Its parameter is `sd.<name>`.
    pub fn error_component(
        mut self,
        name: impl AsRef<str>,
        alternatives: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let name = name.as_ref();
        self.groups.push((name.into(), owned(alternatives)));
        self.normal([name])
    }

    /// Adds a column whose coefficient is 1, such as the log of a zone's size.
    pub fn offset(mut self, column: impl Into<String>) -> Self {
        self.offsets.push(column.into());
        self
    }

    /// What the names of the parameters do not show, apart from the distributions.
    pub(super) fn specification(&self) -> impl Iterator<Item = String> {
        let groups = self
            .groups
            .iter()
            .map(|(name, members)| format!("{name} shared by {}", members.join(", ")));
        groups.chain(self.offsets.iter().map(|column| format!("offset {column}")))
    }

    pub(super) fn declares(&self, name: &str) -> bool {
        self.declared.iter().any(|(other, _)| other == name)
    }

    fn expand(mut self, stem: String, kind: Expanded, base: Option<String>) -> Self {
        self.expansions.push(Expansion { stem, kind, base });
        self
    }

    fn with(
        mut self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        distribution: Distribution,
    ) -> Self {
        self.declared
            .extend(owned(names).into_iter().map(|name| (name, distribution)));
        self
    }
}

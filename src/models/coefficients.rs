//! A model's coefficients, and how each varies across people.

/// The coefficients of a model, in the order declared, each with its distribution across people.
///
/// θ holds one parameter per coefficient under the coefficient's name, then `sd.<name>` for each
/// random one, or after [`correlated`](Self::correlated) the factor `chol.<row>.<column>` by rows.
///
/// # Examples
///
/// ```
/// # use simlik::models::Coefficients;
/// // θ is asc, time, cost, sd.time, sd.cost.
/// let coefficients = Coefficients::new().fixed(["asc"]).normal(["time"]).negative_lognormal(["cost"]);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Coefficients {
    pub(super) declared: Vec<(String, Distribution)>,
    pub(super) is_correlated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Distribution {
    Fixed,
    Positive,
    Normal,
    Lognormal { sign: f64 },
}

impl Distribution {
    pub fn is_random(self) -> bool {
        !matches!(self, Self::Fixed | Self::Positive)
    }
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

    /// Gives all the random coefficients a full covariance, LL′; lognormal ones on the log scale.
    ///
    /// The fit also reports the implied `sd.<name>` and `corr.<row>.<column>`.
    pub fn correlated(mut self) -> Self {
        self.is_correlated = true;
        self
    }

    fn with(
        mut self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        distribution: Distribution,
    ) -> Self {
        self.declared.extend(
            names
                .into_iter()
                .map(|name| (name.as_ref().to_owned(), distribution)),
        );
        self
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.declared.iter().map(|(name, _)| name.as_str())
    }
}

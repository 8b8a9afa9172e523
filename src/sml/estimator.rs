//! The settings of a fit.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::search::climber::Climber;
use super::search::exact::{Goal, scouting_draws};
use super::search::observer::Observer;
use super::search::signs;
use super::{Criterion, Fit, Model, Parameter, ParameterSpec, Progress, Status, spec};
use crate::mc::{DEFAULT_SEED, Draws};
use crate::{Error, Result};

/// Fits a [`Model`] by simulated maximum likelihood, on rayon's current thread pool.
///
/// By default it chooses its own draws, and returns the maximum of the exact likelihood to within
/// a twentieth of a standard error.
///
/// The same model, settings and seed give the same bits on any number of threads.
///
/// # Examples
///
/// ```
/// # use simlik::models::{Coefficients, Custom};
/// # let counts = [0.0, 1.0, 1.0, 3.0, 4.0, 9.0, 17.0];
/// # let model = Custom::new(counts.len(), Coefficients::new().normal(["rate"]), |person, beta| {
/// #     counts[person] * beta[0] - beta[0].exp()
/// # })?;
/// use simlik::mc::Draws;
/// use simlik::sml::Estimator;
///
/// let chosen = Estimator::new().fit(&model)?;
/// let given = Estimator::new().draws(Draws::sobol(1024)).seed(7).fit(&model)?;
/// assert!((chosen.log_likelihood() - given.log_likelihood()).abs() < 0.5);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Estimator {
    draws: Option<Draws>,
    goal: Goal,
    observer: Option<Observer>,
    pub(super) seed: u64,
    starts: Vec<(String, f64)>,
    /// The parameters of a fit to start from.
    earlier: Vec<Parameter>,
    bounds: Vec<(String, f64, f64)>,
    max_iterations: usize,
}

impl Default for Estimator {
    fn default() -> Self {
        Self::new()
    }
}

impl Estimator {
    /// The default settings.
    pub fn new() -> Self {
        Self {
            draws: None,
            goal: Goal {
                target: 0.05,
                max_draws: 1 << 17,
            },
            observer: None,
            seed: DEFAULT_SEED,
            starts: Vec::new(),
            earlier: Vec::new(),
            bounds: Vec::new(),
            max_iterations: 300,
        }
    }

    /// Uses exactly these draws for each observation, however accurate that is. The fit then says
    /// how far they left it from the exact one.
    pub fn draws(mut self, draws: Draws) -> Self {
        self.draws = Some(draws);
        self
    }

    /// Sets the target for which the draws are chosen. The default is 0.05.
    ///
    /// Each estimate's simulation error plus the size of its bias is at most this many standard
    /// errors, and each standard error is within this share of its exact value, 19 times in 20.
    pub fn accuracy(mut self, target: f64) -> Self {
        self.goal.target = target;
        self
    }

    /// Caps the draws chosen for any one observation. The default is 131,072.
    pub fn max_draws(mut self, cap: usize) -> Self {
        self.goal.max_draws = cap;
        self
    }

    /// Calls `observer` at every point that the search reaches, on a thread of the pool. If it
    /// breaks, the fit ends at once with [`Error::Cancelled`].
    ///
    /// # Examples
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use std::time::{Duration, Instant};
    ///
    /// let deadline = Instant::now() + Duration::from_secs(60);
    /// let estimator = simlik::sml::Estimator::new().on_progress(move |progress| {
    ///     eprintln!("{progress}");
    ///     if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    /// });
    /// ```
    pub fn on_progress(
        mut self,
        observer: impl Fn(&Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        self.observer = Some(Observer(Arc::new(observer)));
        self
    }

    /// Shows progress on standard error, if that is a terminal, in place of any other observer.
    #[cfg(feature = "progress")]
    pub fn progress_bar(self) -> Self {
        self.on_progress(super::search::observer::progress_bar())
    }

    /// Seeds the draws. The default is [`DEFAULT_SEED`].
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Starts a parameter here, and not where the model would. A held one stays held.
    pub fn start(mut self, name: impl Into<String>, value: f64) -> Self {
        self.starts.push((name.into(), value));
        self
    }

    /// Starts each parameter that `fit` has too at its estimate there, so that a smaller model's
    /// fit can start a larger one. [`start`](Self::start) and the bounds take precedence.
    ///
    /// The model keeps its own start for a spread that was zero, and for a parameter whose meaning
    /// has changed, as when a coefficient becomes lognormal. A fit that shares no name is an error.
    pub fn start_from(mut self, fit: &Fit) -> Self {
        self.earlier = fit.parameters().to_vec();
        self
    }

    /// Keeps a parameter within bounds, which may be infinite.
    pub fn bound(mut self, name: impl Into<String>, lower: f64, upper: f64) -> Self {
        self.bounds.push((name.into(), lower, upper));
        self
    }

    /// Holds a parameter at a value.
    pub fn hold(self, name: impl Into<String>, value: f64) -> Self {
        self.bound(name, value, value)
    }

    /// Gives up after this many steps in all. The default is 300.
    pub fn max_iterations(mut self, limit: usize) -> Self {
        self.max_iterations = limit;
        self
    }

    /// Maximises the model's simulated likelihood.
    ///
    /// # Errors
    ///
    /// [`Error::NotConverged`] carries the fit where the search ended, and says why.
    /// [`Error::NotFinite`] names an observation whose likelihood cannot be formed at the start.
    /// [`Error::Invalid`] names a setting that cannot be used.
    pub fn fit(&self, model: &dyn Model) -> Result<Fit> {
        self.fit_from(model, None)
    }

    pub(crate) fn fit_from(
        &self,
        model: &dyn Model,
        specs: Option<Vec<ParameterSpec>>,
    ) -> Result<Fit> {
        let Goal { target, max_draws } = self.goal;
        if !(target > 0.0 && target <= 1.0) {
            return Err(Error::invalid(
                "the accuracy",
                format!("{target} is not above 0 and at most 1"),
            ));
        }
        if !(1..=u32::MAX as usize).contains(&max_draws) {
            return Err(Error::invalid(
                "the cap on draws",
                format!("{max_draws} is not from 1 to 2³² − 1"),
            ));
        }
        let first_draws = scouting_draws(model.latent()).min(1 << max_draws.ilog2());
        let draws = self.draws.unwrap_or(Draws::sobol(first_draws).adapted());
        // From inside the pool, a pass finds the other threads awake.
        rayon::scope(|_| {
            let criterion = Criterion::new(model, draws, self.seed)?;
            let specs = specs.map_or_else(|| self.specs(&criterion), Ok)?;
            let mut fit = self.search(criterion, specs.clone())?;
            if let Some(specs) = self.canonical_start(model, specs, &fit) {
                let earlier = fit.iterations;
                fit = self.search(Criterion::new(model, draws, self.seed)?, specs)?;
                fit.iterations += earlier;
            }
            if !fit.stop.is_converged() {
                return Err(Error::NotConverged { fit: Box::new(fit) });
            }
            Ok(fit)
        })
    }

    fn search(&self, mut criterion: Criterion, specs: Vec<ParameterSpec>) -> Result<Fit> {
        let is_started =
            |spec: &ParameterSpec| self.starts.iter().any(|(name, _)| *name == spec.name);
        let is_placed = specs.iter().all(|spec| spec.is_held() || is_started(spec));
        let mut climber = Climber::new(specs, self.max_iterations, self.observer.as_ref());
        let outcome = match (&criterion.adaptation, self.draws) {
            (None, _) => climber.fit_fixed(&mut criterion, is_placed),
            (Some(_), Some(_)) => climber.fit_adapted(&mut criterion),
            (Some(_), None) => climber.fit_exact(&mut criterion, self.goal),
        };
        outcome.map_err(|error| match error {
            Error::NotFinite { place, cause } if climber.iterations == 0 => {
                Error::not_finite(place, format!("{cause} at the starting values"))
            }
            other => other,
        })
    }

    /// A start at the fit's [canonical](Model::canonical) image, if it has one that it may take.
    fn canonical_start(
        &self,
        model: &dyn Model,
        mut specs: Vec<ParameterSpec>,
        fit: &Fit,
    ) -> Option<Vec<ParameterSpec>> {
        let theta = fit.stop.is_converged().then(|| fit.estimates())?;
        for ((spec, old), new) in specs.iter_mut().zip(&theta).zip(model.canonical(&theta)?) {
            if new != *old && self.bounds.iter().any(|(name, ..)| *name == spec.name) {
                return None;
            }
            spec.start = spec.clamp(new);
        }
        Some(specs)
    }

    /// The positions and values that [`start_from`](Self::start_from) supplies.
    fn inherited_starts(&self, specs: &[ParameterSpec]) -> Result<Vec<(usize, f64)>> {
        let find = |old: &Parameter| specs.iter().position(|spec| spec.name == old.name);
        let shared: Vec<_> = self
            .earlier
            .iter()
            .filter_map(|old| Some((find(old)?, old)))
            .collect();
        if shared.is_empty() && !self.earlier.is_empty() {
            let cause = "it has none of the model's parameters";
            return Err(Error::invalid("the fit to start from", cause));
        }
        let usable = shared.into_iter().filter(|&(p, old)| {
            let is_zero = old.status == Status::AtZero || old.estimate == 0.0;
            old.note == specs[p].note && !(is_zero && specs[p].is_spread())
        });
        Ok(usable
            .map(|(p, old)| (p, specs[p].clamp(old.estimate)))
            .collect())
    }

    /// The model's parameters under the user's bounds and starts.
    pub(super) fn specs(&self, criterion: &Criterion) -> Result<Vec<ParameterSpec>> {
        let mut specs = criterion.parameters.clone();
        let position = |name: &str| {
            spec::position(
                criterion.parameters.iter().map(|spec| spec.name.as_str()),
                name,
            )
        };
        let refuse =
            |name: &str, cause: String| Err(Error::invalid(format!("parameter `{name}`"), cause));
        for (name, lower, upper) in &self.bounds {
            let p = position(name)?;
            let (spec, declared) = (&mut specs[p], &criterion.parameters[p]);
            if lower.is_nan() || upper.is_nan() {
                return refuse(name, "its bound or held value is NaN".into());
            }
            (spec.lower, spec.upper) = (declared.lower.max(*lower), declared.upper.min(*upper));
        }
        signs::bound_asymmetric(&mut specs);
        for spec in &mut specs {
            if !(spec.lower <= spec.upper
                && spec.lower < f64::INFINITY
                && spec.upper > f64::NEG_INFINITY)
            {
                return refuse(
                    &spec.name,
                    format!(
                        "no value is at least {} and at most {}",
                        spec.lower, spec.upper
                    ),
                );
            }
            if !spec.start.is_finite() {
                return refuse(&spec.name, format!("the model starts it at {}", spec.start));
            }
            spec.start = spec.clamp(spec.start);
        }
        let starts = self
            .starts
            .iter()
            .map(|(name, value)| Ok((position(name)?, *value)));
        let inherited = self.inherited_starts(&specs)?.into_iter().map(Ok);
        let starts = inherited.chain(starts).collect::<Result<Vec<_>>>()?;
        for &(p, value) in starts.iter().filter(|(_, value)| value.is_finite()) {
            specs[p].start = specs[p].clamp(value);
        }
        criterion.model.refine_start(&mut specs)?;
        specs
            .iter_mut()
            .for_each(|spec| spec.start = spec.clamp(spec.start));
        for (p, value) in starts {
            let spec = &mut specs[p];
            if spec.is_held() && value.is_finite() {
                continue;
            }
            if !value.is_finite() || spec.clamp(value) != value {
                return refuse(
                    &spec.name,
                    format!(
                        "its start, {value}, is outside its range, {} to {}",
                        spec.lower, spec.upper
                    ),
                );
            }
            spec.start = value;
        }
        Ok(specs)
    }
}

//! The settings of a fit.

use super::search::Progress;
use super::{Covariance, Criterion, Fit, Model, ParameterSpec, signs, spec};
use crate::mc::{DEFAULT_SEED, Draws};
use crate::{Error, Result};

/// Fits a [`Model`] by simulated maximum likelihood, on rayon's current thread pool.
///
/// The same model, settings and seed give the same bits on any number of threads.
#[derive(Clone, Debug)]
#[must_use]
pub struct Estimator {
    draws: Draws,
    seed: u64,
    starts: Vec<(String, f64)>,
    bounds: Vec<(String, f64, f64)>,
    covariance: Option<Covariance>,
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
            draws: Draws::sobol(2048),
            seed: DEFAULT_SEED,
            starts: Vec::new(),
            bounds: Vec::new(),
            covariance: None,
            max_iterations: 300,
        }
    }

    /// Uses exactly these draws for each observation.
    pub fn draws(mut self, draws: Draws) -> Self {
        self.draws = draws;
        self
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

    /// Keeps a parameter within bounds, which may be infinite.
    pub fn bound(mut self, name: impl Into<String>, lower: f64, upper: f64) -> Self {
        self.bounds.push((name.into(), lower, upper));
        self
    }

    /// Holds a parameter at a value.
    pub fn hold(self, name: impl Into<String>, value: f64) -> Self {
        self.bound(name, value, value)
    }

    /// Uses this kind of covariance. The default is the sandwich, or its small-sample form when
    /// observations or clusters are few.
    pub fn covariance(mut self, kind: Covariance) -> Self {
        self.covariance = Some(kind);
        self
    }

    /// Gives up after this many Newton steps in all. The default is 300.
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
        // From inside the pool, a pass finds the other threads awake.
        rayon::scope(|_| {
            let criterion = Criterion::new(model, self.draws, self.seed)?;
            let mut progress = Progress::new(self.specs(&criterion)?, self.max_iterations);
            let mut fit = progress
                .fit_fixed(&criterion)
                .map_err(|error| match error {
                    Error::NotFinite { place, cause } if progress.iterations == 0 => {
                        Error::not_finite(place, format!("{cause} at the starting values"))
                    }
                    other => other,
                })?;
            if !fit.stop.is_converged() {
                return Err(Error::NotConverged { fit: Box::new(fit) });
            }
            if let Some(kind) = self.covariance {
                fit.set_covariance(kind)?;
            }
            Ok(fit)
        })
    }

    /// The model's parameters under the user's bounds and starts.
    fn specs(&self, criterion: &Criterion) -> Result<Vec<ParameterSpec>> {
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
        let starts = starts.collect::<Result<Vec<_>>>()?;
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

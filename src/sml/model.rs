//! What a model tells the estimator.

use nalgebra::DMatrix;

use super::pass::differences;
use super::{Block, ParameterSpec, Reduced};
use crate::Result;
use crate::data::{Levels, Sample};

/// A likelihood in which each observation is an integral, pᵢ(θ) = E[mᵢ(θ, u)].
///
/// A model supplies ln mᵢ and its gradient in θ at given draws u. The estimator does the rest:
/// the draws, the averaging, the threads and the error report.
///
/// # Examples
///
/// Measurements y = μ + σu + e, with u and e standard normal:
///
/// ```
/// use simlik::sml::{Block, Estimator, Latent, Model, ParameterSpec};
///
/// struct Noisy(Vec<f64>);
///
/// impl Model for Noisy {
///     fn observations(&self) -> usize { self.0.len() }
///     fn latent(&self) -> Latent { Latent::normal(1) }
///     fn parameters(&self) -> Vec<ParameterSpec> {
///         vec![ParameterSpec::new("mu", 0.0).mean_of(0), ParameterSpec::new("sigma", 1.0).loading(0, 0)]
///     }
///     fn evaluate(&self, observation: usize, theta: &[f64], block: &mut Block) {
///         block.for_each_draw(|u, gradient| {
///             let e = self.0[observation] - theta[0] - theta[1] * u[0];
///             gradient.copy_from_slice(&[e, e * u[0]]);
///             -0.5 * e * e
///         });
///     }
/// }
///
/// // The variance of these is 5 = σ² + 1.
/// let fit = Estimator::new().fit(&Noisy(vec![-2.0, 0.0, 2.0, 4.0]))?;
/// assert!((fit.parameter("sigma")?.estimate - 2.0).abs() < 0.1);
/// # Ok::<(), simlik::Error>(())
/// ```
pub trait Model: Sync {
    /// The number of independent observations: people, in a panel.
    fn observations(&self) -> usize;

    /// The parameters, in the order of θ.
    fn parameters(&self) -> Vec<ParameterSpec>;

    /// The unobserved variables u.
    fn latent(&self) -> Latent;

    /// Writes ln mᵢ(θ, u) and its gradient for every draw of the block.
    ///
    /// −∞ is a contribution of zero, and its gradient is ignored. NaN says that θ is outside the
    /// model's domain: the optimiser then takes a shorter step.
    fn evaluate(&self, observation: usize, theta: &[f64], block: &mut Block);

    /// Adds Σ weight · ∇² ln mᵢ(θ, u) over the block's draws to the lower triangle of `hessian`.
    ///
    /// The call follows [`evaluate`](Self::evaluate) on the same block, whose draws are as
    /// they were, but whose results have been used up. The default takes central
    /// differences of the gradient, at two evaluations per parameter.
    fn add_hessian(
        &self,
        observation: usize,
        theta: &[f64],
        block: &mut Block,
        weights: &[f64],
        hessian: &mut DMatrix<f64>,
    ) {
        let evaluate = |theta: &[f64], block: &mut Block| self.evaluate(observation, theta, block);
        differences::add_hessian(&evaluate, theta, block, weights, hessian);
    }

    /// Says why the model has no likelihood, if it has none; every criterion and fit asks.
    ///
    /// # Errors
    ///
    /// When its data cannot be fitted.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    // The hidden methods are for this crate's own models, and may change in any release.

    /// Improves the starting values, given the user's bounds and held parameters. The user's own
    /// starts are in place, and are put back afterwards.
    #[doc(hidden)]
    fn refine_start(&self, _parameters: &mut [ParameterSpec]) -> Result<()> {
        Ok(())
    }

    /// Where other points have the same exact likelihood as θ, as when classes change places: the
    /// one to report, if it is not θ. The fit moves there, unless the user's bounds tell them apart.
    #[doc(hidden)]
    fn canonical(&self, _theta: &[f64]) -> Option<Vec<f64>> {
        None
    }

    /// What a parameter that shifts a μ is multiplied by.
    #[doc(hidden)]
    fn shift_factor(&self, _observation: usize, _parameter: usize) -> f64 {
        1.0
    }

    /// The same model in fewer parameters for each observation.
    #[doc(hidden)]
    fn reduced(&self) -> Option<Box<dyn Reduced + '_>> {
        None
    }

    /// The observations' weights and clusters.
    fn sample(&self) -> Sample {
        Sample::new()
    }

    /// Functions of θ to report beside it, such as the correlations that a Cholesky factor implies.
    fn derived(&self, _theta: &[f64]) -> Vec<Derived> {
        Vec::new()
    }

    /// What the printed fit says of the model.
    fn describe(&self) -> Description {
        Description::new("Simulated likelihood").size(self.observations(), "observations")
    }

    /// How messages name an observation.
    fn label(&self, observation: usize) -> String {
        format!("observation {observation}")
    }
}

/// A model's unobserved variables: independent standard normals, then uniforms on (0, 1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Latent {
    pub(crate) normal: usize,
    pub(crate) uniform: usize,
}

impl Latent {
    /// This many standard normals. With none, the likelihood is exact and nothing is simulated.
    pub fn normal(count: usize) -> Self {
        Self {
            normal: count,
            uniform: 0,
        }
    }

    /// This many uniforms.
    pub fn uniform(count: usize) -> Self {
        Self::normal(0).and_uniform(count)
    }

    /// Appends uniforms.
    #[must_use]
    pub fn and_uniform(mut self, count: usize) -> Self {
        self.uniform = self.uniform.saturating_add(count);
        self
    }

    pub(crate) fn dimension(self) -> usize {
        self.normal.saturating_add(self.uniform)
    }
}

/// A function of θ, whose errors follow from its gradient by the delta method.
#[derive(Clone, Debug, PartialEq)]
pub struct Derived {
    /// The name under which the fit reports it.
    pub name: String,
    /// Its value at θ.
    pub value: f64,
    /// Its gradient in θ.
    pub gradient: Vec<f64>,
}

/// A model's account of itself, which the fit keeps and prints.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// The kind of model.
    pub title: String,
    /// Counts and what they count, such as 361 people.
    pub sizes: Vec<(usize, String)>,
    /// The log likelihood of the model that explains nothing, where there is one. It gives ρ².
    pub null_log_likelihood: Option<f64>,
    /// What the names of the parameters leave unsaid. A fit serves a model that has the same.
    pub(crate) specification: Vec<String>,
    /// The levels of each category that the model read, which other data must keep to.
    pub levels: Levels,
}

impl Description {
    /// A description with a title alone.
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            sizes: Vec::new(),
            null_log_likelihood: None,
            specification: Vec::new(),
            levels: Levels::new(),
        }
    }

    /// Adds a count.
    #[must_use]
    pub fn size(mut self, count: usize, of: impl Into<String>) -> Self {
        self.sizes.push((count, of.into()));
        self
    }
}

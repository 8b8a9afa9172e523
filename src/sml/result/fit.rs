//! The result of an estimation.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::boundary;
use super::covariance::{Errors, Moments};
use crate::mc::Draws;
use crate::sml::pass::survey::{Contributions, Survey};

use crate::sml::{
    Covariance, Criterion, Description, Parameter, ParameterSpec, Status, Stop, spec,
};
use crate::{Error, Result};

/// Estimates with their errors. Printing it gives the table.
///
/// It is plain data, and borrows nothing from the model.
///
/// # Examples
///
/// ```
/// # use simlik::models::{Coefficients, Custom};
/// # let counts = [0.0, 1.0, 1.0, 3.0, 4.0, 9.0, 17.0];
/// # let model = Custom::new(counts.len(), Coefficients::new().normal(["rate"]), |person, beta| {
/// #     counts[person] * beta[0] - beta[0].exp()
/// # })?;
/// use simlik::sml::{Covariance, Estimator};
///
/// let fit = Estimator::new().fit(&model)?;
/// println!("{fit}");
/// let spread = fit.parameter("sd.rate")?;
/// assert!(spread.simulation_error < spread.std_error);
/// let classical = fit.with_covariance(Covariance::Hessian)?;
/// let median = classical.delta("median count", ["rate"], |p| p[0].exp())?;
/// let (low, high) = median.interval(0.95)?;
/// assert!(low < median.estimate && median.estimate < high);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    pub(crate) description: Description,
    pub(crate) parameters: Vec<Parameter>,
    /// The least and the greatest value of each.
    pub(crate) ranges: Vec<(f64, f64)>,
    pub(crate) derived: Vec<Parameter>,
    /// The derived parameters' gradients in θ.
    pub(crate) gradients: Vec<DVector<f64>>,
    pub(crate) moments: Moments,
    pub(crate) kind: Covariance,
    pub(crate) errors: Errors,
    pub(crate) log_likelihood: f64,
    pub(crate) log_likelihood_error: f64,
    pub(crate) log_likelihood_bias: f64,
    pub(crate) is_corrected: bool,
    pub(crate) contributions: Arc<Contributions>,
    pub(crate) size: f64,
    pub(crate) total_weight: f64,
    pub(crate) draws: Option<Draws>,
    /// The accuracy for which the draws were chosen, if the user did not choose them.
    pub(crate) target: Option<f64>,
    pub(crate) seed: u64,
    pub(crate) stop: Stop,
    pub(crate) iterations: usize,
}

impl Fit {
    /// A fit whose errors are infinite until a covariance is set.
    pub(crate) fn new(
        criterion: &Criterion,
        specs: &[ParameterSpec],
        theta: &DVector<f64>,
        iterations: usize,
        stop: Stop,
        survey: &Survey,
    ) -> Result<Self> {
        let moments = Moments::new(criterion, survey);
        let statuses = boundary::statuses(specs, theta, &moments);
        let parameters = specs.iter().zip(theta).zip(&statuses);
        let parameters = parameters.map(|((spec, &value), &status)| {
            Parameter::new(spec.name.clone(), value, status, spec.note.clone())
        });
        let (mut derived, mut gradients) = (Vec::new(), Vec::new());
        for function in criterion.model.derived(theta.as_slice()) {
            if function.gradient.len() != theta.len() {
                let cause = format!(
                    "its gradient has {} values for {} parameters",
                    function.gradient.len(),
                    theta.len()
                );
                return Err(Error::invalid(
                    format!("derived parameter `{}`", function.name),
                    cause,
                ));
            }
            let inputs = statuses
                .iter()
                .zip(&function.gradient)
                .filter(|(_, slope)| **slope != 0.0);
            let status = Status::of_function(inputs.map(|(status, _)| *status));
            derived.push(Parameter::new(function.name, function.value, status, None));
            gradients.push(DVector::from_vec(function.gradient));
        }
        let unknown = DMatrix::from_diagonal_element(theta.len(), theta.len(), f64::INFINITY);
        Ok(Self {
            description: criterion.model.describe(),
            parameters: parameters.collect(),
            ranges: specs.iter().map(ParameterSpec::range).collect(),
            derived,
            gradients,
            kind: moments.default_kind(),
            moments,
            errors: Errors {
                bread: unknown.clone(),
                covariance: unknown.clone(),
                simulation_covariance: unknown,
                bias: DVector::zeros(theta.len()),
            },
            log_likelihood: survey.evaluation.value * criterion.total_weight,
            log_likelihood_error: survey.covariance[(0, 0)].sqrt(),
            log_likelihood_bias: survey.bias[0],
            is_corrected: false,
            contributions: survey.contributions.clone(),
            size: criterion.size,
            total_weight: criterion.total_weight,
            draws: (!criterion.is_exact()).then(|| {
                criterion
                    .draws
                    .with_count(criterion.mean_draws().round() as usize)
            }),
            target: None,
            seed: criterion.seed,
            stop,
            iterations,
        })
    }

    pub(crate) fn statuses(&self) -> Vec<Status> {
        self.parameters
            .iter()
            .map(|parameter| parameter.status)
            .collect()
    }

    pub(crate) fn set_distance(&mut self, distance: &DVector<f64>) {
        let of_derived = self.gradients.iter().map(|gradient| gradient.dot(distance));
        let distances = distance.iter().copied().chain(of_derived);
        for (parameter, distance) in self
            .parameters
            .iter_mut()
            .chain(&mut self.derived)
            .zip(distances)
        {
            parameter.distance_to_exact = Some(distance);
        }
    }

    pub(crate) fn set_covariance(&mut self, kind: Covariance) -> Result<()> {
        let errors = self.moments.errors(kind, &self.statuses()).ok_or_else(|| {
            let cause = match kind {
                Covariance::OuterProduct => {
                    "the scores do not span the parameters, or the Hessian is not definite"
                }
                Covariance::SmallSample if self.moments.units < 2.0 => {
                    "it needs two observations or clusters"
                }
                _ => {
                    "the Hessian is not negative definite, or the variables need units less extreme"
                }
            };
            Error::invalid(format!("the covariance ({kind})"), cause)
        })?;
        let count = self.parameters.len();
        for (p, parameter) in self.parameters.iter_mut().enumerate() {
            parameter.set_errors(&DVector::from_fn(count, |q, _| f64::from(p == q)), &errors);
        }
        for (parameter, gradient) in self.derived.iter_mut().zip(&self.gradients) {
            parameter.set_errors(gradient, &errors);
        }
        (self.kind, self.errors) = (kind, errors);
        Ok(())
    }

    /// The same fit with its errors from another kind of covariance.
    ///
    /// A new fit has the sandwich, or its small-sample form when observations or clusters are few.
    ///
    /// # Errors
    ///
    /// When the matrix that this kind inverts is singular.
    pub fn with_covariance(&self, kind: Covariance) -> Result<Self> {
        let mut fit = self.clone();
        fit.set_covariance(kind)?;
        Ok(fit)
    }

    /// The parameters, in the order of θ.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// What the parameters imply, such as the standard deviations and correlations of a
    /// correlated fit.
    pub fn derived(&self) -> &[Parameter] {
        &self.derived
    }

    /// A parameter, or a derived one, by name.
    ///
    /// # Errors
    ///
    /// When there is none; the message lists the names.
    pub fn parameter(&self, name: &str) -> Result<Parameter> {
        Ok(self.find(name)?.1.clone())
    }

    /// The same, with its position among the parameters and then the derived ones.
    pub(super) fn find(&self, name: &str) -> Result<(usize, &Parameter)> {
        let all: Vec<_> = self.parameters.iter().chain(&self.derived).collect();
        let position = spec::position(all.iter().map(|one| one.name.as_str()), name)?;
        Ok((position, all[position]))
    }

    /// θ̂.
    pub fn estimates(&self) -> Vec<f64> {
        self.parameters
            .iter()
            .map(|parameter| parameter.estimate)
            .collect()
    }

    /// The covariance of θ̂, of data and simulation together.
    pub fn covariance(&self) -> &DMatrix<f64> {
        &self.errors.covariance
    }

    /// The kind of that covariance.
    pub fn covariance_kind(&self) -> Covariance {
        self.kind
    }

    /// The simulated log likelihood at θ̂: a sum, under weights as they were given.
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// Its standard deviation over fresh draws; zero when nothing is simulated.
    pub fn log_likelihood_error(&self) -> f64 {
        self.log_likelihood_error
    }

    /// Its bias, which is downward: the log likelihood minus this is the corrected one.
    pub fn log_likelihood_bias(&self) -> f64 {
        self.log_likelihood_bias
    }

    /// McFadden's ρ², where the model has a null log likelihood.
    pub fn rho_squared(&self) -> Option<f64> {
        let null = self
            .description
            .null_log_likelihood
            .filter(|&null| null < 0.0)?;
        Some(1.0 - self.log_likelihood / null)
    }

    /// Akaike's criterion, 2k − 2 ln L, for the k parameters that were not held.
    pub fn aic(&self) -> f64 {
        2.0 * (self.estimated() as f64 - self.log_likelihood)
    }

    /// The Bayesian criterion, k ln n − 2 ln L, for n independent observations: people, in a panel.
    pub fn bic(&self) -> f64 {
        self.estimated() as f64 * self.size.ln() - 2.0 * self.log_likelihood
    }

    /// The model's title, sizes and null log likelihood.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// The draws for each observation, or their mean number if the fit chose them; none when the
    /// likelihood is exact.
    pub fn draws(&self) -> Option<Draws> {
        self.draws
    }

    /// The seed of the draws.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Why the search ended.
    pub fn stop(&self) -> &Stop {
        &self.stop
    }

    /// The steps that the search took.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    fn estimated(&self) -> usize {
        self.parameters
            .iter()
            .filter(|parameter| parameter.status != Status::Held)
            .count()
    }
}

//! One row of a fit's table.

use nalgebra::DVector;

use super::covariance::Errors;
use crate::Result;
use crate::mc::{check_level, t_quantile, two_sided_p};

/// An estimate with its errors.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its value.
    pub estimate: f64,
    /// The whole standard error, of data and simulation together. It is zero for a parameter that
    /// is held or on a bound, and infinite in a failed fit whose Hessian is not definite.
    pub std_error: f64,
    /// The standard deviation of the estimate over fresh draws, with the data fixed.
    pub simulation_error: f64,
    /// The mean shift that finite draws cause: the estimate minus this is the corrected one.
    pub simulation_bias: f64,
    /// Under fixed draws that are not adapted: the estimate minus the one that maximises the exact
    /// likelihood, found on adapted draws. Unlike the two figures above, it stays true when a few
    /// draws carry all the weight. There is none where the model has no normal variables, or that
    /// search fails.
    pub distance_to_exact: Option<f64>,
    /// Whether it was free to move.
    pub status: Status,
    /// What the model says a reader must know of it.
    pub note: Option<String>,
}

/// Whether a parameter lies inside its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It does, so its z, p and interval mean what they usually do.
    Free,
    /// The user held it.
    Held,
    /// It lies on a bound. The other errors are those with it held there.
    AtBound,
    /// It is a standard deviation or a Cholesky element whose best value is zero, to within the
    /// simulation error. Its standard error comes from the curvature there.
    AtZero,
}

impl Status {
    /// That of a function of parameters with these statuses.
    pub(super) fn of_function(mut inputs: impl Iterator<Item = Self> + Clone) -> Self {
        let free = inputs.clone().find(|&status| status == Self::Free);
        free.or(inputs.next()).unwrap_or(Self::AtBound)
    }
}

impl Parameter {
    pub(crate) fn new(name: String, estimate: f64, status: Status, note: Option<String>) -> Self {
        let std_error = if status == Status::Held {
            0.0
        } else {
            f64::INFINITY
        };
        Self {
            name,
            estimate,
            std_error,
            simulation_error: std_error,
            simulation_bias: 0.0,
            distance_to_exact: None,
            status,
            note,
        }
    }

    /// Sets the errors of a function of θ with this gradient.
    pub(crate) fn set_errors(&mut self, gradient: &DVector<f64>, errors: &Errors) {
        let terms: Vec<_> = gradient
            .iter()
            .copied()
            .enumerate()
            .filter(|&(_, slope)| slope != 0.0)
            .collect();
        let spread = |covariance: &nalgebra::DMatrix<f64>| {
            let pairs = terms.iter().flat_map(|a| terms.iter().map(move |b| (a, b)));
            pairs
                .map(|(&(p, a), &(q, b))| a * covariance[(p, q)] * b)
                .sum::<f64>()
                .abs()
                .sqrt()
        };
        self.std_error = spread(&errors.covariance);
        self.simulation_error = spread(&errors.simulation_covariance);
        self.simulation_bias = gradient.dot(&errors.bias);
    }

    /// The estimate over its standard error, where that is a valid test of zero.
    pub fn z(&self) -> Option<f64> {
        let is_valid =
            self.status == Status::Free && self.std_error > 0.0 && self.std_error.is_finite();
        is_valid.then(|| self.estimate / self.std_error)
    }

    /// The two-sided p value of [`z`](Self::z).
    pub fn p_value(&self) -> Option<f64> {
        self.z().map(|z| two_sided_p(z, f64::INFINITY))
    }

    /// The Wald interval at a confidence level such as 0.95.
    ///
    /// # Errors
    ///
    /// When the level is not between 0 and 1.
    pub fn interval(&self, level: f64) -> Result<(f64, f64)> {
        check_level(level)?;
        let reach = t_quantile(0.5 + 0.5 * level, f64::INFINITY) * self.std_error;
        Ok((self.estimate - reach, self.estimate + reach))
    }
}

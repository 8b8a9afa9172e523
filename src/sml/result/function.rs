//! A user's function of named parameters.

use nalgebra::{DMatrix, DVector};

use crate::sml::{Fit, Parameter, Status};
use crate::{Error, Result};

/// Named parameters as functions of θ, in which a derived one is taken to be linear.
pub(super) struct Arguments {
    pub parameters: Vec<Parameter>,
    pub values: DVector<f64>,
    pub jacobian: DMatrix<f64>,
    pub theta: DVector<f64>,
}

impl Arguments {
    pub fn new(fit: &Fit, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let found = names.into_iter().map(|name| fit.find(name.as_ref()));
        let (positions, parameters): (Vec<usize>, Vec<&Parameter>) =
            found.collect::<Result<_>>()?;
        if positions.is_empty() {
            return Err(Error::invalid("the function", "it names no parameter"));
        }
        let (rows, count) = (positions.len(), fit.parameters.len());
        let slope = |row: usize, p: usize| match positions[row].checked_sub(count) {
            Some(derived) => fit.gradients[derived][p],
            None => f64::from(positions[row] == p),
        };
        Ok(Self {
            values: DVector::from_fn(rows, |row, _| parameters[row].estimate),
            parameters: parameters.into_iter().cloned().collect(),
            jacobian: DMatrix::from_fn(rows, count, slope),
            theta: DVector::from_vec(fit.estimates()),
        })
    }

    /// The values of `function` at θ, if all are finite.
    pub fn apply(&self, function: &dyn Fn(&[f64]) -> Vec<f64>, theta: &[f64]) -> Result<Vec<f64>> {
        let point = &self.values + &self.jacobian * (DVector::from_row_slice(theta) - &self.theta);
        let values = function(point.as_slice());
        values
            .into_iter()
            .map(|value| self.finite(value, &point))
            .collect()
    }

    /// A function's value at these arguments, or an error that lists them.
    pub fn finite(&self, value: f64, point: &DVector<f64>) -> Result<f64> {
        if value.is_finite() {
            return Ok(value);
        }
        let pairs = self.parameters.iter().zip(point);
        let place: Vec<_> = pairs
            .map(|(one, x)| format!("`{}` = {x}", one.name))
            .collect();
        Err(Error::not_finite(
            format!("at {}", place.join(", ")),
            format!("the function is {value}"),
        ))
    }
}

impl Fit {
    /// A smooth function of the named parameters, with its errors by the delta method.
    ///
    /// `function` gets their values in the order of `names`, which may include derived ones.
    /// For a ratio whose denominator is not far from zero, prefer [`krinsky_robb`](Self::krinsky_robb).
    ///
    /// # Examples
    ///
    /// ```
    /// # fn example(fit: simlik::sml::Fit) -> simlik::Result<()> {
    /// let wtp = fit.delta("wtp", ["time", "cost"], |p| p[0] / p[1])?;
    /// let (low, high) = wtp.interval(0.95)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// When a name is unknown, the fit has no covariance, or the function is not finite at or
    /// beside the estimates.
    pub fn delta(
        &self,
        name: impl Into<String>,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        function: impl Fn(&[f64]) -> f64,
    ) -> Result<Parameter> {
        let arguments = Arguments::new(self, names)?;
        let at = |theta: &[f64]| arguments.apply(&|point| vec![function(point)], theta);
        let value = at(arguments.theta.as_slice())?[0];
        Ok(Parameter {
            status: Status::of_function(arguments.parameters.iter().map(|one| one.status)),
            ..self.propagate(1, &at)?[0].parameter(name.into(), value, 0.0)
        })
    }
}

//! Wald tests.

use std::fmt;

use nalgebra::{DMatrix, DVector};
use statrs::function::gamma::checked_gamma_ur;

use super::function::Arguments;
use super::summary::number;
use crate::mc::eigen;
use crate::sml::{Fit, Status};
use crate::{Error, Result};

/// The result of [`Fit::wald`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Wald {
    /// r′V⁻¹r, for the restrictions' values r and their covariance V.
    pub statistic: f64,
    /// The number of restrictions.
    pub degrees: usize,
    /// The chi-square tail beyond the statistic.
    pub p_value: f64,
}

impl Fit {
    /// Tests that every value of `restrictions`, a function of the named parameters, is zero.
    ///
    /// It uses the fit's covariance, so it allows for weights, clusters and simulation error. It is
    /// not valid for a null on a boundary, such as a standard deviation of zero: use
    /// [`likelihood_ratio`](Self::likelihood_ratio) there.
    ///
    /// # Examples
    ///
    /// ```
    /// # fn example(fit: simlik::sml::Fit) -> simlik::Result<()> {
    /// let equal = fit.wald(["walk", "wait"], |p| [p[0] - p[1]])?;
    /// let both_zero = fit.wald(["walk", "wait"], |p| p.to_vec())?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// When a parameter is unknown, held or on a boundary, the fit has no covariance, or the
    /// restrictions are not finite or not independent.
    pub fn wald<R: Into<Vec<f64>>>(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        restrictions: impl Fn(&[f64]) -> R,
    ) -> Result<Wald> {
        self.test_restrictions(&Arguments::new(self, names)?, &|point| {
            restrictions(point).into()
        })
    }

    fn test_restrictions(
        &self,
        arguments: &Arguments,
        restrictions: &dyn Fn(&[f64]) -> Vec<f64>,
    ) -> Result<Wald> {
        let refuse = |cause: &str| Err(Error::invalid("the Wald test", cause));
        if let Some(one) = arguments
            .parameters
            .iter()
            .find(|one| one.status != Status::Free)
        {
            return refuse(&format!("`{}` is held or on a boundary", one.name));
        }
        let at = |theta: &[f64]| arguments.apply(restrictions, theta);
        let (axes, values) = (
            self.axes()?,
            DVector::from_vec(at(arguments.theta.as_slice())?),
        );
        let degrees = values.len();
        if !(1..=arguments.parameters.len()).contains(&degrees) {
            return refuse("it needs a restriction, and no more of them than parameters");
        }
        let mut covariance = DMatrix::zeros(degrees, degrees);
        for j in 0..axes.directions.ncols() {
            let slopes = DVector::from_vec(axes.slopes(j, &arguments.theta, &at)?);
            if slopes.len() != degrees {
                return refuse("the number of restrictions varies");
            }
            covariance += &slopes * slopes.transpose();
        }
        // As correlations, so that units do not decide what is singular.
        let scale = DMatrix::from_diagonal(&covariance.diagonal().map(|v: f64| v.sqrt().recip()));
        let (variances, vectors) = eigen(&scale * covariance * &scale);
        if variances.min() < 1e-10 {
            return refuse(
                "a restriction follows from the others, or does not vary with the parameters",
            );
        }
        let turned = vectors.tr_mul(&(scale * values));
        let statistic = turned.dot(&turned.component_div(&variances));
        Ok(Wald {
            statistic,
            degrees,
            p_value: chi_square_tail(statistic, degrees),
        })
    }
}

/// P(χ² ≥ x). With no degrees of freedom, χ² is zero.
pub(super) fn chi_square_tail(x: f64, degrees: usize) -> f64 {
    if x <= 0.0 {
        1.0
    } else if degrees == 0 || x == f64::INFINITY {
        0.0
    } else {
        checked_gamma_ur(0.5 * degrees as f64, 0.5 * x).unwrap_or(f64::NAN)
    }
}

impl fmt::Display for Wald {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (statistic, p) = (number(self.statistic, 4), number(self.p_value, 3));
        write!(
            f,
            "Wald statistic {statistic} against χ²({}): p = {p}",
            self.degrees
        )
    }
}

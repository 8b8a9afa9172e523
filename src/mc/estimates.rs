//! Several means from the same draws.

use nalgebra::{DMatrix, DVector};

use super::moments::JointMoments;
use super::{Estimate, Transformed};
use crate::{Error, Result};

/// The estimates of several integrals from the same points, with their covariance.
///
/// # Examples
///
/// The mean of eˣ over the unit interval, with x as a control variate:
///
/// ```
/// use simlik::mc::{Draws, Integrator};
///
/// let both = Integrator::uniform(1)
///     .draws(Draws::pseudo_random(1000))
///     .integrate_vector(2, |x, out| out.copy_from_slice(&[x[0].exp(), x[0]]))?;
/// assert!(both.controlled(&[0.5])?.std_error() < both.each()[0].std_error() / 5.0);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Estimates {
    moments: JointMoments,
}

impl Estimates {
    pub(super) fn new(moments: JointMoments) -> Result<Self> {
        Estimate::new(moments.each[0])?;
        Ok(Self { moments })
    }

    /// Each one on its own.
    pub fn each(&self) -> Vec<Estimate> {
        self.moments
            .each
            .iter()
            .map(|&moments| Estimate { moments })
            .collect()
    }

    /// The simulation covariance of the means.
    pub fn covariance(&self) -> DMatrix<f64> {
        let errors: Vec<_> = self.each().iter().map(Estimate::std_error).collect();
        self.moments
            .correlation()
            .map_with_location(|i, j, correlation| correlation * errors[i] * errors[j])
    }

    /// A smooth function of the means, with its bias and variance by the delta method.
    ///
    /// # Errors
    ///
    /// When the function is not finite within a standard error of the means.
    pub fn map(&self, function: impl Fn(&[f64]) -> f64) -> Result<Transformed> {
        let (means, errors): (Vec<_>, Vec<_>) = self
            .each()
            .iter()
            .map(|one| (one.value(), one.std_error()))
            .unzip();
        let at = |shift: &DVector<f64>| {
            let point: Vec<_> = (0..means.len())
                .map(|i| means[i] + errors[i] * shift[i])
                .collect();
            let value = function(&point);
            value.is_finite().then_some(value).ok_or_else(|| {
                Error::not_finite(
                    format!("at the means {point:?}"),
                    format!("the function is {value}"),
                )
            })
        };
        // Differences along the covariance's axes give the gradient's and the Hessian's parts.
        let (variances, axes) = super::eigen(self.moments.correlation());
        let (value, mut bias, mut std_error) = (at(&DVector::zeros(means.len()))?, 0.0, 0f64);
        for (axis, variance) in axes.column_iter().zip(&variances) {
            let step = axis * variance.max(0.0).sqrt();
            let (above, below) = (at(&step)? - value, at(&-step)? - value);
            bias += 0.5 * (above + below);
            std_error = std_error.hypot(0.5 * (above - below));
        }
        Ok(Transformed {
            value,
            bias,
            std_error,
        })
    }

    /// The first integral with the others as control variates, given their exact values.
    ///
    /// The regression is across the replicates, so it costs a degree of freedom for each control.
    ///
    /// # Errors
    ///
    /// Unless there is one finite value for each of the others, they vary independently, and they
    /// leave at least three replicates.
    pub fn controlled(&self, exact: &[f64]) -> Result<Estimate> {
        let (target, controls) = (self.moments.each[0], &self.each()[1..]);
        let refuse = |cause: String| Error::invalid("the control variates", cause);
        if exact.len() != controls.len() || exact.iter().any(|value| !value.is_finite()) {
            return Err(refuse(format!(
                "they need {} finite exact values",
                controls.len()
            )));
        }
        let left = target
            .count
            .checked_sub(controls.len())
            .filter(|&left| left >= 3);
        let left = left.ok_or_else(|| {
            refuse(format!(
                "there are too many for {} replicates",
                target.count
            ))
        })?;
        let (correlation, count) = (self.moments.correlation(), controls.len());
        let varied = controls.iter().all(|control| !control.nothing_varied());
        let among = correlation
            .view((1, 1), (count, count))
            .into_owned()
            .cholesky()
            .filter(|root| varied && root.l_dirty().diagonal().iter().all(|&d| d > 1e-7));
        let among = among
            .ok_or_else(|| refuse("one does not vary, or is a combination of the others".into()))?;
        // Everything is in standard errors here.
        let gaps = DVector::from_fn(count, |i, _| {
            (controls[i].value() - exact[i]) / controls[i].std_error()
        });
        let with_target = correlation.view((1, 0), (count, 1)).column(0).into_owned();
        let slopes = among.solve(&with_target);
        let freedom = (target.count - 1) as f64;
        let unexplained =
            (1.0 - slopes.dot(&with_target)).max(f64::EPSILON) * freedom / (left - 1) as f64;
        let variance = unexplained * (1.0 + gaps.dot(&among.solve(&gaps)) / freedom);
        Estimate::new(target.adjusted(-slopes.dot(&gaps), variance, left))
    }
}

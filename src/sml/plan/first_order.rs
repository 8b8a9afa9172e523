//! The estimator's variance and bias to first order in 1/R.

use nalgebra::{DMatrix, DVector};

use super::positive;
use crate::{Error, Result};

/// The moments that set the estimator's error under R independent draws for each of n observations:
/// the curvature A, the score's variance Ω, its variance Ψ over single draws, and its bias b/R.
///
/// [`Fit::first_order`](crate::sml::Fit::first_order) estimates them from a pilot fit.
///
/// # Examples
///
/// ```
/// use simlik::sml::plan::FirstOrder;
///
/// let plan = FirstOrder::scalar(4.0, 9.0, 16.0, 0.3)?;
/// assert!((plan.std_errors(25, 10_000)?[0] - 0.007762).abs() < 1e-6);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct FirstOrder {
    inverse: DMatrix<f64>,
    omega: DMatrix<f64>,
    psi: DMatrix<f64>,
    b: DVector<f64>,
}

impl FirstOrder {
    /// From A, Ω, Ψ and b.
    ///
    /// # Errors
    ///
    /// When the sizes differ, an entry is not finite, a matrix is not symmetric, A is not positive
    /// definite, or Ω or Ψ gives a parameter a negative variance.
    pub fn new(
        a: DMatrix<f64>,
        omega: DMatrix<f64>,
        psi: DMatrix<f64>,
        b: DVector<f64>,
    ) -> Result<Self> {
        if b.is_empty() || b.iter().any(|entry| !entry.is_finite()) {
            return Err(Error::invalid(
                "b",
                "it needs one finite value for each parameter",
            ));
        }
        for (name, matrix) in [("A", &a), ("Ω", &omega), ("Ψ", &psi)] {
            if matrix.shape() != (b.len(), b.len()) {
                return Err(Error::invalid(
                    name,
                    format!("it is not {0} by {0}, to match b", b.len()),
                ));
            }
            if !matrix.iter().all(|entry| entry.is_finite())
                || (matrix - matrix.transpose()).amax() > 1e-8 * matrix.amax()
            {
                return Err(Error::invalid(name, "it is not finite and symmetric"));
            }
        }
        let inverse = a
            .cholesky()
            .ok_or_else(|| Error::invalid("A", "it is not positive definite"))?
            .inverse();
        for (name, matrix) in [("Ω", &omega), ("Ψ", &psi)] {
            if (&inverse * matrix * &inverse).diagonal().min() < 0.0 {
                return Err(Error::invalid(
                    name,
                    "it gives a parameter a negative variance",
                ));
            }
        }
        Ok(Self {
            inverse,
            omega,
            psi,
            b,
        })
    }

    /// The same for a single parameter.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn scalar(a: f64, omega: f64, psi: f64, b: f64) -> Result<Self> {
        let [a, omega, psi] = [a, omega, psi].map(|value| DMatrix::from_element(1, 1, value));
        Self::new(a, omega, psi, DVector::from_element(1, b))
    }

    /// Ω + Ψ/R, the variance of √n ∇Q(θ₀).
    ///
    /// # Errors
    ///
    /// This and the methods below refuse a count of zero.
    pub fn score_variance(&self, draws: usize) -> Result<DMatrix<f64>> {
        Ok(&self.omega + &self.psi / positive("the number of draws", draws as f64)?)
    }

    /// A⁻¹(Ω + Ψ/R)A⁻¹, the variance of √n (θ̂ − θ₀).
    pub fn variance(&self, draws: usize) -> Result<DMatrix<f64>> {
        Ok(&self.inverse * self.score_variance(draws)? * &self.inverse)
    }

    /// The standard errors of θ̂.
    pub fn std_errors(&self, draws: usize, observations: usize) -> Result<DVector<f64>> {
        Ok((self.variance(draws)?.diagonal() / count(observations)?).map(f64::sqrt))
    }

    /// A⁻¹b/R, the bias of θ̂, which no number of observations reduces.
    pub fn bias(&self, draws: usize) -> Result<DVector<f64>> {
        Ok(&self.inverse * &self.b / positive("the number of draws", draws as f64)?)
    }

    /// √n b/R, the bias of √n ∇Q(θ₀). Intervals are centred when it is small beside √Ω.
    pub fn root_n_bias(&self, draws: usize, observations: usize) -> Result<DVector<f64>> {
        Ok(
            &self.b
                * (count(observations)?.sqrt() / positive("the number of draws", draws as f64)?),
        )
    }

    /// The fewest draws at which each parameter's simulation error plus the size of its bias is at
    /// most `share` of the standard error that exact maximum likelihood has.
    pub fn draws_for_share(&self, share: f64, observations: usize) -> Result<usize> {
        let exact = self.spread(&self.omega, observations)?;
        self.draws_for(exact * positive("the share", share)?, observations)
    }

    /// The same, with one limit for every parameter in the units of θ.
    pub fn draws_for_error(&self, error: f64, observations: usize) -> Result<usize> {
        self.draws_for(
            DVector::from_element(self.b.len(), positive("the error", error)?),
            observations,
        )
    }

    fn draws_for(&self, limits: DVector<f64>, observations: usize) -> Result<usize> {
        let (errors, biases) = (self.spread(&self.psi, observations)?, self.bias(1)?);
        let draws = (0..limits.len())
            .map(|p| draw_factor(errors[p], biases[p], limits[p]))
            .fold(1.0, f64::max);
        if draws >= usize::MAX as f64 {
            return Err(Error::invalid("the error", "no number of draws reaches it"));
        }
        // Rounding must not add a draw where the answer is whole.
        Ok((draws * (1.0 - 1e-12)).ceil() as usize)
    }

    fn spread(&self, variance: &DMatrix<f64>, observations: usize) -> Result<DVector<f64>> {
        Ok(
            ((&self.inverse * variance * &self.inverse).diagonal() / count(observations)?)
                .map(f64::sqrt),
        )
    }
}

fn count(observations: usize) -> Result<f64> {
    positive("the number of observations", observations as f64)
}

/// The factor f on the draws at which error/√f + |bias|/f equals the limit.
pub(in crate::sml) fn draw_factor(error: f64, bias: f64, limit: f64) -> f64 {
    let [error, bias] = [error, bias.abs()].map(|size| if size > 0.0 { size / limit } else { 0.0 });
    (0.5 * (error + (error * error + 4.0 * bias).sqrt())).powi(2)
}

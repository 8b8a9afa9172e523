//! The errors of functions of θ, by the delta method.

use nalgebra::{DMatrix, DVector};

use crate::Result;
use crate::mc::eigen;
use crate::sml::{Fit, Parameter, Status};

/// The step of a central difference, in standard errors.
const STEP: f64 = 1e-3;

/// What the errors of θ̂ make of one function's.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spread {
    pub variance: f64,
    pub simulation_variance: f64,
    pub bias: f64,
}

impl Spread {
    /// The row for a value that has this simulation error of its own, on top of θ̂'s.
    pub fn parameter(self, name: String, value: f64, own_error: f64) -> Parameter {
        Parameter {
            std_error: self.variance.sqrt().hypot(own_error),
            simulation_error: self.simulation_variance.sqrt().hypot(own_error),
            simulation_bias: self.bias,
            ..Parameter::new(name, value, Status::Free, None)
        }
    }
}

/// Directions in which θ̂'s errors are uncorrelated, each one standard error long.
pub(super) struct Axes {
    /// AA′ is the covariance.
    pub directions: DMatrix<f64>,
    /// Along each: simulation's share of the variance, and its bias.
    shares: DVector<f64>,
    biases: DVector<f64>,
}

impl Axes {
    /// The change in each function of θ for one standard error along axis `j`.
    pub fn slopes(
        &self,
        j: usize,
        theta: &DVector<f64>,
        function: &dyn Fn(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let at = |step: f64| function((theta + self.directions.column(j) * step).as_slice());
        let pairs = at(STEP)?.into_iter().zip(at(-STEP)?);
        Ok(pairs
            .map(|(above, below)| (above - below) / (2.0 * STEP))
            .collect())
    }
}

impl Fit {
    pub(super) fn axes(&self) -> Result<Axes> {
        let errors = &self.errors;
        if !errors.covariance.sum().is_finite() {
            return Err(crate::Error::invalid(
                "the fit",
                "it failed, and has no covariance",
            ));
        }
        // As correlations, so that units do not decide which directions are empty.
        let scales = errors.covariance.diagonal().map(f64::sqrt);
        let inverse = DMatrix::from_diagonal(
            &scales.map(|scale| if scale > 0.0 { scale.recip() } else { 0.0 }),
        );
        let (values, vectors) = eigen(&inverse * &errors.covariance * &inverse);
        let kept: Vec<usize> = (0..values.len()).filter(|&j| values[j] > 1e-14).collect();
        let (roots, vectors) = (
            values.select_rows(&kept).map(f64::sqrt),
            vectors.select_columns(&kept),
        );
        let whiten = DMatrix::from_diagonal(&roots.map(f64::recip)) * vectors.transpose() * inverse;
        let (shares, turn) = eigen(&whiten * &errors.simulation_covariance * whiten.transpose());
        Ok(Axes {
            directions: DMatrix::from_diagonal(&scales)
                * vectors
                * DMatrix::from_diagonal(&roots)
                * &turn,
            shares: shares.map(|share| share.max(0.0)),
            biases: turn.tr_mul(&(whiten * &errors.bias)),
        })
    }

    /// The spreads of `count` smooth functions of θ, at two calls for each free parameter.
    pub(crate) fn propagate(
        &self,
        count: usize,
        function: &dyn Fn(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<Vec<Spread>> {
        let (axes, theta) = (self.axes()?, DVector::from_vec(self.estimates()));
        let mut spreads = vec![Spread::default(); count];
        for j in 0..axes.directions.ncols() {
            for (spread, slope) in spreads.iter_mut().zip(axes.slopes(j, &theta, function)?) {
                spread.variance += slope * slope;
                spread.simulation_variance += axes.shares[j] * slope * slope;
                spread.bias += axes.biases[j] * slope;
            }
        }
        Ok(spreads)
    }
}

//! The checks on a covariance matrix that a user gives.

use nalgebra::DMatrix;

use crate::{Error, Result};

/// Refuses a matrix that is not square, finite and symmetric, or has a variance that is not positive.
pub(super) fn check_covariance(matrix: &DMatrix<f64>) -> Result<()> {
    let refuse = |cause: String| Err(Error::invalid("the covariance", cause));
    if !matrix.is_square() {
        return refuse(format!(
            "it is {} by {}, not square",
            matrix.nrows(),
            matrix.ncols()
        ));
    }
    if let Some(i) =
        (0..matrix.nrows()).find(|&i| !(matrix[(i, i)] > 0.0 && matrix[(i, i)].is_finite()))
    {
        return refuse(format!(
            "it is not positive definite: the variance at ({i}, {i}) is {}",
            matrix[(i, i)]
        ));
    }
    let spreads = matrix.diagonal().map(f64::sqrt);
    for (i, j) in (0..matrix.nrows()).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let (below, above) = (matrix[(i, j)], matrix[(j, i)]);
        if !(below.is_finite() && above.is_finite()) {
            return refuse(format!(
                "it is not finite: ({i}, {j}) is {below}, and ({j}, {i}) is {above}"
            ));
        }
        if (below - above).abs() > 1e-10 * spreads[i] * spreads[j] {
            return refuse(format!(
                "it is not symmetric: ({i}, {j}) is {below}, but ({j}, {i}) is {above}"
            ));
        }
    }
    Ok(())
}

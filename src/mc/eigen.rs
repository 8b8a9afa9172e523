//! The eigenvectors of a symmetric matrix, in bounded time.

use nalgebra::{DMatrix, DVector};

/// A symmetric matrix's eigenvalues and eigenvectors; all values are zero if it has none.
pub(crate) fn eigen(matrix: DMatrix<f64>) -> (DVector<f64>, DMatrix<f64>) {
    let size = matrix.nrows();
    let is_usable = size > 0 && matrix.iter().all(|entry| entry.is_finite());
    match is_usable
        .then(|| matrix.try_symmetric_eigen(f64::EPSILON, 100 * size))
        .flatten()
    {
        Some(eigen) => (eigen.eigenvalues, eigen.eigenvectors),
        None => (DVector::zeros(size), DMatrix::identity(size, size)),
    }
}

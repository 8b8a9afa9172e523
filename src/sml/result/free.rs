//! The parameters that are neither held nor on a boundary.

use nalgebra::DMatrix;

use crate::sml::Status;

#[derive(Debug)]
pub(crate) struct Free {
    /// Where they stand in θ.
    pub positions: Vec<usize>,
}

impl Free {
    pub fn among(statuses: impl Iterator<Item = Status>) -> Self {
        let free = statuses
            .enumerate()
            .filter(|(_, status)| *status == Status::Free);
        Self {
            positions: free.map(|(position, _)| position).collect(),
        }
    }

    /// Their rows and columns of a matrix over all of θ.
    pub fn block(&self, matrix: &DMatrix<f64>) -> DMatrix<f64> {
        matrix
            .select_rows(&self.positions)
            .select_columns(&self.positions)
    }
}

//! The covariance of a probit's errors, as far as choices identify it.
//!
//! Each alternative has a place, and the base has place 0. The error at place r, less the base's,
//! is Σ L(r, c) z(c) over the columns c = 1, …, r. L(1, 1) is 1, which sets the scale of utility.

use std::f64::consts::FRAC_1_SQRT_2;

use super::factor::{by_rows, packed};
use crate::models::cholesky::Row;
use crate::sml::{Derived, ParameterSpec};

/// In small samples the likelihood is often highest at a singular covariance, where the simulator is
/// a step function and no search settles. Stopping here costs about 0.01 of log likelihood.
const LEAST_DIAGONAL: f64 = 0.05;

#[derive(Clone, Debug)]
pub(super) enum ErrorCovariance {
    /// Independent errors of variance ½, so that each difference has variance 1.
    Independent,
    /// Any covariance of differences, between the alternatives of these names, by place.
    Full(Vec<String>),
}

/// The (row, column) of L's free elements, in the order of θ, for however many alternatives.
pub(super) fn free_elements() -> impl Iterator<Item = (usize, usize)> {
    (2..).flat_map(|row| (1..=row).map(move |column| (row, column)))
}

/// Where an element of L's lower triangle lies among the free ones, if it is free.
fn position(row: usize, column: usize) -> Option<usize> {
    packed(row - 1, column - 1).checked_sub(1)
}

/// An element of L, given the free ones.
pub(super) fn loading(elements: &[f64], row: usize, column: usize) -> f64 {
    if column > row {
        return 0.0;
    }
    position(row, column).map_or(1.0, |at| elements[at])
}

impl ErrorCovariance {
    /// The alternatives by place; none if the errors are independent.
    pub fn names(&self) -> &[String] {
        match self {
            Self::Independent => &[],
            Self::Full(names) => names,
        }
    }

    /// The (row, column) of each free element.
    pub fn free(&self) -> impl Iterator<Item = (usize, usize)> {
        free_elements().take_while(|&(row, _)| row < self.names().len())
    }

    /// L's free elements, which start where the errors are independent.
    pub fn parameters(&self) -> Vec<ParameterSpec> {
        let names = self.names();
        let spec = |(row, column): (usize, usize)| {
            // The factor of a matrix with 1 on its diagonal and ½ elsewhere.
            let c = column as f64;
            let square = if row == column {
                (c + 1.0) / c
            } else {
                1.0 / (c * (c + 1.0))
            };
            let name = format!("chol.{}.{}", names[row], names[column]);
            let spec = ParameterSpec::new(name, FRAC_1_SQRT_2 * square.sqrt());
            match row == column {
                true => spec.bounded(LEAST_DIAGONAL, f64::INFINITY),
                false => spec,
            }
        };
        let mut specs: Vec<_> = self.free().map(spec).collect();
        if let Some(first) = specs.first_mut() {
            first.note = Some(format!(
                "errors are differences from that of `{0}`, chol.{1}.{1} is 1, and a diagonal element on its \
                 bound of {LEAST_DIAGONAL} means that the data want a singular covariance",
                names[0], names[1]
            ));
        }
        specs
    }

    /// The differences' standard deviations and correlations, if the free elements start at `theta[first]`.
    pub fn derived(&self, theta: &[f64], first: usize) -> Vec<Derived> {
        let names = self.names();
        let row = |place: usize| Row {
            theta,
            elements: (1..=place)
                .map(|column| Some(first + position(place, column)?))
                .collect(),
        };
        let deviations =
            (2..names.len()).map(|a| row(a).deviation(format!("error.sd.{}", names[a])));
        let correlations = by_rows(names.len().saturating_sub(2)).map(|(i, j)| {
            let (a, b) = (i + 2, j + 1);
            row(a).correlation(&row(b), format!("error.corr.{}.{}", names[a], names[b]))
        });
        deviations.chain(correlations).collect()
    }
}

//! The covariance of a probit's errors, as far as choices identify it.
//!
//! Each alternative has a place, and the base has place 0. The error at place r, less the base's,
//! is Σ L(r, c) z(c) over the columns c = 1, …, r. L(1, 1) is 1, which sets the scale of utility.

use std::f64::consts::FRAC_1_SQRT_2;

use super::factor::{by_rows, packed};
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

/// An element of L, given the free ones.
pub(super) fn loading(elements: &[f64], row: usize, column: usize) -> f64 {
    match row {
        _ if column > row => 0.0,
        1 => 1.0,
        _ => elements[packed(row - 1, column - 1) - 1],
    }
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
        let (names, elements) = (self.names(), &theta[first..]);
        // The covariance of two places' differences, and its gradient.
        let covariance = |a: usize, b: usize| -> (f64, Vec<f64>) {
            let at = |row, column| loading(elements, row, column);
            let slope = |(row, column)| {
                f64::from(row == a) * at(b, column) + f64::from(row == b) * at(a, column)
            };
            let mut gradient = vec![0.0; first];
            gradient.extend(self.free().map(slope));
            gradient.resize(theta.len(), 0.0);
            (
                (1..=a).map(|column| at(a, column) * at(b, column)).sum(),
                gradient,
            )
        };
        let deviations = (2..names.len()).map(|a| {
            let (variance, slopes) = covariance(a, a);
            Derived {
                name: format!("error.sd.{}", names[a]),
                value: variance.sqrt(),
                gradient: slopes
                    .iter()
                    .map(|slope| 0.5 * slope / variance.sqrt())
                    .collect(),
            }
        });
        let correlations = by_rows(names.len().saturating_sub(2)).map(|(i, j)| {
            let (a, b) = (i + 2, j + 1);
            let [(ab, of_ab), (aa, of_aa), (bb, of_bb)] =
                [(a, b), (a, a), (b, b)].map(|(a, b)| covariance(a, b));
            let scale = (aa * bb).sqrt().recip();
            let slope = |p: usize| scale * (of_ab[p] - 0.5 * ab * (of_aa[p] / aa + of_bb[p] / bb));
            Derived {
                name: format!("error.corr.{}.{}", names[a], names[b]),
                value: ab * scale,
                gradient: (0..theta.len()).map(slope).collect(),
            }
        });
        deviations.chain(correlations).collect()
    }
}

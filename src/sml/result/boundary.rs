//! Which estimates lie on a boundary.

use nalgebra::DVector;

use super::covariance::Moments;
use crate::sml::{ParameterSpec, Status};

pub(super) fn statuses(
    specs: &[ParameterSpec],
    theta: &DVector<f64>,
    moments: &Moments,
) -> Vec<Status> {
    // Measured in the standard error that the curvature implies; three simulation errors from zero
    // is zero.
    let is_zero = |p: usize| {
        let root = moments.information[(p, p)].abs().sqrt();
        let noise = moments.score_variance[(p, p)].sqrt() / root;
        theta[p] == 0.0 || theta[p].abs() * root < (0.01 + 3.0 * noise).min(0.5)
    };
    let is_empty = |column: usize| {
        let mut members = (0..specs.len()).filter(|&p| specs[p].column() == Some(column));
        members.any(|p| specs[p].is_spread() && is_zero(p))
    };
    let status = |(p, spec): (usize, &ParameterSpec)| {
        if spec.is_held() && !spec.is_pinned {
            Status::Held
        } else if spec.column().is_some_and(is_empty) && is_zero(p) {
            Status::AtZero
        } else if theta[p] <= spec.lower || theta[p] >= spec.upper {
            Status::AtBound
        } else {
            Status::Free
        }
    };
    specs.iter().enumerate().map(status).collect()
}

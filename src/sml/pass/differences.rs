//! Second derivatives by differencing a model's gradient.

use nalgebra::{DMatrix, DVector};

use crate::sml::Block;

/// The step, in the parameter's own scale, that balances rounding against truncation.
const STEP: f64 = 1e-5;

type Evaluate<'a> = &'a dyn Fn(&[f64], &mut Block);

pub(crate) fn add_hessian(
    evaluate: Evaluate,
    theta: &[f64],
    block: &mut Block,
    weights: &[f64],
    hessian: &mut DMatrix<f64>,
) {
    let total: f64 = weights.iter().sum();
    let mut shifted = theta.to_vec();
    for column in 0..theta.len() {
        let mut difference = |step: f64| {
            let mut at = |offset: f64| {
                shifted[column] = theta[column] + offset;
                let gradient = weighted_gradient(evaluate, &shifted, block, weights);
                let point = std::mem::replace(&mut shifted[column], theta[column]);
                gradient.map(|gradient| (point, gradient))
            };
            // At the edge of the domain, the centre stands in for the side that is outside.
            let (high, above) = at(step).or_else(|| at(0.0))?;
            let (low, below) = at(-step).or_else(|| at(0.0))?;
            let change = &above - &below;
            let shares = change.zip_map(&above, |change, size| {
                if change == 0.0 {
                    0.0
                } else {
                    (change / size).abs()
                }
            });
            // Where the parameter has no effect, no change is no sign of rounding.
            let visibility = if above[column] == 0.0 {
                1.0
            } else {
                shares.max()
            };
            Some((change / (high - low), visibility))
        };
        let mut step = STEP * theta[column].abs().max(1.0);
        let mut measured = difference(step);
        // What was just measured shows whether that step suited the parameter's units.
        for _ in 0..4 {
            step *= match &measured {
                None => 1e-3,
                Some((derivative, visibility)) => {
                    match step * (derivative[column] / total).abs().sqrt() {
                        reach if reach > 30.0 * STEP => (STEP / reach).max(1e-6),
                        _ if *visibility < 1e-3 * STEP => (STEP / visibility).min(1e6),
                        _ => break,
                    }
                }
            };
            measured = difference(step);
        }
        for row in column..theta.len() {
            hessian[(row, column)] += measured
                .as_ref()
                .map_or(f64::NAN, |(derivative, _)| derivative[row]);
        }
    }
}

/// Σ weight · ∇ ln m, or nothing if θ is outside the domain at a draw that has weight.
fn weighted_gradient(
    evaluate: Evaluate,
    theta: &[f64],
    block: &mut Block,
    weights: &[f64],
) -> Option<DVector<f64>> {
    evaluate(theta, block);
    let weighted = |row: &[f64]| -> f64 {
        let terms = weights.iter().zip(row).filter(|(weight, _)| **weight > 0.0);
        terms.map(|(weight, value)| weight * value).sum()
    };
    let gradient = DVector::from_fn(theta.len(), |row, _| weighted(&block.gradients[row]));
    (weighted(&block.log_values[0]) + gradient.sum())
        .is_finite()
        .then_some(gradient)
}

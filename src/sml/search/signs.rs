//! The signs and the boundary of the loadings L in v = μ + Lu.
//!
//! Negating a column of L leaves the exact likelihood as it is. So the search is free to cross
//! zero, where a bound would trap it, and each column is turned back to a positive diagonal after.

use nalgebra::{DMatrix, DVector};

use crate::sml::ParameterSpec;

/// In standard errors. Moving this far costs a hundredth of a unit of log likelihood at most.
const NEGLIGIBLE: f64 = 0.14;

/// Bounds at zero the diagonal of each column whose own bounds forbid negating it.
pub(crate) fn bound_asymmetric(specs: &mut [ParameterSpec]) {
    let asymmetric: Vec<_> = specs
        .iter()
        .filter(|spec| spec.lower != -spec.upper)
        .filter_map(ParameterSpec::column)
        .collect();
    asymmetric
        .into_iter()
        .for_each(|column| bound_diagonal(specs, column));
}

pub(crate) fn bound_diagonal(specs: &mut [ParameterSpec], column: usize) {
    for spec in specs
        .iter_mut()
        .filter(|spec| spec.is_spread() && spec.column() == Some(column))
    {
        spec.lower = spec.lower.max(0.0);
    }
}

/// Does so if the column has no other element, whose sign the bound would trap.
pub(crate) fn bound_lone_spread(specs: &mut [ParameterSpec], column: usize) {
    if specs
        .iter()
        .filter(|spec| spec.column() == Some(column))
        .count()
        == 1
    {
        bound_diagonal(specs, column);
    }
}

/// Negates the columns whose diagonal is negative, and returns them.
pub(crate) fn make_positive(specs: &[ParameterSpec], theta: &mut DVector<f64>) -> Vec<usize> {
    let negative = specs
        .iter()
        .zip(&*theta)
        .filter(|(spec, value)| spec.is_spread() && **value < 0.0);
    let columns: Vec<usize> = negative.filter_map(|(spec, _)| spec.column()).collect();
    for (spec, value) in specs.iter().zip(theta) {
        if spec
            .column()
            .is_some_and(|column| columns.contains(&column))
        {
            *value = 0.0 - *value;
        }
    }
    columns
}

/// Makes a Hessian that of the point with these columns negated.
pub(crate) fn mirror(specs: &[ParameterSpec], columns: &[usize], hessian: &mut DMatrix<f64>) {
    for (p, spec) in specs.iter().enumerate() {
        if spec
            .column()
            .is_some_and(|column| columns.contains(&column))
        {
            hessian.row_mut(p).neg_mut();
            hessian.column_mut(p).neg_mut();
        }
    }
}

/// Holds at zero the columns that are all but zero, and returns whether there were any.
///
/// Next to a singular covariance the likelihood is almost flat in L, so that no number of draws
/// settles the column or its standard errors; yet zero is as good a maximum as any near it.
pub(crate) fn pin_empty_columns(
    specs: &mut [ParameterSpec],
    theta: &mut DVector<f64>,
    variances: &DVector<f64>,
) -> bool {
    let is_negligible = |p: usize| {
        specs[p].clamp(0.0) == 0.0 && theta[p].powi(2) <= NEGLIGIBLE.powi(2) * variances[p]
    };
    let is_empty = |column: usize| {
        (0..specs.len())
            .filter(|&p| specs[p].column() == Some(column))
            .all(is_negligible)
    };
    let pinned: Vec<_> = (0..specs.len())
        .filter(|&p| !specs[p].is_held() && specs[p].column().is_some_and(is_empty))
        .collect();
    for &p in &pinned {
        (specs[p].lower, specs[p].upper, specs[p].is_pinned, theta[p]) = (0.0, 0.0, true, 0.0);
    }
    !pinned.is_empty()
}

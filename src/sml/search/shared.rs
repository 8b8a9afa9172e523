//! The simulation error of shared draws, measured by fitting again.
//!
//! Shared draws move every observation alike, and the estimate follows them: a sample of draws
//! that is too narrow just raises σ̂. That response is as large as the first-order terms, which
//! therefore misjudge both error and bias. Refitting needs no expansion.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::climber::Climber;
use super::signs;
use crate::Result;
use crate::sml::Criterion;
use crate::sml::pass::survey::Survey;

/// With fewer, the error's own error would shorten intervals by more than a point of coverage.
const COPIES: u64 = 32;

/// A refit starts close by, and its last Newton step is far more exact than this.
const TOLERANCE: f64 = 1.0;
const MOST_ITERATIONS: usize = 30;

/// Replaces the survey's noise with that which the refits show.
pub(crate) fn measure(criterion: &Criterion, climber: &Climber, survey: &mut Survey) -> Result<()> {
    let count = climber.theta.len();
    let search = climber.search(criterion, TOLERANCE, MOST_ITERATIONS);
    // Each result has the log likelihood in row 0, then θ̂.
    let refit = |copies: Range<u64>, start: DVector<f64>| -> Result<DVector<f64>> {
        let mut outcome = search.maximise(
            &|theta| criterion.pass(theta, true, copies.clone()),
            start,
            &|_, theta, value| climber.observe(criterion, 0, theta, value),
        )?;
        signs::make_positive(&climber.specs, &mut outcome.theta);
        Ok(outcome
            .theta
            .insert_row(0, outcome.value * criterion.total_weight))
    };
    let own = climber
        .theta
        .clone()
        .insert_row(0, survey.evaluation.value * criterion.total_weight);
    let others = (1..COPIES).map(|copy| refit(copy..copy + 1, climber.theta.clone()));
    let mut results = DMatrix::from_columns(
        &[Ok(own)]
            .into_iter()
            .chain(others)
            .collect::<Result<Vec<_>>>()?,
    );
    let mean = results.column_mean();
    let pooled = refit(
        0..COPIES,
        DVector::from_fn(count, |p, _| climber.specs[p].clamp(mean[1 + p])),
    )?;
    results
        .column_iter_mut()
        .for_each(|mut result| result -= &mean);

    // The survey speaks of scores, which are −H times the estimate's shift.
    let mut to_scores = DMatrix::identity(1 + count, 1 + count);
    to_scores
        .view_mut((1, 1), (count, count))
        .copy_from(&(&survey.evaluation.hessian * -criterion.total_weight));
    let (deviations, freedom) = (&to_scores * results, (COPIES - 1) as f64);
    survey.covariance = &deviations * deviations.transpose() / freedom;
    survey.bias = to_scores * (mean - pooled) * (COPIES as f64 / freedom);
    Ok(())
}

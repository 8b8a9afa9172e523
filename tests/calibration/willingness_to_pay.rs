//! Coverage in willingness-to-pay space, where the log scale has σ = 2 and so some people choose
//! almost without noise.
//!
//! The reduced study has 4 data sets and an accuracy of 0.5. A fit that ends at the cap on draws
//! counts with the intervals that it carries, and any other failure as a miss.

use simlik::Error;
use simlik::data::Table;
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Covariance, Estimator, Fit, Stop};

use crate::support::design::Shape;
use crate::support::long;
use crate::{allowance, is_full, mean, replicate};

const TRUTH: [(&str, f64); 8] = [
    ("x0", 1.0),
    ("x1", -0.5),
    ("x2", 0.5),
    ("scale", 0.0),
    ("sd.x0", 1.0),
    ("sd.x1", 0.7),
    ("sd.x2", 0.05),
    ("sd.scale", 2.0),
];

fn model(table: &Table) -> MixedLogit {
    let coefficients = Coefficients::new()
        .normal(["x0", "x1", "x2"])
        .lognormal(["scale"]);
    let builder = MixedLogit::builder(&long(table).build().unwrap(), coefficients);
    builder.willingness_to_pay("x3").build().unwrap()
}

/// The fit of one data set, or the one that it carries from the cap on draws.
fn fit(estimator: &Estimator, seed: u64) -> Option<Fit> {
    let design = Shape::balanced(150, 12, 3, 4).design(seed).table();
    let choices = model(&design).simulate(TRUTH, seed).unwrap();
    match estimator.fit(&model(&design.with_numbers("choice", choices).unwrap())) {
        Ok(fit) => Some(fit),
        Err(Error::NotConverged { fit }) if matches!(fit.stop(), Stop::DrawLimit { .. }) => {
            Some(*fit)
        }
        Err(_) => None,
    }
}

/// The model is right, so the scores alone give about the same error. The curvature on a spike
/// gives a fraction of it.
#[test]
fn a_spike_in_the_likelihood_does_not_shrink_a_standard_error() {
    for ratio in replicate(10, 10, |seed| {
        let fit = fit(&Estimator::new().max_draws(2048), seed).unwrap();
        let error = |fit: &Fit| fit.parameter("x2").unwrap().std_error;
        error(&fit) / error(&fit.with_covariance(Covariance::OuterProduct).unwrap())
    }) {
        assert!((0.5..2.0).contains(&ratio), "{ratio}");
    }
}

#[test]
fn intervals_cover_with_a_widely_varying_scale() {
    let estimator = Estimator::new().accuracy(if is_full() { 0.05 } else { 0.5 });
    let fits = replicate(4, 200, |seed| fit(&estimator, seed));
    let (mut met, mut errors) = (Vec::new(), Vec::new());
    for fit in fits.iter().flatten() {
        match fit.stop() {
            Stop::DrawLimit { error, .. } => errors.push(*error),
            _ => met.push(fit),
        }
    }
    errors.sort_by(f64::total_cmp);
    println!(
        "{} met the accuracy, {} ended at the cap with a median error of {:.2?}, and {} failed",
        met.len(),
        errors.len(),
        errors.get(errors.len() / 2),
        fits.len() - fits.iter().flatten().count()
    );
    let coverage = TRUTH.map(|(name, truth)| {
        let covers = |fit: &Fit| {
            let (low, high) = fit.parameter(name).unwrap().interval(0.95).unwrap();
            (low..=high).contains(&truth)
        };
        let coverage = mean(
            fits.iter()
                .map(|fit| f64::from(fit.as_ref().is_some_and(covers))),
        );
        let of_met = mean(met.iter().map(|fit| f64::from(covers(fit))));
        println!(
            "| {name} | {:.1} | {:.1} |",
            100.0 * coverage,
            100.0 * of_met
        );
        coverage
    });
    let least = 0.9 - allowance((0.09 / fits.len() as f64).sqrt());
    assert!(coverage.iter().all(|&share| share >= least));
}

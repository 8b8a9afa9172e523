//! Coverage in willingness-to-pay space, where the log scale has σ = 2 and so some people choose
//! almost without noise.
//!
//! The reduced study has 4 data sets and an accuracy of 0.5. A fit that ends at the cap on draws
//! counts with the intervals that it carries, and any other failure as a miss.

use simlik::Error;
use simlik::data::Table;
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Estimator, Fit, Stop};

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

#[test]
fn intervals_cover_with_a_widely_varying_scale() {
    let fits: Vec<Option<Fit>> = replicate(4, 200, |seed| {
        let design = Shape::balanced(150, 12, 3, 4).design(seed).table();
        let choices = model(&design).simulate(TRUTH, seed).unwrap();
        let estimator = Estimator::new().accuracy(if is_full() { 0.05 } else { 0.5 });
        match estimator.fit(&model(&design.with_numbers("choice", choices).unwrap())) {
            Ok(fit) => Some(fit),
            Err(Error::NotConverged { fit }) if matches!(fit.stop(), Stop::DrawLimit { .. }) => {
                Some(*fit)
            }
            Err(_) => None,
        }
    });
    let met = fits
        .iter()
        .flatten()
        .filter(|fit| matches!(fit.stop(), Stop::Converged { .. }));
    println!(
        "{} met the accuracy, and {} failed",
        met.count(),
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
        println!("| {name} | {:.1}% |", 100.0 * coverage);
        coverage
    });
    let least = 0.9 - allowance((0.09 / fits.len() as f64).sqrt());
    assert!(coverage.iter().all(|&share| share >= least));
}

//! The default fit of hard data against its own target, judged by a run with 64 times the draws.
//!
//! The reduced study has 4 seeds and 8 times the draws. Each case prints a row of this table, whose
//! figures are root mean squares over the seeds, for the worst parameter.
//!
//! | case | `Ok` | distance in standard errors | error of the standard errors | mean draws |

use simlik::Error;
use simlik::mc::Draws;
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Covariance, Estimator, Fit, Status, Stop};

use crate::support::design::Shape;
use crate::support::{long, rms, worst};
use crate::{allowance, is_full, mean, replicate};

/// Three alternatives, and for each attribute its coefficient's mean and, if random, its sd.
fn model(
    people: usize,
    situations: usize,
    coefficients: Coefficients,
    truth: &[(f64, Option<f64>)],
) -> MixedLogit {
    let mut named = Vec::new();
    for (k, &(mean, spread)) in truth.iter().enumerate() {
        named.push((format!("x{k}"), mean));
        named.extend(spread.map(|spread| (format!("sd.x{k}"), spread)));
    }
    let named: Vec<_> = named
        .iter()
        .map(|(name, value)| (name.as_str(), *value))
        .collect();
    let design = Shape::balanced(people, situations, 3, truth.len()).design(1);
    let table = design.simulated(&coefficients, &named, 2);
    MixedLogit::new(&long(&table).build().unwrap(), coefficients).unwrap()
}

fn normal(count: usize) -> Coefficients {
    Coefficients::new().normal((0..count).map(|k| format!("x{k}")))
}

/// Checks every fit that claims to meet the target, and returns the others' errors.
fn study(name: &str, model: &MixedLogit, target: f64) -> Vec<Error> {
    let (mut fits, mut errors) = (Vec::new(), Vec::new());
    for result in replicate(4, 20, |seed| {
        Estimator::new().accuracy(target).seed(seed).fit(model)
    }) {
        match result {
            Ok(fit) => fits.push(fit),
            Err(error) => errors.push(error),
        }
    }
    let count = format!("{} of {}", fits.len(), fits.len() + errors.len());
    let Some(first) = fits.first() else {
        println!("| {name} | {count} | - | - | - |");
        return errors;
    };
    let draws = mean(fits.iter().map(|fit| fit.draws().unwrap().count() as f64));
    let many = if is_full() { 64 } else { 8 } << draws.log2().round() as u32;
    let judge = Estimator::new()
        .draws(Draws::sobol(many).adapted())
        .seed(1000);
    let judge = first
        .parameters()
        .iter()
        .fold(judge, |judge, p| judge.start(&p.name, p.estimate));
    let exact = judge.fit(model).unwrap();

    let distances = |p: usize| -> Vec<f64> {
        let exact = &exact.parameters()[p];
        fits.iter()
            .map(|fit| (fit.parameters()[p].estimate - exact.estimate) / exact.std_error)
            .collect()
    };
    let parameters = || 0..exact.parameters().len();
    let distance = worst(parameters().map(distances).map(rms));
    let error_of_errors = worst([Covariance::Hessian, Covariance::Sandwich].map(|kind| {
        let std_error =
            |fit: &Fit, p: usize| fit.with_covariance(kind).unwrap().parameters()[p].std_error;
        let free = parameters().filter(|&p| exact.parameters()[p].status == Status::Free);
        worst(free.map(|p| {
            rms(fits
                .iter()
                .map(|fit| std_error(fit, p) / std_error(&exact, p) - 1.0))
        }))
    }));
    println!(
        "| {name} | {count} | {distance:.3} | {:.1}% | {draws:.0} |",
        100.0 * error_of_errors
    );

    // The root mean square of 20 runs that just meet the target is over 1.5 times it once in 1000.
    let bound = target * (1.5 + allowance((0.5 / fits.len() as f64).sqrt()));
    assert!(distance <= bound && error_of_errors <= bound);
    assert!(worst(parameters().flat_map(distances)) <= 5.0 * target);
    errors
}

fn assert_meets(name: &str, model: &MixedLogit, target: f64) {
    let errors: Vec<_> = study(name, model, target)
        .iter()
        .map(Error::to_string)
        .collect();
    assert!(errors.len() <= usize::from(is_full()), "{errors:#?}");
}

#[test]
fn the_target_is_met_with_150_choices_per_person() {
    let truth = [(1.0, Some(1.0)), (-0.5, Some(0.5)), (0.5, Some(1.5))];
    assert_meets("150 choices each", &model(60, 150, normal(3), &truth), 0.05);
}

#[test]
fn the_target_is_met_with_one_choice_per_person() {
    let truth = [(1.0, Some(1.0)), (-1.0, Some(1.5)), (0.5, None)];
    assert_meets(
        "one choice each",
        &model(3000, 1, normal(2).fixed(["x2"]), &truth),
        0.05,
    );
}

#[test]
fn the_target_is_met_with_20_random_coefficients() {
    let truth = [(0.3, Some(0.5)), (-0.3, Some(0.4))].repeat(10);
    let target = if is_full() { 0.05 } else { 0.25 };
    assert_meets(
        "20 coefficients",
        &model(100, 12, normal(20), &truth),
        target,
    );
}

#[test]
fn the_target_is_met_with_a_true_spread_of_zero() {
    let truth = [(1.0, Some(1.0)), (-0.5, Some(0.7)), (0.5, Some(0.0))];
    assert_meets("a zero sd", &model(300, 8, normal(3), &truth), 0.05);
}

#[test]
fn a_wide_lognormal_meets_the_target_or_says_that_it_cannot() {
    let truth = [(1.0, Some(1.0)), (-0.5, Some(0.7)), (0.0, Some(2.0))];
    let model = model(150, 12, normal(2).lognormal(["x2"]), &truth);
    for error in study("lognormal, σ = 2", &model, 0.05) {
        let is_capped = matches!(&error, Error::NotConverged { fit } if matches!(fit.stop(), Stop::DrawLimit { .. }));
        assert!(is_capped, "{error}");
    }
}

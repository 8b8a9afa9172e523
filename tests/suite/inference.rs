//! Functions of parameters and tests, against the closed forms of normal means.

use std::f64::consts::{SQRT_2, TAU};

use simlik::data::Sample;
use simlik::mc::Draws;
use simlik::models::{Coefficients, Custom};
use simlik::sml::{Covariance, Estimator, Fit};

use crate::support::{assert_relative, assert_within, refused};

/// Means 1 and 4, variances 5 and 4, and covariance 2.
const PAIRS: [(f64, f64); 4] = [(-2.0, 2.0), (0.0, 6.0), (2.0, 2.0), (4.0, 6.0)];

/// Each pair is (a, b) plus standard normal noise.
pub fn model(coefficients: Coefficients, people: usize) -> Custom {
    Custom::new(people, coefficients, |person, beta| {
        let (x, y) = (beta[0] - PAIRS[person].0, beta[1] - PAIRS[person].1);
        (x * x + y * y) * -0.5
    })
    .unwrap()
}

pub fn fixed() -> Coefficients {
    Coefficients::new().fixed(["a", "b"])
}

pub fn random_a() -> Coefficients {
    Coefficients::new().normal(["a"]).fixed(["b"])
}

/// Its covariance is the pairs' over 4.
pub fn means() -> Fit {
    Estimator::new()
        .fit(&model(fixed(), 4))
        .and_then(|fit| fit.with_covariance(Covariance::Sandwich))
        .unwrap()
}

fn chi_square_1(x: f64) -> f64 {
    libm::erfc(x.sqrt() / SQRT_2)
}

#[test]
fn the_delta_method_gives_a_ratios_variance() {
    let fit = means();
    let ratio = fit.delta("ratio", ["a", "b"], |p| p[0] / p[1]).unwrap();
    let variance: f64 = (5.0 - 2.0 * 0.25 * 2.0 + 4.0 / 16.0) / 4.0 / 16.0;
    assert_relative("estimate", ratio.estimate, 0.25, 1e-9);
    assert_relative("error", ratio.std_error, variance.sqrt(), 1e-6);
    refused(fit.delta("f", ["c"], |p| p[0]), &["`c`", "a, b"]);
    refused(fit.delta("f", ["a"], |p| (-p[0]).ln()), &["`a` = ", "NaN"]);
}

#[test]
fn a_function_may_take_derived_parameters() {
    let lognormal = model(Coefficients::new().fixed(["a"]).lognormal(["b"]), 4);
    let fit = Estimator::new()
        .draws(Draws::sobol(64))
        .fit(&lognormal)
        .unwrap();
    let direct = fit.delta("f", ["b", "a"], |p| p[0].exp() / p[1]).unwrap();
    let derived = fit.delta("f", ["median(b)", "a"], |p| p[0] / p[1]).unwrap();
    assert_relative("error", derived.std_error, direct.std_error, 1e-5);
    assert_relative(
        "simulation",
        derived.simulation_error,
        direct.simulation_error,
        1e-5,
    );
    let corrected = fit.bias_corrected().delta("f", ["b"], |p| p[0]).unwrap();
    assert_eq!(corrected.simulation_bias, 0.0);
}

#[test]
fn krinsky_robb_gives_a_lognormals_quantiles_and_their_errors() {
    let (fit, draws) = (means(), 40_000);
    let run = |draws, seed| fit.krinsky_robb(["a", "b"], |p| (p[1] - p[0]).exp(), draws, seed);
    let values = run(draws, 1).unwrap();
    let ((low, high), sd) = (values.interval(0.95).unwrap(), 1.25f64.sqrt());
    for (found, p, z) in [
        (low, 0.025, -1.959964),
        (values.median(), 0.5, 0.0),
        (high, 0.975, 1.959964),
    ] {
        let exact = f64::exp(3.0 + sd * z);
        let density = f64::exp(-0.5 * z * z) / (TAU.sqrt() * sd * exact);
        let error = (p * (1.0 - p) / draws as f64).sqrt() / density;
        assert_within("quantile", found.value, exact, 4.0 * error);
        assert_relative("its error", found.monte_carlo_error, error, 0.3);
    }
    assert_eq!(run(100, 2).unwrap(), run(100, 2).unwrap());
    assert_ne!(run(100, 2).unwrap(), run(100, 3).unwrap());
    refused(run(usize::MAX, 1), &["draws"]);
    refused(run(100, 1).unwrap().interval(0.99), &["at least"]);
}

#[test]
fn wald_tests_match_the_quadratic_form() {
    let fit = means();
    let equal = fit.wald(["a", "b"], |p| [p[0] - p[1]]).unwrap();
    assert_relative("one", equal.p_value, chi_square_1(9.0 / 1.25), 1e-7);
    let both = fit.wald(["a", "b"], |p| p.to_vec()).unwrap();
    assert_relative("two", both.statistic, 17.0, 1e-8);
    assert_relative("p", both.p_value, f64::exp(-8.5), 1e-7);
    refused(
        fit.wald(["a", "b"], |p| [p[0], 2.0 * p[0]]),
        &["follows from"],
    );
    refused(fit.wald(["a"], |_| [1.0]), &["does not vary"]);
}

#[test]
fn likelihood_ratios_match_closed_forms_inside_and_on_the_boundary() {
    let estimator = Estimator::new().draws(Draws::sobol(128).adapted());
    let fit = |coefficients| estimator.fit(&model(coefficients, 4)).unwrap();
    let null = Estimator::new()
        .hold("a", 0.0)
        .fit(&model(fixed(), 4))
        .unwrap();
    let test = means().likelihood_ratio(&null).unwrap();
    assert_relative("interior", test.p_value, chi_square_1(4.0), 1e-8);
    refused(null.wald(["a"], |p| [p[0]]), &["`a` is held"]);

    // Freeing a variance of 1 that is v in the sample gains n (v − 1 − ln v).
    let (gain, one) = (4.0 * (4.0 - 5f64.ln()), fit(random_a()));
    let test = one.likelihood_ratio(&means()).unwrap();
    assert_within(
        "statistic",
        test.statistic,
        gain,
        4.0 * test.simulation_error + 0.01,
    );
    assert_relative("p", test.p_value, 0.5 * chi_square_1(gain), 0.1);
    assert!(test.boundary == ["sd.a"] && !test.is_conservative);

    let independent = Coefficients::new().normal(["a", "b"]);
    let (two, correlated) = (fit(independent.clone()), fit(independent.correlated()));
    for (larger, smaller, mixture, is_conservative) in [
        (&two, &means(), &[1, 2][..], true),
        (&correlated, &one, &[1, 2], false),
        (&correlated, &two, &[1], false),
    ] {
        let test = larger.likelihood_ratio(smaller).unwrap();
        assert_eq!(
            (&test.mixture[..], test.is_conservative),
            (mixture, is_conservative)
        );
    }
}

#[test]
fn simulation_error_widens_the_null_distribution() {
    let estimator = Estimator::new().draws(Draws::pseudo_random(100));
    let full = estimator.fit(&model(random_a(), 4)).unwrap();
    let null = estimator
        .hold("a", 0.0)
        .hold("b", 1.0)
        .fit(&model(random_a(), 4))
        .unwrap();
    let test = full.likelihood_ratio(&null).unwrap();
    // Far from zero, the tail exp(−x/2) of χ²(2) is multiplied by E exp(sZ/2).
    let exact = f64::exp(-0.5 * test.statistic + test.simulation_error.powi(2) / 8.0);
    assert!(test.simulation_error > 0.1);
    assert_relative("p", test.p_value, exact, 1e-6);
}

#[test]
fn invalid_likelihood_ratios_are_refused() {
    let fit = |model: Custom| Estimator::new().fit(&model).unwrap();
    let full = fit(model(random_a(), 4));
    let under = |sample| fit(model(fixed(), 4).with_sample(sample).unwrap());
    let weights = Sample::new().with_sampling_weights([1.0, 2.0, 1.0, 1.0]);
    refused(means().likelihood_ratio(&full), &["not nested", "sd.a"]);
    refused(full.likelihood_ratio(&full), &["frees no"]);
    refused(
        full.likelihood_ratio(&fit(model(fixed(), 3))),
        &["same data", "4 and 3"],
    );
    for sample in [
        weights.unwrap(),
        Sample::new().with_clusters(["x", "y", "z", "z"]),
    ] {
        refused(full.likelihood_ratio(&under(sample)), &["`wald`"]);
    }
}

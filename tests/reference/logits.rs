//! Plain and mixed logits against other programs' answers.

use simlik::Error;
use simlik::mc::Draws;
use simlik::sml::{Covariance, Estimator, Fit, Stop};

use crate::references::Case;
use crate::support::{assert_relative, assert_within};

fn fit(case: &Case, draws: Draws) -> Fit {
    Estimator::new()
        .draws(draws)
        .fit(&case.mixed_logit())
        .unwrap()
}

#[test]
#[ignore = "needs the reference data"]
fn plain_logits_match_in_estimates_and_both_errors() {
    for name in ["electricity_mnl", "swissmetro_mnl", "travelmode_mnl"] {
        let case = Case::named(name);
        let fit = Estimator::new().fit(&case.mixed_logit()).unwrap();
        assert_within(name, fit.log_likelihood(), case.log_likelihood, 1e-6);
        let classical = fit.with_covariance(Covariance::Hessian).unwrap();
        let robust = fit.with_covariance(Covariance::Sandwich).unwrap();
        for expected in &case.parameters {
            let what = format!("{name}, {}", expected.name);
            let [classical, robust] =
                [&classical, &robust].map(|fit| fit.parameter(&expected.name).unwrap());
            assert_relative(&what, classical.estimate, expected.estimate, 1e-4);
            assert_relative(&what, classical.std_error, expected.std_error, 1e-4);
            assert_relative(&what, robust.std_error, expected.robust_std_error, 1e-4);
        }
    }
}

#[track_caller]
fn assert_replicates(draws: usize, log_likelihood: f64, means: [f64; 6], spreads: [f64; 6]) {
    let case = Case::named("electricity");
    let fit = fit(&case, Draws::halton(draws));
    assert_within("log likelihood", fit.log_likelihood(), log_likelihood, 1e-5);
    for (parameter, expected) in case.parameters.iter().zip([means, spreads].concat()) {
        let estimate = fit.parameter(&parameter.name).unwrap().estimate;
        assert_within(&parameter.name, estimate, expected, 1e-3);
    }
}

#[test]
#[ignore = "needs the reference data"]
fn electricity_replicates_xlogit_with_200_halton_draws() {
    assert_replicates(
        200,
        -3914.73199,
        [
            -0.96143120,
            -0.23871032,
            2.15653164,
            1.54925668,
            -9.31260564,
            -9.31750376,
        ],
        [
            0.18119730, 0.37857349, 1.73421739, 1.05261459, 2.23262111, 1.57690477,
        ],
    );
}

#[test]
#[ignore = "needs the reference data"]
fn electricity_replicates_xlogit_with_500_halton_draws() {
    assert_replicates(
        500,
        -3891.71771,
        [
            -0.99413628,
            -0.22593338,
            2.29360781,
            1.62283720,
            -9.57047132,
            -9.58802479,
        ],
        [
            0.21686526, 0.38895070, 1.82148978, 1.22718799, 2.41485967, 1.40102260,
        ],
    );
}

#[test]
#[ignore = "needs the reference data"]
fn swissmetro_stays_at_xlogits_maximum_and_does_no_worse_from_our_own_start() {
    let (model, xlogit) = (Case::named("swissmetro").mixed_logit(), -4359.25291);
    let own = Estimator::new().draws(Draws::halton(200));
    // xlogit's estimates, as a table would print them.
    let start = [
        ("time", -3.282),
        ("cost", -1.652),
        ("asc_car", 0.289),
        ("asc_train", -0.558),
        ("sd.time", 3.610),
    ];
    let theirs = start
        .into_iter()
        .fold(own.clone(), |estimator, (name, value)| {
            estimator.start(name, value)
        });
    assert_within(
        "log likelihood",
        theirs.fit(&model).unwrap().log_likelihood(),
        xlogit,
        1e-5,
    );
    // These draws give the simulated likelihood several maxima.
    assert!(own.fit(&model).unwrap().log_likelihood() > xlogit - 1e-5);
}

fn assert_agrees_within_simulation_errors(name: &str, draws: usize) {
    let case = Case::named(name);
    let fit = fit(&case, Draws::sobol(draws));
    let corrected = fit.log_likelihood() - fit.log_likelihood_bias();
    let error = fit.log_likelihood_error().hypot(case.log_likelihood_error);
    assert_within(name, corrected, case.log_likelihood, 4.0 * error);
    let direct = case.parameters.iter().map(|p| (&p.name, p.estimate));
    for (parameter, expected) in direct.chain(case.derived.iter().map(|p| (&p.name, p.estimate))) {
        let found = fit.parameter(parameter).unwrap();
        let corrected = found.estimate - found.simulation_bias;
        assert_within(
            &format!("{name}, {parameter}"),
            corrected,
            expected,
            4.0 * found.simulation_error,
        );
    }
}

#[test]
#[ignore = "needs the reference data"]
fn swissmetro_agrees_with_quadrature_within_its_simulation_errors() {
    assert_agrees_within_simulation_errors("swissmetro", 4096);
    assert_agrees_within_simulation_errors("swissmetro_lognormal", 4096);
    assert_agrees_within_simulation_errors("swissmetro_cross_section", 256);
}

fn assert_too_few_and_knows_the_distance(name: &str, draws: Draws) {
    let case = Case::named(name);
    let fit = fit(&case, draws);
    for expected in &case.parameters {
        let found = fit.parameter(&expected.name).unwrap();
        let exact = found.estimate - found.distance_to_exact.unwrap();
        assert_within(
            &found.name,
            exact,
            expected.estimate,
            0.25 * expected.std_error,
        );
    }
    assert!(fit.to_string().contains("The draws were too few"), "{fit}");
}

#[test]
#[ignore = "needs the reference data"]
fn electricity_with_500_halton_draws_knows_its_distance_to_the_exact_fit() {
    assert_too_few_and_knows_the_distance("electricity", Draws::halton(500));
}

#[test]
#[ignore = "needs the reference data"]
fn correlated_electricity_with_plain_draws_knows_its_distance_to_the_exact_fit() {
    assert_too_few_and_knows_the_distance("electricity_correlated", Draws::sobol(8192));
}

#[test]
#[ignore = "needs the reference data"]
fn one_iteration_is_reported_as_not_converged() {
    let case = Case::named("electricity_mnl");
    let result = Estimator::new().max_iterations(1).fit(&case.mixed_logit());
    let Err(Error::NotConverged { fit }) = result else {
        panic!("{result:?}")
    };
    assert!(matches!(fit.stop(), Stop::IterationLimit { .. }));
    assert!(fit.log_likelihood() < case.log_likelihood);
}

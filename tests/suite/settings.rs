//! Bounds, held parameters, starts and covariances, on a line fitted by least squares.

use simlik::Error;
use simlik::nalgebra::{DMatrix, dmatrix};
use simlik::sml::{Covariance, Estimator, Fit, Model, ParameterSpec, Status, Stop};

use crate::support::assert_within;
use crate::support::user_model::UserModel;

/// y = a + bx + e at x = 0 to 3. The best line is 1 + 2x, with residuals 1, −2, 1 and 0.
pub fn line() -> impl Model {
    let parameters = vec![ParameterSpec::new("a", 0.0), ParameterSpec::new("b", 0.0)];
    UserModel::new(4, 0, parameters, |i, theta, _, gradient| {
        let x = i as f64;
        let e = [2.0, 1.0, 6.0, 7.0][i] - theta[0] - theta[1] * x;
        gradient.copy_from_slice(&[e, e * x]);
        -0.5 * e * e
    })
}

#[track_caller]
fn assert_line(estimator: Estimator, a: f64, b: f64) -> Fit {
    let fit = estimator.fit(&line()).unwrap();
    assert_within("a", fit.estimates()[0], a, 1e-7);
    assert_within("b", fit.estimates()[1], b, 1e-7);
    fit.with_covariance(Covariance::Hessian).unwrap()
}

#[test]
fn each_covariance_has_its_closed_form() {
    let inverse = |matrix: DMatrix<f64>| matrix.try_inverse().unwrap();
    let (bread, meat) = (
        inverse(dmatrix![4.0, 6.0; 6.0, 14.0]),
        dmatrix![6.0, 6.0; 6.0, 8.0],
    );
    let fit = assert_line(Estimator::new(), 1.0, 2.0);
    for (kind, expected) in [
        (Covariance::Sandwich, &bread * &meat * &bread),
        (Covariance::SmallSample, &bread * &meat * &bread * 4.0),
        (Covariance::Hessian, bread),
        (Covariance::OuterProduct, inverse(meat)),
    ] {
        let fit = fit.with_covariance(kind).unwrap();
        assert_eq!(fit.covariance_kind(), kind);
        assert_within(
            &kind.to_string(),
            (fit.covariance() - &expected).norm(),
            0.0,
            1e-7,
        );
        assert_within(
            "b",
            fit.parameters()[1].std_error,
            expected[(1, 1)].sqrt(),
            1e-7,
        );
    }
}

#[test]
fn a_held_parameter_stays_and_is_not_counted() {
    let fit = assert_line(Estimator::new().hold("b", 1.0), 2.5, 1.0);
    let (a, b) = (&fit.parameters()[0], &fit.parameters()[1]);
    assert_eq!((b.estimate, b.status, b.z()), (1.0, Status::Held, None));
    assert_within("error", a.std_error, 0.5, 1e-7);
    assert_within("AIC", fit.aic(), 2.0 + 11.0, 1e-9);
    assert_within("BIC", fit.bic(), 4f64.ln() + 11.0, 1e-9);
    assert!(fit.to_string().contains("held"));
}

#[test]
fn holding_everything_evaluates_the_likelihood() {
    let fit = assert_line(Estimator::new().hold("a", 0.0).hold("b", 0.0), 0.0, 0.0);
    assert_within("log likelihood", fit.log_likelihood(), -45.0, 1e-12);
}

#[test]
fn a_bound_that_binds_is_met_exactly_and_reported() {
    for (lower, upper, b) in [(f64::NEG_INFINITY, 1.0, 1.0), (3.0, 5.0, 3.0)] {
        let fit = assert_line(Estimator::new().bound("b", lower, upper), 4.0 - 1.5 * b, b);
        let found = fit.parameter("b").unwrap();
        assert_eq!((found.estimate, found.status), (b, Status::AtBound));
        assert!(fit.to_string().contains("On a bound"));
    }
}

#[test]
fn a_start_on_a_slack_bound_leaves_it() {
    let estimator = Estimator::new().bound("a", 0.0, 9.0).bound("b", -3.0, 2.5);
    let fit = assert_line(estimator.start("a", 9.0).start("b", 2.5), 1.0, 2.0);
    assert!(fit.parameters().iter().all(|p| p.status == Status::Free));
}

#[test]
fn a_distant_start_arrives() {
    assert_line(Estimator::new().start("a", 1e6).start("b", -1e6), 1.0, 2.0);
}

#[test]
fn a_search_without_iterations_fails_and_carries_its_start() {
    let result = Estimator::new()
        .start("b", -7.0)
        .max_iterations(0)
        .fit(&line());
    let Err(Error::NotConverged { fit }) = result else {
        panic!("{result:?}")
    };
    assert_eq!(fit.estimates(), [0.0, -7.0]);
    assert!(matches!(fit.stop(), Stop::IterationLimit { .. }));
    assert!(fit.to_string().contains("not converged"));
}

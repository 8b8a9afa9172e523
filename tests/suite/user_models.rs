//! Models that users write: their differenced Hessians, their domains, and their mistakes.

use simlik::mc::Draws;
use simlik::nalgebra::DMatrix;
use simlik::sml::{Block, Covariance, Criterion, Estimator, Latent, Model, ParameterSpec};

use crate::support::user_model::{UserModel, draws_of};
use crate::support::{assert_relative, assert_within, refused};

/// Counts of 2 at x = 0 and 6 at x = `unit`, with the log mean a + bx + u/2 if `normals` is 1.
fn poisson(unit: f64, normals: usize) -> impl Model {
    let parameters = vec![ParameterSpec::new("a", 0.0), ParameterSpec::new("b", 0.0)];
    UserModel::new(2, normals, parameters, move |i, theta, u, gradient| {
        let (x, y) = [(0.0, 2.0), (unit, 6.0)][i];
        let index = theta[0] + theta[1] * x + 0.5 * u.iter().sum::<f64>();
        gradient.copy_from_slice(&[y - index.exp(), (y - index.exp()) * x]);
        y * index - index.exp()
    })
}

/// The second derivative of an observation's simulated log likelihood in its index.
fn curvature(y: f64, index: f64, points: &[Vec<f64>]) -> f64 {
    let (mut total, mut first, mut second) = (0.0, 0.0, 0.0);
    for u in points {
        let mean = (index + 0.5 * u[0]).exp();
        let value = mean.powf(y) * (-mean).exp();
        total += value;
        first += value * (y - mean);
        second += value * ((y - mean).powi(2) - mean);
    }
    second / total - (first / total).powi(2)
}

fn check_differenced_hessian(unit: f64) {
    let (model, draws) = (poisson(unit, 1), Draws::sobol(200));
    let criterion = Criterion::new(&model, draws, 1).unwrap();
    for slope in [0.7, 0.0] {
        let found = criterion.evaluate(&[0.3, slope / unit]).unwrap().hessian * 2.0;
        let low = curvature(2.0, 0.3, &draws_of(0, 1, draws, 1));
        let high = curvature(6.0, 0.3 + slope, &draws_of(1, 1, draws, 1));
        let what = format!("unit {unit:e}, slope {slope}");
        assert_relative(&what, found[(0, 0)], low + high, 1e-6);
        assert_relative(&what, found[(1, 0)] / unit, high, 1e-6);
        assert_relative(&what, found[(1, 1)] / unit / unit, high, 1e-6);
    }
}

#[test]
fn the_differenced_hessian_is_right_for_large_variables() {
    [1.0, 1e3, 1e6, 1e9, 1e12]
        .into_iter()
        .for_each(check_differenced_hessian);
}

#[test]
fn the_differenced_hessian_is_right_for_small_variables() {
    [1e-3, 1e-6, 1e-9, 1e-12]
        .into_iter()
        .for_each(check_differenced_hessian);
}

#[test]
fn a_model_without_a_hessian_fits_in_any_units() {
    for unit in [1.0, 1e6, 1e-6, 1e12, 1e-12] {
        let fit = Estimator::new().fit(&poisson(unit, 0)).unwrap();
        let b = fit
            .with_covariance(Covariance::Hessian)
            .unwrap()
            .parameter("b")
            .unwrap();
        assert_relative("estimate", b.estimate * unit, 3f64.ln(), 1e-6);
        assert_relative("error", b.std_error * unit, (2f64 / 3.0).sqrt(), 1e-6);
    }
}

#[test]
fn a_location_far_from_zero_keeps_its_error() {
    // The log density −ln cosh(y − μ) has the curvature 1/cosh²(1) at y = μ ± 1.
    for centre in [0.0, 1e3, 1e6] {
        let parameters = vec![ParameterSpec::new("mu", centre + 0.5)];
        let model = UserModel::new(2, 0, parameters, |i, theta, _, gradient| {
            let e = centre + [-1.0, 1.0][i] - theta[0];
            gradient[0] = e.tanh();
            -e.cosh().ln()
        });
        let fit = Estimator::new()
            .fit(&model)
            .and_then(|fit| fit.with_covariance(Covariance::Hessian))
            .unwrap();
        assert_within("estimate", fit.estimates()[0], centre, 1e-6);
        assert_relative(
            "error",
            fit.parameters()[0].std_error,
            1f64.cosh() / 2f64.sqrt(),
            1e-5,
        );
    }
}

#[test]
fn steps_that_leave_the_domain_are_shortened() {
    let parameters = vec![ParameterSpec::new("rate", 5.0)];
    let model = UserModel::new(3, 0, parameters, |i, theta, _, gradient| {
        let wait = [50.0, 100.0, 150.0][i];
        gradient[0] = theta[0].recip() - wait;
        theta[0].ln() - theta[0] * wait
    });
    assert_relative(
        "rate",
        Estimator::new().fit(&model).unwrap().estimates()[0],
        0.01,
        1e-7,
    );
}

#[test]
fn draws_of_zero_likelihood_count_and_their_gradients_are_ignored() {
    let parameters = vec![ParameterSpec::new("a", 0.0)];
    let model = UserModel::new(1, 1, parameters, |_, theta, u, gradient| {
        let (value, slope) = if u[0] > 0.0 {
            (-theta[0] * theta[0], -2.0 * theta[0])
        } else {
            (f64::NEG_INFINITY, f64::NAN)
        };
        gradient[0] = slope;
        value
    });
    let at = Criterion::new(&model, Draws::antithetic(200), 1)
        .unwrap()
        .evaluate(&[3.0])
        .unwrap();
    assert_within("value", at.value, -9.0 - 2f64.ln(), 1e-12);
    assert_within("gradient", at.gradient[0], -6.0, 1e-12);
    assert_within("Hessian", at.hessian[(0, 0)], -2.0, 1e-7);
}

#[test]
fn a_likelihood_or_gradient_that_is_not_finite_is_refused() {
    for (value, slope, cause) in [
        (f64::NEG_INFINITY, 0.0, "zero"),
        (f64::NAN, 0.0, "NaN"),
        (f64::INFINITY, 0.0, "inf"),
        (-1.0, f64::NAN, "derivative in `a`"),
    ] {
        for normals in [0, 1] {
            let parameters = vec![ParameterSpec::new("a", 0.0)];
            let model = UserModel::new(3, normals, parameters, |_, _, _, gradient| {
                gradient[0] = slope;
                value
            });
            refused(
                Estimator::new().draws(Draws::sobol(256)).fit(&model),
                &["observation 0", cause],
            );
        }
    }
}

#[test]
fn a_gradient_of_the_wrong_sign_is_never_a_success() {
    let parameters = vec![ParameterSpec::new("a", 1.0)];
    let model = UserModel::new(3, 0, parameters, |_, theta, _, gradient| {
        gradient[0] = 2.0 * theta[0];
        -theta[0] * theta[0]
    });
    refused(Estimator::new().fit(&model), &["not converged"]);
}

#[test]
fn a_cross_derivative_that_is_not_finite_is_refused() {
    struct Faulty;

    impl Model for Faulty {
        fn observations(&self) -> usize {
            1
        }

        fn parameters(&self) -> Vec<ParameterSpec> {
            vec![ParameterSpec::new("a", 1.0), ParameterSpec::new("b", 1.0)]
        }

        fn latent(&self) -> Latent {
            Latent::normal(0)
        }

        fn evaluate(&self, _: usize, theta: &[f64], block: &mut Block) {
            block.for_each_draw(|_, gradient| {
                gradient.copy_from_slice(&[-theta[0], -theta[1]]);
                -0.5 * (theta[0].powi(2) + theta[1].powi(2))
            });
        }

        fn add_hessian(
            &self,
            _: usize,
            _: &[f64],
            _: &mut Block,
            weights: &[f64],
            hessian: &mut DMatrix<f64>,
        ) {
            hessian[(0, 0)] -= weights[0];
            hessian[(1, 1)] -= weights[0];
            hessian[(1, 0)] = f64::NAN;
        }
    }

    refused(Estimator::new().fit(&Faulty), &["second derivative"]);
}

//! The parts of the error report, and the integrated Hessian.

use approx::assert_relative_eq;
use nalgebra::DVector;
use simlik::mc::{DEFAULT_SEED, Draws, Estimate};
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Covariance, Criterion, Estimator, Fit, ParameterSpec};

use crate::support::design::Shape;
use crate::support::user_model::{UserModel, draws_of};
use crate::support::{assert_relative, assert_within, long, refused};

const TRUTH: [(&str, f64); 5] = [
    ("x0", -1.0),
    ("x1", 0.5),
    ("x2", 0.0),
    ("sd.x1", 1.0),
    ("sd.x2", 0.5),
];

fn model(seed: u64) -> MixedLogit {
    let coefficients = Coefficients::new()
        .fixed(["x0"])
        .normal(["x1"])
        .lognormal(["x2"]);
    let table = Shape::balanced(150, 8, 3, 3)
        .design(seed)
        .simulated(&coefficients, &TRUTH, seed);
    MixedLogit::new(&long(&table).build().unwrap(), coefficients).unwrap()
}

fn fit(model: &MixedLogit, draws: Draws) -> Fit {
    Estimator::new().draws(draws).fit(model).unwrap()
}

#[test]
fn the_integrated_hessian_makes_the_score_expansion_exact() {
    let (model, draws, truth) = (
        model(1),
        Draws::pseudo_random(64),
        TRUTH.map(|(_, value)| value),
    );
    let (fit, criterion) = (
        fit(&model, draws),
        Criterion::new(&model, draws, DEFAULT_SEED).unwrap(),
    );
    let estimates = fit.estimates();
    let gradient = criterion.evaluate(&truth).unwrap().gradient;
    let shift = DVector::from_row_slice(&estimates) - DVector::from_row_slice(&truth);
    let residual =
        |hessian: &nalgebra::DMatrix<f64>| (&gradient + hessian * &shift).norm() / gradient.norm();
    let integrated = criterion.integrated_hessian(&truth, &estimates).unwrap();
    let at_estimate = criterion.evaluate(&estimates).unwrap().hessian;
    println!(
        "residuals {:e} and {:e}",
        residual(&integrated),
        residual(&at_estimate)
    );
    assert!(residual(&integrated) < 1e-8 && residual(&at_estimate) > 1e-3);

    // Changing the bread from H to H̄ multiplies the covariance by H̄⁻¹H on both sides.
    let change = integrated.try_inverse().unwrap() * at_estimate;
    let expected = &change * fit.covariance() * change.transpose();
    let sandwich = fit.with_integrated_sandwich(&model, &truth).unwrap();
    assert_relative_eq!(sandwich.covariance(), &expected, max_relative = 1e-7);
    assert!(sandwich.to_string().contains("integrated Hessian"));
}

#[test]
fn a_segment_of_no_length_gives_the_usual_sandwich() {
    let model = model(2);
    let fit = fit(&model, Draws::halton(50));
    let integrated = fit
        .with_integrated_sandwich(&model, &fit.estimates())
        .unwrap();
    assert_relative_eq!(
        integrated.covariance(),
        fit.covariance(),
        max_relative = 1e-10
    );
    refused(
        fit.with_integrated_sandwich(&model, &[0.0]),
        &["1 values for 5"],
    );
    refused(
        fit.with_integrated_sandwich(&self::model(3), &fit.estimates()),
        &["not those of this fit"],
    );
}

#[test]
fn the_reports_matrices_add_up_to_the_covariance() {
    let fit = fit(&model(4), Draws::pseudo_random(100));
    let report = fit.error_report();
    let inverse = report.curvature.try_inverse().unwrap();
    let sandwich = |meat: &nalgebra::DMatrix<f64>| &inverse * meat * &inverse / 150.0;
    assert_relative_eq!(
        &sandwich(&(&report.score_variance + &report.simulation_variance)),
        fit.covariance(),
        max_relative = 1e-8
    );
    assert_relative_eq!(
        sandwich(&report.simulation_variance),
        report.simulation_covariance,
        max_relative = 1e-8
    );
    let (bias, planned) = (
        &inverse * report.score_bias,
        fit.first_order().unwrap().std_errors(100, 150).unwrap(),
    );
    let (corrected, classical) = (
        fit.bias_corrected(),
        fit.with_covariance(Covariance::Hessian).unwrap(),
    );
    for (p, found) in fit.parameters().iter().enumerate() {
        assert_relative("bias", found.simulation_bias, bias[p], 1e-8);
        assert_relative("plan", found.std_error, planned[p], 1e-8);
        assert_within(
            "corrected",
            corrected.parameters()[p].estimate,
            found.estimate - bias[p],
            1e-10,
        );
        let whole = inverse[(p, p)] / 150.0 + found.simulation_error.powi(2);
        assert_relative(
            "Hessian",
            classical.parameters()[p].std_error,
            whole.sqrt(),
            1e-8,
        );
    }
    assert!(corrected.log_likelihood() > fit.log_likelihood());
    assert_eq!(corrected.bias_corrected(), corrected);
}

#[test]
fn each_contribution_is_the_estimate_of_its_own_integral() {
    let (y, draws) = ([0.3, -1.0, 2.0], Draws::pseudo_random(200));
    let model = UserModel::new(
        3,
        1,
        vec![ParameterSpec::new("mean", 0.0)],
        |i, theta, u, gradient| {
            gradient[0] = y[i] - theta[0] - u[0];
            -0.5 * gradient[0].powi(2)
        },
    );
    let fit = Estimator::new().draws(draws).fit(&model).unwrap();
    for (i, contribution) in fit.contributions().enumerate() {
        let residuals: Vec<_> = draws_of(i, 1, draws, DEFAULT_SEED)
            .iter()
            .map(|u| y[i] - fit.estimates()[0] - u[0])
            .collect();
        let values: Vec<_> = residuals.iter().map(|e| (-0.5 * e * e).exp()).collect();
        let (log, total) = (
            Estimate::from_values(&values).unwrap().log().unwrap(),
            values.iter().sum::<f64>(),
        );
        assert_relative("value", contribution.log_likelihood, log.value(), 1e-12);
        assert_relative("error", contribution.error, log.std_error(), 1e-10);
        assert_relative(
            "score",
            contribution.score[0],
            values
                .iter()
                .zip(&residuals)
                .map(|(m, e)| m * e)
                .sum::<f64>()
                / total,
            1e-10,
        );
        assert_relative(
            "size",
            contribution.effective_draws,
            total * total / values.iter().map(|m| m * m).sum::<f64>(),
            1e-12,
        );
    }
    assert_relative(
        "sum",
        fit.contributions().map(|c| c.log_likelihood).sum(),
        fit.log_likelihood(),
        1e-12,
    );
}

#[test]
fn the_draws_that_the_summary_asks_for_are_about_right() {
    let model = model(5);
    let few = fit(&model, Draws::pseudo_random(100));
    let needed = few.verdict().unwrap().draws_needed.unwrap();
    assert!(
        few.to_string().contains("too few")
            && few.to_string().contains(&format!("about {needed} "))
    );
    assert!(
        fit(&model, Draws::pseudo_random(needed / 4))
            .verdict()
            .unwrap()
            .draws_needed
            .is_some()
    );
    assert!(
        fit(&model, Draws::pseudo_random(needed * 3))
            .to_string()
            .contains("were enough")
    );
}

//! Fits of models written as closures, and the check of hand-written derivatives.

use simlik::data::Sample;
use simlik::mc::Draws;
use simlik::models::{Coefficients, Custom, MixedLogit, Real, Simulator};
use simlik::sml::{Covariance, Criterion, Estimator, Latent, ParameterSpec, check_derivatives};

use crate::support::design::Shape;
use crate::support::user_model::UserModel;
use crate::support::{assert_relative, assert_same_fit, assert_within, long, refused};

fn one_normal() -> Coefficients {
    Coefficients::new().normal(["a"])
}

#[test]
fn a_logit_closure_is_the_built_in_model_under_every_distribution() {
    let declared = Coefficients::new()
        .fixed(["x0"])
        .normal(["x1"])
        .negative_lognormal(["x2"])
        .positive(["x3"]);
    let means = [("x0", 0.5), ("x1", 1.0), ("x2", -0.3), ("x3", 0.7)];
    let design = Shape {
        situations: 3..=12,
        alternatives: 1..=5,
        ..Shape::balanced(200, 0, 0, 4)
    }
    .design(1);
    let table = design.simulated(
        &declared,
        &[&means[..], &[("sd.x1", 1.0), ("sd.x2", 0.7)]].concat(),
        1,
    );
    let (weight, cluster) = (|id: f64| 1.0 + id % 3.0, |id: f64| (id / 2.0).floor());
    let ids = table.numbers("id").unwrap().to_vec();
    let table = table
        .with_numbers("w", ids.iter().map(|&id| weight(id)))
        .unwrap();
    let table = table
        .with_numbers("c", ids.iter().map(|&id| cluster(id)))
        .unwrap();
    let sample = Sample::new()
        .with_sampling_weights((0..200).map(|id| weight(id.into())))
        .unwrap()
        .with_clusters((0..200).map(|id| id / 2));
    for coefficients in [declared.clone(), declared.correlated()] {
        let built_in = MixedLogit::new(
            &long(&table).weight("w").cluster("c").build().unwrap(),
            coefficients.clone(),
        )
        .unwrap();
        let mut chosen = table.numbers("choice").unwrap().iter();
        let custom = Custom::new(200, coefficients, |person, beta| {
            let situation = |situation: &crate::support::design::Situation| -> Real {
                let log_shares =
                    Real::log_softmax(situation.rows.iter().map(|x| Real::dot(beta, x)));
                log_shares
                    .iter()
                    .zip(&mut chosen)
                    .map(|(log_share, chosen)| log_share * chosen)
                    .sum()
            };
            design.people[person].iter().map(situation).sum()
        });
        let custom = custom.unwrap().with_sample(sample.clone()).unwrap();
        let estimator = Estimator::new()
            .draws(Draws::sobol(256))
            .bound("x0", -1.0, 0.3);
        let (ours, theirs) = (
            estimator.fit(&custom).unwrap(),
            estimator.fit(&built_in).unwrap(),
        );
        assert_same_fit(&ours, &theirs);
    }
}

#[test]
fn a_simulator_that_is_zero_on_some_draws_reaches_its_closed_form() {
    // m = φ(y − θ − u) where u > 0, so p = φ((y − θ)/√2) Φ((y − θ)/√2) / √2.
    let y: Vec<f64> = (0..60).map(|i| f64::from(i) / 15.0 - 1.0).collect();
    let specs = || [ParameterSpec::new("location", 0.0)];
    let simulated = Simulator::new(60, specs(), Latent::normal(1), |i, theta, u| {
        u[0].is_above(0.0).select(
            (y[i] - theta[0] - u[0].sqrt().powi(2)).ln_normal_density(),
            f64::NEG_INFINITY,
        )
    });
    let exact = Simulator::new(60, specs(), Latent::normal(0), |i, theta, _| {
        let z = (y[i] - theta[0]) / 2f64.sqrt();
        z.ln_normal_density() + z.ln_normal_cdf() - 0.5 * 2f64.ln()
    });
    let [simulated, exact] = [simulated, exact].map(|model| {
        Estimator::new()
            .fit(&model.unwrap())
            .and_then(|fit| fit.with_covariance(Covariance::Hessian))
            .unwrap()
    });
    let (found, expected) = (&simulated.parameters()[0], &exact.parameters()[0]);
    assert_within(
        "location",
        found.estimate,
        expected.estimate,
        0.15 * expected.std_error,
    );
    assert_relative("error", found.std_error, expected.std_error, 0.05);
    assert_within(
        "log likelihood",
        simulated.log_likelihood(),
        exact.log_likelihood(),
        4.0 * simulated.log_likelihood_error(),
    );
}

#[test]
fn a_closure_that_is_not_finite_is_refused_by_person() {
    for (bad, cause) in [
        (f64::NAN, "NaN"),
        (f64::INFINITY, "inf"),
        (f64::NEG_INFINITY, "zero"),
    ] {
        for estimator in [Estimator::new(), Estimator::new().draws(Draws::halton(300))] {
            let model = Custom::new(9, one_normal(), |person, beta| {
                -beta[0].powi(2) + if person == 7 { bad } else { 0.0 }
            });
            refused(estimator.fit(&model.unwrap()), &["person 7", cause]);
        }
    }
    let in_the_tail =
        Custom::new(3, one_normal(), |_, beta| (beta[0] + 0.5).ln() - beta[0]).unwrap();
    refused(Estimator::new().fit(&in_the_tail), &["person 0", "NaN"]);
    let short = Custom::new(3, one_normal(), |_, beta| Real::dot(beta, &[1.0, 2.0])).unwrap();
    refused(Estimator::new().fit(&short), &["person 0", "NaN"]);
    let constant = Custom::new(3, one_normal(), |_, _| (-1.0).into()).unwrap();
    refused(Estimator::new().fit(&constant), &["`a`"]);
    refused(
        Estimator::new().fit(&Custom::new(0, one_normal(), |_, beta| beta[0]).unwrap()),
        &["no observations"],
    );
    refused(
        constant.with_sample(Sample::new().with_clusters([1, 2])),
        &["2", "3"],
    );
}

#[test]
fn a_closures_own_panic_leaves_the_next_model_sound() {
    let panic = std::panic::catch_unwind(|| {
        Custom::new(3, one_normal(), |_, beta| beta[0].exp() + beta[1])
    });
    assert!(
        panic
            .unwrap_err()
            .downcast_ref::<String>()
            .unwrap()
            .contains("index out of bounds")
    );
    let model = Custom::new(1, Coefficients::new().fixed(["a"]), |_, beta| {
        2.0 * beta[0] - beta[0].exp()
    });
    assert_within(
        "a",
        Estimator::new().fit(&model.unwrap()).unwrap().estimates()[0],
        2f64.ln(),
        1e-7,
    );
}

#[test]
fn a_number_kept_from_another_call_is_refused() {
    let mut kept = None;
    refused(
        Custom::new(3, one_normal(), |_, beta| {
            *kept.get_or_insert(beta[0].exp()) * beta[0]
        }),
        &["person 1", "earlier call"],
    );
}

#[test]
fn a_chain_of_a_hundred_thousand_operations_has_its_closed_form() {
    let model = Custom::new(1, Coefficients::new().fixed(["a"]), |_, beta| {
        (0..100_000).fold(Real::from(1.0), |power, _| power * beta[0])
    })
    .unwrap();
    let at = Criterion::new(&model, Draws::sobol(1), 1)
        .unwrap()
        .evaluate(&[1.0])
        .unwrap();
    assert_eq!(
        [at.value, at.gradient[0], at.hessian[0]],
        [1.0, 1e5, 1e5 * 99_999.0]
    );
}

#[test]
fn the_derivative_check_names_the_wrong_parameter_in_any_units() {
    for (unit, slip) in [
        (1.0, 1.0),
        (1e6, 1.0),
        (1e-6, 1.0),
        (1.0, 1.001),
        (1e6, -1.0),
        (1e-6, 0.0),
    ] {
        let specs = ["a", "b", "c"]
            .map(|name| ParameterSpec::new(name, 0.0))
            .to_vec();
        let model = UserModel::new(20, 1, specs, |i, theta, u, gradient| {
            let (x, y) = (unit * (i as f64 / 10.0 - 1.0), (i % 4) as f64);
            let eta = theta[0] + theta[1] * x + theta[2] * u[0];
            gradient.copy_from_slice(&[1.0, slip * x, u[0]].map(|slope| slope * (y - eta.exp())));
            y * eta - eta.exp()
        });
        let check = check_derivatives(&model, &[0.3, 0.4 / unit, 0.5]).unwrap();
        assert_eq!(check.is_right(), slip == 1.0, "{check}");
        assert!(
            check.is_right() || check.to_string().contains("gradient in `b`"),
            "{check}"
        );
    }
}

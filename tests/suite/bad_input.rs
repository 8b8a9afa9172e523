//! Bad arguments give errors that name them, and never a panic.

use simlik::data::{Choices, Table};
use simlik::mc::Draws;
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Criterion, Estimator, Fit, Parameter, ParameterSpec};

use crate::settings::line;
use crate::support::design::Shape;
use crate::support::user_model::UserModel;
use crate::support::{assert_within, long, refused, rescaled};

fn coefficients() -> Coefficients {
    Coefficients::new().fixed(["x0"]).lognormal(["x1"])
}

const TRUTH: [(&str, f64); 3] = [("x0", 1.0), ("x1", 0.0), ("sd.x1", 0.7)];

fn table() -> Table {
    Shape::balanced(40, 6, 3, 2)
        .design(1)
        .simulated(&coefficients(), &TRUTH, 1)
}

fn model() -> MixedLogit {
    MixedLogit::new(&long(&table()).build().unwrap(), coefficients()).unwrap()
}

fn estimator() -> Estimator {
    Estimator::new().draws(Draws::sobol(32))
}

#[test]
fn bad_coefficients_are_refused() {
    // These are few, but with their Cholesky factor they need 44 + 990 parameters.
    let many = || (0..44).map(|k| format!("w{k}"));
    let copy = |table: Table, name| table.derive(name, ["x0"], |v| v[0]).unwrap();
    let choices = long(&many().fold(table(), copy)).build().unwrap();
    MixedLogit::new(
        &choices,
        Coefficients::new().normal(many().skip(1)).correlated(),
    )
    .unwrap();
    for (coefficients, cause) in [
        (Coefficients::new(), "none"),
        (Coefficients::new().fixed(["price"]), "price"),
        (Coefficients::new().fixed(["x0"]).normal(["x0"]), "twice"),
        (
            Coefficients::new().normal(many()).correlated(),
            "1000 parameters",
        ),
    ] {
        refused(MixedLogit::new(&choices, coefficients), &[cause]);
    }
}

#[test]
fn data_without_choices_can_be_simulated_but_not_fitted_or_evaluated() {
    let format = Choices::long(&table())
        .person("id")
        .situation("situation")
        .alternative("alt");
    let model = MixedLogit::new(&format.build().unwrap(), coefficients()).unwrap();
    assert_eq!(
        model.simulate(TRUTH, 1).unwrap(),
        table().numbers("choice").unwrap()
    );
    refused(estimator().fit(&model), &["choice"]);
    let criterion = Criterion::new(&model, Draws::sobol(32), 1);
    refused(criterion.and_then(|q| q.evaluate(&[0.0; 3])), &["choice"]);
}

#[test]
fn bad_settings_are_refused() {
    let model = model();
    for (estimator, name) in [
        (estimator().start("price", 0.0), "price"),
        (estimator().hold("price", 0.0), "price"),
        (estimator().start("x0", f64::NAN), "x0"),
        (estimator().start("x0", f64::INFINITY), "x0"),
        (estimator().hold("x0", f64::NAN), "x0"),
        (estimator().hold("x0", f64::INFINITY), "x0"),
        (estimator().hold("sd.x1", -1.0), "sd.x1"),
        (estimator().bound("x0", 1.0, 0.0), "x0"),
        (estimator().bound("x0", 0.0, 1.0).start("x0", 2.0), "x0"),
        (estimator().draws(Draws::sobol(0)), "draws"),
        (estimator().draws(Draws::halton(usize::MAX)), "draws"),
        (estimator().draws(Draws::antithetic(7)), "even"),
    ] {
        refused(estimator.fit(&model), &[name]);
    }
}

#[track_caller]
fn assert_refused_or_finite(what: &str, estimator: Estimator, model: &MixedLogit) -> Option<Fit> {
    let fit = estimator
        .fit(model)
        .inspect_err(|error| assert!(!error.to_string().is_empty()))
        .ok()?;
    let is_finite = |p: &Parameter| p.estimate.is_finite() && p.std_error.is_finite();
    assert!(fit.parameters().iter().all(is_finite), "{what}:\n{fit}");
    assert!(fit.log_likelihood().is_finite(), "{what}:\n{fit}");
    assert!(!fit.to_string().contains("NaN"), "{what}:\n{fit}");
    Some(fit)
}

const EXTREMES: [f64; 6] = [300.0, -300.0, 1e-300, 1e100, 1e160, f64::MAX];

#[test]
fn an_extreme_start_gives_an_error_or_the_usual_maximum() {
    let model = model();
    let usual = estimator().fit(&model).unwrap().log_likelihood();
    for (name, _) in TRUTH {
        for value in EXTREMES {
            let what = format!("{name} from {value:e}");
            if let Some(fit) =
                assert_refused_or_finite(&what, estimator().start(name, value), &model)
            {
                assert_within(&what, fit.log_likelihood(), usual, 1e-6);
            }
        }
    }
}

#[test]
fn an_extreme_held_value_gives_an_error_or_a_finite_fit() {
    let model = model();
    for (name, _) in TRUTH {
        for value in EXTREMES {
            assert_refused_or_finite(
                &format!("{name} at {value:e}"),
                estimator().hold(name, value),
                &model,
            );
        }
    }
}

#[test]
fn extreme_units_give_an_error_or_a_finite_fit() {
    for factor in [1e150, 1e200, 1e307, 1e-320, 1e-200, 1e-155] {
        let choices = long(&rescaled(&table(), "x0", factor)).build().unwrap();
        let model = MixedLogit::new(&choices, coefficients()).unwrap();
        assert_refused_or_finite(&format!("units of {factor:e}"), estimator(), &model);
    }
}

#[test]
fn the_fewest_draws_give_an_error_or_a_finite_fit() {
    for draws in [
        Draws::antithetic(2),
        Draws::halton(1),
        Draws::sobol(1).shared(),
        Draws::pseudo_random(1),
    ] {
        assert_refused_or_finite(&draws.to_string(), estimator().draws(draws), &model());
    }
}

#[test]
fn bad_declarations_are_refused() {
    let a = || ParameterSpec::new("a", 0.0);
    for (observations, normals, parameters, cause) in [
        (0, 0, vec![a()], "no observations"),
        (1, 0, vec![], "0 parameters"),
        (1, 0, vec![a(), a()], "twice"),
        (1, 1, vec![a().mean_of(1)], "`a`"),
        (1, 2, vec![a().loading(0, 1)], "`a`"),
        (1, 0, vec![a().bounded(1.0, 0.0)], "`a`"),
        (1, 0, vec![a().bounded(f64::NAN, 0.0)], "`a`"),
        (1, 0, vec![ParameterSpec::new("a", f64::NAN)], "`a`"),
        (1, usize::MAX, vec![a()], "dimension"),
    ] {
        let model = UserModel::new(observations, normals, parameters, |_, _, _, _| 0.0);
        refused(estimator().fit(&model), &[cause]);
    }
}

#[test]
fn bad_points_are_refused() {
    let model = model();
    let criterion = Criterion::new(&model, Draws::sobol(8), 1).unwrap();
    refused(criterion.evaluate(&[0.0; 2]), &["2 values", "3 parameters"]);
    refused(
        criterion.value_and_gradient(&[0.0, f64::NAN, 0.0]),
        &["`x1`"],
    );
    refused(criterion.evaluate(&[0.0, 1000.0, 0.0]), &["person"]);
    refused(criterion.observation(40, &[0.0; 3]), &["observation 40"]);
    refused(criterion.observation(0, &[]), &["0 values"]);
}

#[test]
fn bad_parameters_are_not_simulated() {
    let model = model();
    let with = |name, value| model.simulate(TRUTH.into_iter().chain([(name, value)]), 1);
    refused(with("price", 1.0), &["price"]);
    refused(with("x0", f64::NAN), &["`x0`"]);
    refused(with("x1", 1000.0), &["utility"]);
    refused(model.simulate(TRUTH[..2].to_vec(), 1), &["`sd.x1`"]);
}

#[test]
fn bad_questions_to_a_fit_are_refused() {
    let fit = Estimator::new().fit(&line()).unwrap();
    refused(fit.parameter("c"), &["`c`", "a, b"]);
    for level in [0.0, 1.0, 95.0, f64::NAN] {
        refused(fit.parameters()[0].interval(level), &["level"]);
    }
}

#[test]
fn a_main_that_returns_an_error_prints_its_message() {
    let model = MixedLogit::new(&long(&table()).build().unwrap(), coefficients()).unwrap();
    let error = Estimator::new().max_iterations(1).fit(&model).unwrap_err();
    assert!(matches!(error, simlik::Error::NotConverged { .. }));
    assert_eq!(format!("{error:?}"), error.to_string());
}

//! A default fit that has no ordinary maximum names the cause and the parameters.

use simlik::data::Table;
use simlik::mc::Draws;
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Estimator, Fit, Model, ParameterSpec, Status, Stop};
use simlik::{Error, Result};

use crate::measurements::Measurements;
use crate::support::design::Shape;
use crate::support::user_model::UserModel;
use crate::support::{assert_within, fixture, long, refused};

fn fit(table: &Table, coefficients: Coefficients) -> Result<Fit> {
    Estimator::new().fit(&MixedLogit::new(&long(table).build()?, coefficients)?)
}

#[track_caller]
fn carried(result: Result<Fit>) -> Fit {
    match result {
        Err(Error::NotConverged { fit }) => *fit,
        Err(error) => panic!("{error}"),
        Ok(fit) => panic!("{fit}"),
    }
}

fn separation(names: &[&str]) -> Stop {
    Stop::Separation {
        parameters: names.iter().map(ToString::to_string).collect(),
    }
}

fn collinear(names: &[&str]) -> Stop {
    Stop::NotIdentified {
        parameters: names.iter().map(ToString::to_string).collect(),
    }
}

fn plain() -> Coefficients {
    Coefficients::new().fixed(["x0", "x1", "x2"])
}

fn mixed() -> Coefficients {
    Coefficients::new().normal(["x0"]).fixed(["x1", "x2"])
}

/// With `rare`, which marks three chosen rows, and `sum`, which is x1 + 1000 x2.
fn survey() -> Table {
    let truth = [("x0", 1.0), ("x1", -0.5), ("x2", 0.5), ("sd.x0", 1.0)];
    let table = Shape::balanced(80, 6, 3, 3)
        .design(1)
        .simulated(&mixed(), &truth, 2);
    let [choice, x1, x2] = ["choice", "x1", "x2"].map(|name| table.numbers(name).unwrap());
    let rare = (0..table.rows()).map(|row| choice[row] * f64::from(row / 3 % 160 == 0));
    let sum = x1.iter().zip(x2).map(|(x1, x2)| x1 + 1000.0 * x2);
    table
        .clone()
        .with_numbers("rare", rare)
        .unwrap()
        .with_numbers("sum", sum)
        .unwrap()
}

#[test]
fn whole_separation_is_named() {
    let run = || fit(&fixture("separated"), Coefficients::new().fixed(["x"]));
    assert_eq!(carried(run()).stop(), &separation(&["x"]));
    refused(run(), &["separation", "`x`"]);
}

#[test]
fn whole_separation_is_named_when_the_coefficient_is_random() {
    refused(
        fit(&fixture("separated"), Coefficients::new().normal(["x"])),
        &["separation", "`x`"],
    );
}

#[test]
fn separation_in_a_few_rows_names_its_variable_alone() {
    assert_eq!(
        carried(fit(&survey(), plain().fixed(["rare"]))).stop(),
        &separation(&["rare"])
    );
}

#[test]
fn separation_in_a_few_rows_of_a_mixed_logit_names_its_variable_alone() {
    assert_eq!(
        carried(fit(&survey(), mixed().fixed(["rare"]))).stop(),
        &separation(&["rare"])
    );
}

#[test]
fn separation_in_a_users_simulated_model_names_its_parameter_alone() {
    // Every measurement comes with a success, whose log odds are b.
    let data = Measurements::new(50, 1.0);
    let specs = [data.parameters(), vec![ParameterSpec::new("b", 0.0)]].concat();
    let model = UserModel::new(50, 1, specs, |i, theta, u, gradient| {
        gradient[2] = 1.0 / (1.0 + theta[2].exp());
        data.log_value(i, theta, u[0], gradient) - (-theta[2]).exp().ln_1p()
    });
    assert_eq!(
        carried(Estimator::new().fit(&model)).stop(),
        &separation(&["b"])
    );
}

#[test]
fn a_collinear_set_is_named_exactly() {
    assert_eq!(
        carried(fit(&survey(), plain().fixed(["sum"]))).stop(),
        &collinear(&["x1", "x2", "sum"])
    );
}

#[test]
fn a_collinear_set_in_a_mixed_logit_is_named_exactly() {
    assert_eq!(
        carried(fit(&survey(), mixed().fixed(["sum"]))).stop(),
        &collinear(&["x1", "x2", "sum"])
    );
}

#[test]
fn a_collinear_set_that_holds_a_random_coefficients_mean_is_named_exactly() {
    let table = survey();
    let table = table
        .clone()
        .with_numbers("copy", table.numbers("x0").unwrap().iter().copied())
        .unwrap();
    assert_eq!(
        carried(fit(&table, mixed().fixed(["copy"]))).stop(),
        &collinear(&["x0", "copy"])
    );
}

#[test]
fn a_users_parameter_that_repeats_a_mean_is_named_with_it() {
    let data = Measurements::new(50, 1.0);
    let specs = [data.parameters(), vec![ParameterSpec::new("shift", 0.0)]].concat();
    let model = UserModel::new(50, 1, specs, |i, theta, u, gradient| {
        let value = data.log_value(i, &[theta[0] + theta[2], theta[1]], u[0], gradient);
        gradient[2] = gradient[0];
        value
    });
    assert_eq!(
        carried(Estimator::new().max_draws(2048).fit(&model)).stop(),
        &collinear(&["mu", "shift"])
    );
}

#[test]
fn a_spread_whose_best_value_is_zero_is_a_fit_that_says_so() {
    let choices = long(&fixture("restart")).build().unwrap();
    let model = MixedLogit::new(&choices, Coefficients::new().normal(["x"])).unwrap();
    for seed in 0..10 {
        let fit = Estimator::new().seed(seed).fit(&model).unwrap();
        let text = fit.to_string();
        assert_eq!(
            fit.parameter("sd.x").unwrap().status,
            Status::AtZero,
            "{text}"
        );
        assert!(text.contains("boundary") && !text.contains("NaN"), "{text}");
        assert_within("mean", fit.estimates()[0], 3f64.ln(), 0.15 * 0.816497);
        // The exact likelihood has fallen by 0.06 at a spread of 0.5.
        assert_within("sd", fit.estimates()[1], 0.0, 0.2);
        assert_within(
            "log likelihood",
            fit.log_likelihood(),
            -4.498681,
            4.0 * fit.log_likelihood_error() + 1e-6,
        );
    }
}

#[test]
fn a_start_outside_the_domain_is_blamed() {
    let model = UserModel::new(
        3,
        1,
        vec![ParameterSpec::new("rate", -1.0)],
        |_, theta, u, gradient| {
            gradient[0] = theta[0].recip() - u[0].exp();
            theta[0].ln() + u[0] - theta[0] * u[0].exp()
        },
    );
    refused(
        Estimator::new().fit(&model),
        &["observation 0", "NaN", "starting values"],
    );
}

#[test]
fn too_few_iterations_are_reported_as_such() {
    let data = Measurements::new(100, 1.0);
    for limit in 0..3 {
        let fit = carried(
            Estimator::new()
                .start("mu", 30.0)
                .max_iterations(limit)
                .fit(&data),
        );
        assert!(matches!(fit.stop(), Stop::IterationLimit { .. }), "{fit}");
        assert_eq!(fit.iterations(), limit);
    }
}

#[test]
fn reaching_the_cap_on_draws_is_an_error_that_carries_the_fit() {
    let data = Measurements::new(100, 1.0);
    let run = || Estimator::new().accuracy(1e-6).max_draws(100).fit(&data);
    refused(run(), &["max_draws"]);
    let fit = carried(run());
    assert!(
        matches!(*fit.stop(), Stop::DrawLimit { error, target } if target == 1e-6 && error > target),
        "{fit}"
    );
    assert!(fit.contributions().all(|person| person.draws <= 100));
    data.assert_reached(&fit, data.maximum(), 0.1, 0.0);
}

#[test]
fn a_spread_that_grows_without_limit_is_never_a_success() {
    // Half the people always choose x = 1 and half never do, so the likelihood rises with the
    // spread towards that of a coin.
    let column = |of: fn(u32) -> u32| (0..20 * 8).map(move |row| f64::from(of(row)));
    let table = [
        ("id", column(|row| row / 8)),
        ("situation", column(|row| row / 2)),
        ("alt", column(|row| row % 2)),
        ("choice", column(|row| (row + row / 8) % 2)),
    ]
    .into_iter()
    .fold(Table::new(), |table, (name, values)| {
        table.with_numbers(name, values).unwrap()
    });
    let choices = long(&table).build().unwrap();
    let model = MixedLogit::new(&choices, Coefficients::new().normal(["alt"])).unwrap();
    for seed in 0..5 {
        carried(Estimator::new().seed(seed).max_draws(4096).fit(&model));
        carried(
            Estimator::new()
                .seed(seed)
                .draws(Draws::sobol(500))
                .fit(&model),
        );
    }
}

#[test]
fn a_runaway_is_named_even_where_it_gains_little() {
    // The share rises for ever, but the log likelihood by no more than 2 ln 2.
    let model = UserModel::new(
        2,
        0,
        vec![ParameterSpec::new("a", 0.0)],
        |_, theta, _, gradient| {
            let share = 1.0 / (1.0 + (-theta[0]).exp());
            gradient[0] = share * (1.0 - share) / (1.0 + share);
            (0.5 + 0.5 * share).ln()
        },
    );
    let parameters = vec!["a".into()];
    assert_eq!(
        carried(Estimator::new().fit(&model)).stop(),
        &Stop::Separation { parameters }
    );
}

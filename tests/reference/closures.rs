//! Reference models written as closures.

use simlik::mc::Draws;
use simlik::models::{Coefficients, Custom, Real};
use simlik::sml::Estimator;

use crate::default_fit::check_model;
use crate::references::Case;
use crate::support::assert_same_fit;

/// Each person's rows, as the outcome and the regressors; `intercept` is a column of ones.
fn people(case: &Case, outcome: &str, regressors: &[&str]) -> Vec<Vec<(f64, Vec<f64>)>> {
    let table = case.table();
    let cell = |name: &str, row: usize| {
        if name == "intercept" {
            1.0
        } else {
            table.numbers(name).unwrap()[row]
        }
    };
    let rows: Vec<usize> = (0..table.rows()).collect();
    let read = |&row: &usize| {
        (
            cell(outcome, row),
            regressors.iter().map(|name| cell(name, row)).collect(),
        )
    };
    rows.chunk_by(|&a, &b| cell("id", a) == cell("id", b))
        .map(|rows| rows.iter().map(read).collect())
        .collect()
}

/// `row(y, η, β)` is one row's log likelihood.
fn check(
    name: &str,
    outcome: &str,
    regressors: &[&str],
    coefficients: Coefficients,
    row: fn(f64, Real, &[Real]) -> Real,
) {
    let case = Case::named(name);
    let people = people(&case, outcome, regressors);
    let model = Custom::new(people.len(), coefficients, |person, beta| {
        people[person]
            .iter()
            .map(|(y, x)| row(*y, Real::dot(&beta[..x.len()], x), beta))
            .sum()
    });
    check_model(&case, &model.unwrap());
}

#[test]
#[ignore = "needs the reference data"]
fn a_logit_closure_reaches_the_exact_fit_on_every_seed() {
    let x = ["intercept", "trt", "time", "trt_time"];
    let coefficients = Coefficients::new().normal(&x[..1]).fixed(&x[1..]);
    check("toenail_logit", "y", &x, coefficients, |y, eta, _| {
        y * eta - eta.softplus()
    });
}

#[test]
#[ignore = "needs the reference data"]
fn a_poisson_closure_reaches_the_exact_fit_on_every_seed() {
    let x = ["intercept", "visit", "lbase", "trt", "lbase_trt", "lage"];
    let coefficients = Coefficients::new()
        .normal(&x[..2])
        .fixed(&x[2..])
        .correlated();
    check("epil_poisson_slope", "y", &x, coefficients, |y, eta, _| {
        y * eta - eta.exp() - Real::from(y + 1.0).ln_gamma()
    });
}

#[test]
#[ignore = "needs the reference data"]
fn a_tobit_closure_reaches_the_exact_fit_on_every_seed() {
    let x = ["intercept", "grant", "union", "d88", "d89"];
    let coefficients = Coefficients::new()
        .normal(&x[..1])
        .fixed(&x[1..])
        .positive(["sigma"]);
    check(
        "jtrain_tobit",
        "hrsemp",
        &x,
        coefficients,
        |y, eta, beta| {
            let z = (y - eta) / beta[5];
            if y > 0.0 {
                z.ln_normal_density() - beta[5].ln()
            } else {
                z.ln_normal_cdf()
            }
        },
    );
}

#[test]
#[ignore = "needs the reference data"]
fn electricity_as_a_closure_is_the_built_in_model() {
    let case = Case::named("electricity");
    let people = people(&case, "choice", &["pf", "cl", "loc", "wk", "tod", "seas"]);
    let custom = Custom::new(people.len(), case.coefficients(), |person, beta| {
        let situation = |rows: &[(f64, Vec<f64>)]| -> Real {
            let log_shares = Real::log_softmax(rows.iter().map(|(_, x)| Real::dot(beta, x)));
            rows.iter()
                .zip(log_shares)
                .map(|((chosen, _), log_share)| chosen * log_share)
                .sum()
        };
        people[person].chunks(4).map(situation).sum()
    });
    let estimator = Estimator::new().draws(Draws::halton(500));
    let (ours, theirs) = (
        estimator.fit(&custom.unwrap()).unwrap(),
        estimator.fit(&case.mixed_logit()).unwrap(),
    );
    assert_same_fit(&ours, &theirs);
}

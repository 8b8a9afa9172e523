//! Logit fits whose answers are known: closed forms, quadrature, and simulated truths.

use simlik::data::{LongFormat, Table};
use simlik::mc::Draws;
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Covariance, Criterion, Estimator, Fit};

use crate::support::design::{Design, Shape, Situation};
use crate::support::{assert_within, fixture, long, on_threads, refused, rescaled, shuffled};

fn plain_fit(format: &LongFormat) -> simlik::Result<Fit> {
    let model = MixedLogit::new(&format.build()?, Coefficients::new().fixed(["x"]))?;
    Estimator::new()
        .fit(&model)?
        .with_covariance(Covariance::Hessian)
}

fn mixed_fit(table: &Table, coefficients: &Coefficients, draws: Draws) -> Fit {
    let model = MixedLogit::new(&long(table).build().unwrap(), coefficients.clone()).unwrap();
    let fit = Estimator::new().draws(draws).fit(&model).unwrap();
    fit.with_covariance(Covariance::Hessian).unwrap()
}

#[track_caller]
fn assert_answer(fit: &Fit, estimate: f64, variance: f64, log_likelihood: f64) {
    let x = fit.parameter("x").unwrap();
    assert_within("estimate", x.estimate, estimate, 1e-7);
    assert_within("error", x.std_error, variance.sqrt(), 1e-7);
    assert_within("log likelihood", fit.log_likelihood(), log_likelihood, 5e-7);
}

#[test]
fn restarting_and_odd_ids_give_the_closed_form() {
    for name in ["restart", "odd_ids"] {
        let fit = plain_fit(&long(&fixture(name))).unwrap();
        assert_answer(&fit, 3f64.ln(), 2.0 / 3.0, -4.498681);
        let sizes: Vec<_> = fit.description().sizes.iter().map(|size| size.0).collect();
        assert_eq!(sizes, [4, 8]);
    }
}

#[test]
fn ragged_and_masked_sets_give_the_closed_form() {
    for format in [
        long(&fixture("ragged")),
        long(&fixture("unavailable")).available("available"),
    ] {
        let fit = plain_fit(&format).unwrap();
        assert_answer(&fit, 2f64.ln(), 0.6, -6.068426);
        assert_within(
            "null",
            fit.description().null_log_likelihood.unwrap(),
            -6.473891,
            5e-7,
        );
    }
}

#[test]
fn an_invalid_situation_is_never_fitted() {
    let edited = |name, column, edits: &[(usize, f64)]| {
        let table = fixture(name);
        let mut values = table.numbers(column).unwrap().to_vec();
        edits.iter().for_each(|&(row, value)| values[row] = value);
        long(&table.with_numbers(column, values).unwrap())
    };
    let choices = [0.0, 2.0, -1.0, 0.5, f64::NAN].map(|value| ("choice", 0, value));
    let others = [
        ("choice", 1, 1.0),
        ("x", 0, f64::NAN),
        ("x", 1, f64::INFINITY),
        ("alt", 1, 1.0),
    ];
    for (column, row, value) in choices.into_iter().chain(others) {
        refused(
            plain_fit(&edited("restart", column, &[(row, value)])),
            &["person 1", "situation 1"],
        );
    }
    let swapped = edited("unavailable", "choice", &[(0, 0.0), (2, 1.0)]);
    refused(
        plain_fit(&swapped.available("available")),
        &["situation 1", "available"],
    );
}

#[test]
fn the_printed_table_holds_the_closed_forms() {
    let text = plain_fit(&long(&fixture("restart"))).unwrap().to_string();
    // The null is 8 ln ½, AIC is 2 − 2 ln L and BIC is ln 4 − 2 ln L.
    for part in [
        "4 people",
        "8 choice situations",
        "-4.499",
        "-5.545",
        "0.1887",
        "11.00",
        "10.38",
        "inverse Hessian",
        "; converged",
    ] {
        assert!(text.contains(part), "{part} not in:\n{text}");
    }
    let row = text.lines().find(|line| line.starts_with("x ")).unwrap();
    let cells: Vec<_> = row.split_whitespace().collect();
    assert_eq!(
        cells,
        [
            "x", "1.0986", "0.8165", "1.35", "0.1785", "-0.5017", "2.699"
        ]
    );
}

#[test]
fn panels_too_long_for_a_product_of_probabilities_agree_with_quadrature() {
    let person = |ones: usize| {
        let situation = |t| Situation {
            rows: vec![vec![1.0], vec![0.0]],
            chosen: usize::from(t >= ones),
        };
        (0..2000).map(situation).collect()
    };
    let table = Design {
        people: [800, 1000, 1200, 1400, 1600].map(person).into(),
    }
    .table();
    let (coefficients, draws) = (Coefficients::new().normal(["x0"]), Draws::sobol(4096));
    let fit = mixed_fit(&table, &coefficients, draws);
    assert_within("log likelihood", fit.log_likelihood(), -6316.233197, 1e-2);
    assert_within("mean", fit.estimates()[0], 0.446425, 1e-2);
    assert_within("sd", fit.estimates()[1], 0.625976, 1e-2);
    let model = MixedLogit::new(&long(&table).build().unwrap(), coefficients).unwrap();
    let at = Criterion::new(&model, draws, 1)
        .unwrap()
        .evaluate(&[0.0, 1.0])
        .unwrap();
    assert_within("at a standard normal", 5.0 * at.value, -6317.546866, 1e-2);
}

const TRUTH: [(&str, f64); 7] = [
    ("x0", 0.8),
    ("x1", -1.0),
    ("x2", -0.5),
    ("x3", 0.0),
    ("sd.x1", 0.9),
    ("sd.x2", 0.6),
    ("sd.x3", 0.4),
];

fn survey(people: usize) -> (Table, Coefficients) {
    let coefficients = Coefficients::new()
        .fixed(["x0"])
        .normal(["x1"])
        .lognormal(["x2"])
        .negative_lognormal(["x3"]);
    let shape = Shape {
        people,
        situations: 6..=12,
        alternatives: 2..=5,
        attributes: 4,
    };
    (
        shape.design(1).simulated(&coefficients, &TRUTH, 1),
        coefficients,
    )
}

#[test]
fn a_fit_recovers_the_parameters_that_simulated_its_choices() {
    let (table, coefficients) = survey(1500);
    let fit = mixed_fit(&table, &coefficients, Draws::sobol(256));
    for (name, truth) in TRUTH {
        let found = fit.parameter(name).unwrap();
        assert!(found.std_error < 0.1, "{found:?}");
        assert_within(name, found.estimate, truth, 4.0 * found.std_error);
    }
    let text = fit.to_string();
    for part in [
        "Mixed logit",
        "256 scrambled Sobol draws",
        "seed",
        "log scale",
    ] {
        assert!(text.contains(part), "{part} not in:\n{text}");
    }
}

#[test]
fn simulated_choices_follow_the_seed_and_not_the_row_order() {
    let (table, coefficients) = survey(30);
    let simulate = |table: &Table, seed| {
        let model = MixedLogit::new(&long(table).build().unwrap(), coefficients.clone()).unwrap();
        model.simulate(TRUTH, seed).unwrap()
    };
    let table = shuffled(&table, 1);
    assert_eq!(simulate(&table, 1), table.numbers("choice").unwrap());
    assert_ne!(simulate(&table, 2), table.numbers("choice").unwrap());
}

#[test]
fn threads_and_row_order_change_no_bit() {
    let (table, coefficients) = survey(150);
    let shuffled = shuffled(&table, 1);
    for draws in [
        Draws::pseudo_random(50),
        Draws::antithetic(50),
        Draws::latin_hypercube(50),
        Draws::halton(50),
        Draws::sobol(150),
        Draws::sobol(50).shared(),
    ] {
        let run = |threads, table| on_threads(threads, || mixed_fit(table, &coefficients, draws));
        let first = run(1, &table);
        assert!(run(2, &table) == first, "{draws} on 2 threads");
        assert!(run(8, &table) == first, "{draws} on 8 threads");
        assert!(run(2, &shuffled) == first, "{draws} on shuffled rows");
    }
}

#[test]
fn units_change_neither_the_likelihood_nor_z_values() {
    let (table, coefficients) = survey(150);
    let before = mixed_fit(&table, &coefficients, Draws::sobol(64));
    for factor in [1e-12, 1e-6, 1e6, 1e12] {
        let scaled = rescaled(&rescaled(&table, "x0", factor), "x1", 1.0 / factor);
        let after = mixed_fit(
            &rescaled(&scaled, "x3", factor),
            &coefficients,
            Draws::sobol(64),
        );
        assert_within(
            "log likelihood",
            after.log_likelihood(),
            before.log_likelihood(),
            1e-7,
        );
        for name in ["x0", "x1", "sd.x1", "sd.x3"] {
            let z = |fit: &Fit| fit.parameter(name).unwrap().z().unwrap();
            assert_within(name, z(&after), z(&before), 1e-5);
        }
    }
}

#[test]
fn spreads_started_at_zero_or_below_end_at_the_same_positive_values() {
    let (table, coefficients) = survey(150);
    let model = MixedLogit::new(&long(&table).build().unwrap(), coefficients).unwrap();
    let estimator = Estimator::new().draws(Draws::sobol(64));
    let own = estimator
        .fit(&model)
        .unwrap()
        .parameter("sd.x1")
        .unwrap()
        .estimate;
    for start in [-1.0, 0.0, 20.0] {
        let fit = estimator.clone().start("sd.x1", start).fit(&model).unwrap();
        assert_within("sd.x1", fit.parameter("sd.x1").unwrap().estimate, own, 1e-6);
    }
}

#[test]
fn a_spread_held_at_zero_gives_the_plain_logit() {
    let choices = long(&fixture("restart")).build().unwrap();
    let model = MixedLogit::new(&choices, Coefficients::new().normal(["x"])).unwrap();
    let fit = Estimator::new()
        .draws(Draws::sobol(64))
        .hold("sd.x", 0.0)
        .fit(&model)
        .unwrap();
    assert_answer(
        &fit.with_covariance(Covariance::Hessian).unwrap(),
        3f64.ln(),
        2.0 / 3.0,
        -4.498681,
    );
}

#[test]
fn a_positive_coefficient_stops_at_zero() {
    for (sign, expected) in [(1.0, 3f64.ln()), (-1.0, 0.0)] {
        let table = rescaled(&fixture("restart"), "x", sign);
        let model = MixedLogit::new(
            &long(&table).build().unwrap(),
            Coefficients::new().positive(["x"]),
        )
        .unwrap();
        assert_within(
            "x",
            Estimator::new().fit(&model).unwrap().estimates()[0],
            expected,
            1e-7,
        );
    }
}

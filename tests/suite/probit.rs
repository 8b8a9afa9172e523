//! The multinomial probit.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simlik::data::{Choices, Table};
use simlik::mc::{Draws, NormalBox};
use simlik::models::{Coefficients, Probit};
use simlik::nalgebra::{DMatrix, dmatrix};
use simlik::sml::{Criterion, Estimator, Fit, Model, check_derivatives};

use crate::support::design::{Design, Shape, Situation};
use crate::support::{assert_relative, assert_within, long, refused, shuffled};

fn choices(table: &Table) -> Choices {
    long(table).build().unwrap()
}

fn slope() -> Coefficients {
    Coefficients::new().fixed(["x0"])
}

fn names(model: &Probit) -> Vec<String> {
    model
        .parameters()
        .into_iter()
        .map(|spec| spec.name)
        .collect()
}

/// One person for each choice, among alternatives with these values of `x0`.
fn cross_section(x: &[f64], chosen: &[usize]) -> Table {
    let rows: Vec<_> = x.iter().map(|&x| vec![x]).collect();
    let person = |&chosen: &usize| {
        vec![Situation {
            rows: rows.clone(),
            chosen,
        }]
    };
    Design {
        people: chosen.iter().map(person).collect(),
    }
    .table()
}

/// Choices in which each row that was not chosen is unavailable where `x1` is 0.7 or more.
fn ragged(table: Table) -> (Choices, Vec<f64>) {
    let rows = table
        .numbers("x1")
        .unwrap()
        .iter()
        .zip(table.numbers("choice").unwrap());
    let open: Vec<_> = rows
        .map(|(&x, &chosen)| f64::from(x < 0.7 || chosen == 1.0))
        .collect();
    let table = table.with_numbers("open", open.clone()).unwrap();
    (long(&table).available("open").build().unwrap(), open)
}

fn log_probability(model: &Probit, person: usize, theta: &[f64]) -> f64 {
    let criterion = Criterion::new(model, Draws::sobol(4096), 1).unwrap();
    criterion.observation(person, theta).unwrap().0
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        max_shrink_iters: 20,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn derivatives_agree_with_differences(
        size in 2..=5usize, is_independent: bool, is_mixed: bool, is_remote: bool, seed: u64,
        shifts in prop::collection::vec(-0.4..0.4, 14),
    ) {
        let shape = Shape { people: 5, situations: 1..=3, alternatives: size..=size, attributes: 2 };
        let (choices, _) = ragged(shape.design(seed).table());
        let coefficients = match is_mixed {
            true => Coefficients::new().normal(["x0"]).lognormal(["x1"]).correlated(),
            false => slope().fixed(["x1"]),
        };
        let build = if is_independent { Probit::independent } else { Probit::new };
        let model = build(&choices, coefficients).unwrap();
        let specs = model.parameters();
        let mut theta: Vec<f64> = specs.iter().zip(shifts).map(|(spec, shift)| spec.start + shift).collect();
        theta[0] += if is_remote { 40.0 } else { 0.5 };
        let check = check_derivatives(&model, &theta).unwrap();
        prop_assert!(check.is_right(), "{check:?}");
    }
}

#[test]
fn probabilities_agree_with_normal_boxes_on_ragged_sets() {
    let design = Shape::balanced(16, 1, 4, 2).design(1);
    let (choices, open) = ragged(design.table());
    let theta = [0.7, 0.4, -0.9, -0.5, 0.3, 0.8];
    let full = dmatrix![0.0, 0.0, 0.0; 1.0, 0.0, 0.0; 0.4, -0.9, 0.0; -0.5, 0.3, 0.8];
    let independent = DMatrix::identity(4, 4) * 0.5f64.sqrt();
    for (model, loadings) in [
        (Probit::new(&choices, slope()).unwrap(), full),
        (Probit::independent(&choices, slope()).unwrap(), independent),
    ] {
        for (person, situations) in design.people.iter().enumerate() {
            let Situation { rows, chosen } = &situations[0];
            let rivals: Vec<_> = (0..4)
                .filter(|j| j != chosen && open[4 * person + j] == 1.0)
                .collect();
            let mut expected = 0.0;
            if !rivals.is_empty() {
                let a = DMatrix::from_fn(rivals.len(), loadings.ncols(), |i, k| {
                    loadings[(rivals[i], k)] - loadings[(*chosen, k)]
                });
                let upper: Vec<_> = rivals
                    .iter()
                    .map(|&j| theta[0] * (rows[*chosen][0] - rows[j][0]))
                    .collect();
                let lower = vec![f64::NEG_INFINITY; rivals.len()];
                let event = NormalBox::new(&(&a * a.transpose()), &lower, &upper).unwrap();
                expected = event
                    .relative_tolerance(2e-4)
                    .probability()
                    .unwrap()
                    .value()
                    .ln();
            }
            let found = log_probability(&model, person, &theta[..model.parameters().len()]);
            assert_within("ln P", found, expected, 3e-3);
        }
    }
}

#[test]
fn probabilities_far_below_the_smallest_number_keep_their_logarithm() {
    // With L diagonal the base's rivals are independent, each x standard deviations ahead.
    let model = Probit::new(&choices(&cross_section(&[0.0, 1.0, 2.0], &[0])), slope()).unwrap();
    for x in [100.0f64, 1e4, 1e9] {
        let tail = -0.5 * x * x
            + ((1.0 - x.powi(-2) + 3.0 * x.powi(-4)) / x / std::f64::consts::TAU.sqrt()).ln();
        let at = Criterion::new(&model, Draws::sobol(8), 1)
            .unwrap()
            .evaluate(&[x, 0.0, 2.0])
            .unwrap();
        assert_relative("ln P", at.value, 2.0 * tail, 1e-13);
        assert_relative("its slope", at.gradient[0], -2.0 * (x + x.recip()), 1e-7);
        if x < 1e5 {
            assert_relative(
                "its curvature",
                at.hessian[(0, 0)],
                -2.0 * (1.0 - x.powi(-2)),
                1e-6,
            );
        }
    }
}

#[test]
fn two_alternatives_give_the_exact_binary_probit() {
    let choices = choices(&cross_section(&[0.0, 1.0], &[1, 1, 1, 0]));
    for build in [Probit::new, Probit::independent] {
        let fit = Estimator::new()
            .fit(&build(&choices, slope()).unwrap())
            .unwrap();
        // Φ⁻¹(¾).
        assert_within(
            "x0",
            fit.parameter("x0").unwrap().estimate,
            0.6744897501960817,
            1e-7,
        );
        assert_within("ln L", fit.log_likelihood(), (27.0f64 / 256.0).ln(), 1e-12);
        assert_eq!(
            (fit.parameters().len(), fit.log_likelihood_error()),
            (1, 0.0)
        );
    }
}

type Build = fn(&Choices, Coefficients) -> simlik::Result<Probit>;

fn simulate_and_fit(
    build: Build,
    shape: Shape,
    coefficients: Coefficients,
    truth: &[(&str, f64)],
) -> Fit {
    let table = shape.design(1).table();
    let model = build(&choices(&table), coefficients.clone()).unwrap();
    let chosen = model.simulate(truth.iter().copied(), 1).unwrap();
    let model = build(
        &choices(&table.with_numbers("choice", chosen).unwrap()),
        coefficients,
    )
    .unwrap();
    Estimator::new().accuracy(0.2).fit(&model).unwrap()
}

fn assert_recovers(fit: &Fit, truth: &[(&str, f64)]) {
    for &(name, value) in truth {
        let found = fit.parameter(name).unwrap();
        assert!(found.std_error < 0.15, "{name} is vague");
        assert_within(name, found.estimate, value, 3.5 * found.std_error);
    }
}

#[test]
fn recovers_a_covariance_and_a_random_coefficient_from_a_panel() {
    let truth = [
        ("x0", 0.8),
        ("x1", -0.5),
        ("sd.x1", 0.6),
        ("chol.2.1", -0.6),
        ("chol.2.2", 0.8),
    ];
    let fit = simulate_and_fit(
        Probit::new,
        Shape::balanced(400, 4, 3, 2),
        slope().normal(["x1"]),
        &truth,
    );
    assert_recovers(&fit, &truth);
    assert_recovers(&fit, &[("error.sd.2", 1.0), ("error.corr.2.1", -0.6)]);
}

#[test]
fn recovers_a_slope_under_independent_errors() {
    let shape = Shape {
        alternatives: 1..=6,
        ..Shape::balanced(600, 1, 0, 1)
    };
    let truth = [("x0", 0.8)];
    assert_recovers(
        &simulate_and_fit(Probit::independent, shape, slope(), &truth),
        &truth,
    );
}

#[test]
fn a_nearly_singular_covariance_is_fitted() {
    let truth = [("x0", 0.8), ("chol.2.1", -1.0), ("chol.2.2", 0.05)];
    let fit = simulate_and_fit(Probit::new, Shape::balanced(150, 1, 3, 1), slope(), &truth);
    let found = fit.parameter("chol.2.2").unwrap();
    assert_within("chol.2.2", found.estimate, 0.05, 3.5 * found.std_error);
}

#[test]
fn implied_quantities_follow_from_the_factor() {
    let model = Probit::new(
        &choices(&cross_section(&[0.0, 1.0, 2.0, 3.0], &[0])),
        slope(),
    )
    .unwrap();
    // L's rows are (1), (3, −4) and (2, 1, 2).
    let theta = [0.5, 3.0, -4.0, 2.0, 1.0, 2.0];

    let expected = [
        ("sd.2", 5.0),
        ("sd.3", 3.0),
        ("corr.2.1", 0.6),
        ("corr.3.1", 2.0 / 3.0),
        ("corr.3.2", 2.0 / 15.0),
    ];
    for (k, (name, value)) in expected.into_iter().enumerate() {
        let found = &model.derived(&theta)[k];
        assert_eq!(found.name, format!("error.{name}"));
        assert_within(name, found.value, value, 1e-15);
        for (p, &slope) in found.gradient.iter().enumerate() {
            let mut moved = theta;
            moved[p] += 1e-7;
            assert_within(
                name,
                slope,
                (model.derived(&moved)[k].value - value) / 1e-7,
                1e-6,
            );
        }
    }
}

#[test]
fn constants_set_the_order_and_rows_do_not() {
    let table = Shape::balanced(12, 2, 3, 1).design(2).table();
    let table = [0, 1, 2].iter().fold(table, |table, &j| {
        let dummy: Vec<_> = table
            .numbers("alt")
            .unwrap()
            .iter()
            .map(|&alt| f64::from(alt == f64::from(j)))
            .collect();
        table.with_numbers(format!("c{j}"), dummy).unwrap()
    });
    let build = |table: &Table, constants: &[&str]| {
        Probit::new(&choices(table), slope().fixed(constants)).unwrap()
    };
    assert_eq!(names(&build(&table, &[]))[1..], ["chol.2.1", "chol.2.2"]);
    assert_eq!(
        names(&build(&table, &["c0"]))[2..],
        ["chol.2.0", "chol.2.2"]
    );
    let named = Probit::with_order(&choices(&table), slope(), ["2", "0", "1"]).unwrap();
    assert_eq!(names(&named)[1..], ["chol.1.0", "chol.1.1"]);

    let [plain, mixed_up] = [table.clone(), shuffled(&table, 1)].map(|table| {
        let model = build(&table, &["c2", "c0"]);
        assert_eq!(names(&model)[3..], ["chol.0.2", "chol.0.0"]);
        let criterion = Criterion::new(&model, Draws::halton(20), 1).unwrap();
        criterion
            .value_and_gradient(&[0.5, 0.1, -0.2, 0.3, 0.9])
            .unwrap()
    });
    assert_eq!(plain, mixed_up);
}

#[test]
fn refuses_what_it_cannot_fit() {
    let of_size = |size| choices(&Shape::balanced(3, 1, size, 1).design(1).table());
    refused(
        Probit::new(&of_size(13), slope()),
        &["13", "12", "independent"],
    );
    refused(Probit::independent(&of_size(101), slope()), &["101", "100"]);
    refused(
        Estimator::new().fit(&Probit::new(&of_size(1), slope()).unwrap()),
        &["x0", "does not vary"],
    );
    refused(
        Probit::new(&of_size(3), Coefficients::new()),
        &["none is declared"],
    );
    let ordered = |order: &[&str]| Probit::with_order(&of_size(3), slope(), order);
    refused(ordered(&["0", "1"]), &["`2`", "left out"]);
    refused(ordered(&["0", "1", "1", "2"]), &["`1`", "twice"]);
    refused(ordered(&["0", "1", "bus"]), &["`bus`", "0, 1, 2"]);

    let model = ordered(&["0", "1", "2"]).unwrap();
    refused(model.simulate([("x0", 1.0)], 1), &["chol.2.1"]);
    refused(
        Estimator::new().hold("chol.2.2", 0.0).fit(&model),
        &["at least 0.05"],
    );
    let table = cross_section(&[0.0, 1.0, 2.0], &[0]);
    let table = table.with_numbers("error.sd.2", [1.0, 0.0, 3.0]).unwrap();
    refused(
        Probit::new(&choices(&table), slope().fixed(["error.sd.2"])),
        &["error.sd.2", "twice"],
    );
    let table = table.with_numbers("rank", [2.0, 1.0, 3.0]).unwrap();
    let design = Choices::long(&table)
        .situation("situation")
        .alternative("alt");
    refused(
        Probit::new(&design.clone().rank("rank").build().unwrap(), slope()),
        &["rankings"],
    );
    refused(
        Estimator::new().fit(&Probit::new(&design.build().unwrap(), slope()).unwrap()),
        &["nothing to fit"],
    );
}

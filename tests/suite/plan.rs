//! The planning tools against closed forms.

use approx::assert_relative_eq;
use nalgebra::{dmatrix, dvector};
use simlik::sml::plan::{BiasLimit, FirstOrder, Identification, Schedule};

use crate::support::{assert_within, refused};

#[test]
fn first_order_variance_has_the_worked_numbers() {
    let plan = FirstOrder::scalar(4.0, 9.0, 16.0, 0.3).unwrap();
    assert_within("score", plan.score_variance(25).unwrap()[0], 9.64, 1e-12);
    assert_within("variance", plan.variance(25).unwrap()[0], 0.6025, 1e-12);
    assert_within(
        "error",
        plan.std_errors(25, 10_000).unwrap()[0],
        0.007762,
        5e-7,
    );
    assert_within(
        "root-n bias",
        plan.root_n_bias(25, 10_000).unwrap()[0],
        1.2,
        1e-12,
    );
    assert_within("bias", plan.bias(25).unwrap()[0], 0.003, 1e-15);
}

#[test]
fn a_vector_parameter_gets_the_sandwich() {
    let a = dmatrix![2.0, 1.0; 1.0, 1.0];
    let plan = FirstOrder::new(
        a,
        dmatrix![1.0, 0.0; 0.0, 0.0],
        dmatrix![0.0, 0.0; 0.0, 10.0],
        dvector![1.0, 0.0],
    )
    .unwrap();
    assert_relative_eq!(
        plan.variance(10).unwrap(),
        dmatrix![2.0, -3.0; -3.0, 5.0],
        epsilon = 1e-12
    );
    assert_relative_eq!(plan.bias(10).unwrap(), dvector![0.1, -0.1], epsilon = 1e-12);
}

#[test]
fn the_draws_needed_are_the_fewest_that_reach_the_error() {
    // With no bias, √(Ψ/R) ≤ share · √Ω.
    let unbiased = FirstOrder::scalar(4.0, 9.0, 36.0, 0.0).unwrap();
    assert_eq!(unbiased.draws_for_share(0.1, 500).unwrap(), 400);
    let draws = FirstOrder::scalar(4.0, 9.0, 16.0, -0.3)
        .unwrap()
        .draws_for_error(1e-3, 10_000)
        .unwrap() as f64;
    let total = |draws: f64| (1e-4 / draws).sqrt() + 0.075 / draws;
    assert!(total(draws) <= 1e-3 && total(draws - 1.0) > 1e-3);
}

#[test]
fn schedules_get_their_verdicts() {
    let verdicts = [0.6, 0.5, 0.4, 0.0].map(|a| Schedule::power(a).unwrap().bias_limit());
    assert_eq!(
        verdicts,
        [
            BiasLimit::Vanishes,
            BiasLimit::Persists,
            BiasLimit::Grows,
            BiasLimit::Inconsistent
        ]
    );
    let slow = Schedule::power(0.4).unwrap();
    assert_eq!(slow.draws(100_000), 100);
    assert_within("bias", slow.root_n_bias(0.3, 1024).unwrap(), 0.6, 1e-12);
}

#[test]
fn the_radius_includes_its_ties() {
    let q = |theta: f64| -(theta - 0.5).powi(2);
    let grid = (0..=10)
        .map(|k| f64::from(k) / 10.0)
        .map(|theta| ([theta], q(theta)));
    let (closed, table) = (
        Identification::closed_form(q, 0.0, 1.0).unwrap(),
        Identification::tabulated(grid).unwrap(),
    );
    for criterion in [&closed, &table] {
        for radius in [
            criterion.radius(0.02, 0.0).unwrap(),
            criterion.radius(0.015, 0.01).unwrap(),
        ] {
            assert_within("radius", radius.value, 0.2, 1e-9);
            assert!(radius.is_tie && radius.points.len() == 2);
            assert_within("tie", radius.points[0][0], 0.3, 1e-9);
        }
        assert_within("gap", criterion.gap(0.2).unwrap(), 0.04, 1e-9);
        assert_eq!(criterion.gap(0.6).unwrap(), f64::INFINITY);
        assert!(!criterion.radius(1.0, 0.0).unwrap().is_tie);
    }
    assert_within(
        "just short of a tie",
        table.radius(0.0199, 0.0).unwrap().value,
        0.1,
        1e-12,
    );
}

#[test]
fn a_second_peak_sets_the_gap_and_the_radius() {
    let q = |theta: f64| (-(theta - 1.0).powi(2)).max(-0.1 - (theta + 2.0).powi(2));
    let criterion = Identification::closed_form(q, -3.3, 3.0).unwrap();
    assert_within("maximiser", criterion.maximiser()[0], 1.0, 1e-7);
    assert_within("gap", criterion.gap(1.0).unwrap(), 0.1, 1e-12);
    assert_within(
        "near",
        criterion.radius(0.045, 0.0).unwrap().value,
        0.3,
        1e-7,
    );
    assert_within("far", criterion.radius(0.07, 0.0).unwrap().value, 3.2, 1e-7);
    let twins = Identification::tabulated([([0.0, 0.0], 1.0), ([3.0, 4.0], 1.0)]).unwrap();
    assert_eq!(
        (
            twins.gap(1.0).unwrap(),
            twins.radius(0.0, 0.0).unwrap().value
        ),
        (0.0, 5.0)
    );
}

#[test]
fn impossible_plans_are_refused() {
    refused(
        FirstOrder::scalar(0.0, 9.0, 16.0, 0.0),
        &["A", "positive definite"],
    );
    refused(FirstOrder::scalar(4.0, 9.0, -1.0, 0.0), &["Ψ", "negative"]);
    refused(FirstOrder::scalar(4.0, f64::NAN, 1.0, 0.0), &["Ω"]);
    refused(
        FirstOrder::scalar(4.0, 9.0, 1.0, 0.0).unwrap().variance(0),
        &["draws"],
    );
    refused(
        FirstOrder::scalar(4.0, 0.0, 1.0, 0.0)
            .unwrap()
            .draws_for_share(0.1, 5),
        &["no number of draws"],
    );
    refused(Schedule::power(f64::NAN), &["exponent"]);
    refused(
        Identification::closed_form(f64::ln, -1.0, 1.0),
        &["-1.0", "NaN"],
    );
    refused(
        Identification::closed_form(f64::sin, 1.0, 0.0),
        &["interval"],
    );
    refused(
        Identification::tabulated([(vec![0.0], 1.0), (vec![], 0.0)]),
        &["coordinates"],
    );
    refused(
        Identification::closed_form(f64::sin, 0.0, 1.0)
            .unwrap()
            .radius(-1.0, 0.0),
        &["negative"],
    );
}

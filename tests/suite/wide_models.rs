//! Models with many fixed coefficients, which are averaged in each person's own indices, against
//! the same models as closures, which are not.

use simlik::data::{Panel, Table};
use simlik::mc::Draws;
use simlik::models::{Coefficients, Custom, Family, MixedLogit, RandomEffects, Real};
use simlik::nalgebra::DVector;
use simlik::sml::{Criterion, Model};

use crate::support::design::Shape;
use crate::support::{assert_within, long};

const COLUMNS: usize = 30;

fn coefficients(random: bool) -> Coefficients {
    let fixed = Coefficients::new().fixed((2..COLUMNS).map(|k| format!("x{k}")));
    match random {
        true => fixed.lognormal(["x0"]).normal(["x1"]).correlated(),
        false => fixed.fixed(["x0", "x1"]),
    }
}

/// x′β, where the coefficients of `x0` and `x1` come last.
fn index(beta: &[Real], x: &[f64]) -> Real {
    Real::dot(&beta[..COLUMNS], &[&x[2..], &x[..2]].concat())
}

fn point(model: &dyn Model) -> Vec<f64> {
    (0..model.parameters().len())
        .map(|p| 0.2 + 0.1 * (p as f64).sin())
        .collect()
}

fn assert_same(model: &dyn Model, closure: &Custom) {
    let theta = point(model);
    let [found, expected] = [model, closure].map(|model| {
        Criterion::new(model, Draws::sobol(200), 1)
            .unwrap()
            .evaluate(&theta)
            .unwrap()
    });
    let size = expected.hessian.amax();
    assert_within("value", found.value, expected.value, 1e-11 * size);
    assert_within(
        "gradient",
        (found.gradient - expected.gradient).amax(),
        0.0,
        1e-11 * size,
    );
    assert_within(
        "Hessian",
        (found.hessian - expected.hessian).amax(),
        0.0,
        1e-11 * size,
    );
}

/// Away from the point of adaptation the likelihood is still the same, and its derivatives its own.
fn assert_adapts(model: &dyn Model) {
    let anchor = DVector::from_vec(point(model));
    let mut adapted = Criterion::new(model, Draws::sobol(2048).adapted(), 1).unwrap();
    adapted.adapt(anchor.as_slice()).unwrap();
    let direction = DVector::from_fn(anchor.len(), |p, _| (p as f64).cos());
    let at = |step: f64| {
        adapted
            .evaluate((&anchor + &direction * step).as_slice())
            .unwrap()
    };
    let (centre, above, below) = (at(0.02), at(0.02 + 1e-6), at(0.02 - 1e-6));
    let mut fresh = Criterion::new(model, Draws::sobol(2048).adapted(), 2).unwrap();
    let moved = &anchor + &direction * 0.02;
    fresh.adapt(moved.as_slice()).unwrap();
    assert_within(
        "value",
        centre.value,
        fresh.evaluate(moved.as_slice()).unwrap().value,
        2e-3,
    );
    let size = centre.hessian.amax();
    assert_within(
        "slope",
        centre.gradient.dot(&direction),
        (above.value - below.value) / 2e-6,
        1e-6 * size,
    );
    assert_within(
        "bend",
        (centre.hessian * direction - (above.gradient - below.gradient) / 2e-6).amax(),
        0.0,
        1e-6 * size,
    );
}

#[test]
fn a_wide_logit_has_the_closures_derivatives() {
    let design = Shape {
        people: 12,
        situations: 1..=5,
        alternatives: 1..=4,
        attributes: COLUMNS,
    }
    .design(1);
    for random in [true, false] {
        let model = MixedLogit::new(
            &long(&design.table()).build().unwrap(),
            coefficients(random),
        )
        .unwrap();
        let closure = Custom::new(12, coefficients(random), |person, beta| {
            let situations = design.people[person].iter();
            situations
                .map(|one| Real::log_softmax(one.rows.iter().map(|x| index(beta, x)))[one.chosen])
                .sum()
        });
        assert_same(&model, &closure.unwrap());
        assert_adapts(&model);
    }
}

/// Each alternative of a choice design is a row, and `person_level` is constant within people.
fn panel(table: &Table) -> Panel {
    let table = table
        .clone()
        .derive("person_level", ["id"], |id| id[0].sin())
        .unwrap();
    Panel::new(&table)
        .person("id")
        .outcome("alt")
        .build()
        .unwrap()
}

#[test]
fn a_wide_linear_panel_has_the_closures_derivatives() {
    let design = Shape::balanced(12, 1, 3, COLUMNS).design(1);
    let model =
        RandomEffects::new(&panel(&design.table()), Family::Linear, coefficients(true)).unwrap();
    let closure = Custom::new(
        12,
        coefficients(true).positive(["sigma"]),
        |person, beta| {
            let density = |(y, x): (usize, &Vec<f64>)| {
                ((y as f64 - index(beta, x)) / beta[COLUMNS]).ln_normal_density()
                    - beta[COLUMNS].ln()
            };
            design.people[person][0]
                .rows
                .iter()
                .enumerate()
                .map(density)
                .sum()
        },
    );
    assert_same(&model, &closure.unwrap());
}

#[test]
fn draws_resist_the_shifts_of_an_index_without_changing_the_likelihood() {
    let panel = panel(&Shape::balanced(12, 4, 3, COLUMNS).design(1).table());
    let narrow = Coefficients::new()
        .normal(["intercept"])
        .fixed(["person_level", "x2"]);
    let wide = narrow.clone().fixed((3..COLUMNS).map(|k| format!("x{k}")));
    let shifted = narrow
        .clone()
        .normal(["x0"])
        .shifted_by("x0", ["person_level"])
        .correlated();
    for coefficients in [narrow, wide, shifted] {
        assert_adapts(&RandomEffects::new(&panel, Family::Linear, coefficients).unwrap());
    }
}

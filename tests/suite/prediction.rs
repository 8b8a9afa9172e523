//! Predictions, effects and posteriors against closed forms and quadrature.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use simlik::data::{Choices, Panel, Table};
use simlik::models::{
    Coefficients, Custom, Family, Fitted, LogitBuilder, MixedLogit, Probit, RandomEffects,
};
use simlik::sml::{Covariance, Estimator, Fit, Model};

use crate::support::design::Shape;
use crate::support::{assert_relative, assert_within, fixture, long, refused, shuffled};

/// A fit with every parameter held, which predicts from known values.
fn at(model: &dyn Model, theta: &[f64]) -> Fit {
    let held = model.parameters().into_iter().zip(theta);
    held.fold(Estimator::new(), |estimator, (spec, &value)| {
        estimator.hold(spec.name, value)
    })
    .fit(model)
    .unwrap()
}

/// E f(z) for a standard normal z, by the trapezoid rule.
fn expect(f: &dyn Fn(f64) -> f64) -> f64 {
    (-900..=900)
        .map(|k| 0.01 * f64::from(k))
        .map(|z| 0.01 * f(z) * (-0.5 * z * z).exp())
        .sum::<f64>()
        / TAU.sqrt()
}

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

fn table(columns: &[(&str, &[f64])]) -> Table {
    columns.iter().fold(Table::new(), |table, (name, values)| {
        table.with_numbers(name, values.to_vec()).unwrap()
    })
}

/// One person, who picks x = 1 over x = 0 this many times.
fn picks(id: f64, count: usize) -> Choices {
    let (x, situations): (Vec<_>, Vec<_>) = (0..2 * count)
        .map(|row| (f64::from(row % 2 == 0), (row / 2) as f64))
        .unzip();
    let table = table(&[
        ("id", &vec![id; 2 * count]),
        ("situation", &situations),
        ("alt", &x),
        ("x", &x),
        ("choice", &x),
    ]);
    long(&table).build().unwrap()
}

#[test]
fn a_prediction_is_of_one_choice_and_can_be_given_the_past() {
    let model = MixedLogit::new(&picks(1.0, 2), Coefficients::new().normal(["x"])).unwrap();
    let fit = at(&model, &[1.0, 2.0]);
    let past = model.fitted(&fit).unwrap();
    let next = |id| model.on(&picks(id, 1)).unwrap().fitted(&fit).unwrap();
    for (fitted, expected) in [
        (next(1.0), 0.647726),
        (next(1.0).given(&past).unwrap(), 0.840792),
    ] {
        let found = fitted.draws(4096).predict().unwrap();
        assert!(found.simulation_errors[0] < 1e-3);
        assert_within("a pick", found.values[0], expected, 1e-3);
        assert_within("both", found.values[0] + found.values[1], 1.0, 1e-12);
    }
    let both = past.log_likelihood().unwrap();
    assert_within("two picks", both.log_likelihood.exp(), 0.507228, 1e-3);
    assert_eq!(both.observations, [both.log_likelihood]);
    refused(
        next(2.0).given(&past),
        &["none of these people", "person 2"],
    );
}

#[test]
fn unavailable_rows_are_zero_and_rows_keep_their_order() {
    let predict = |table: &Table| {
        let choices = long(table).available("available").build().unwrap();
        let model = MixedLogit::new(&choices, Coefficients::new().fixed(["x"])).unwrap();
        let fitted = model
            .fitted(
                &Estimator::new()
                    .fit(&model)
                    .and_then(|fit| fit.with_covariance(Covariance::Hessian))
                    .unwrap(),
            )
            .unwrap();
        (
            fitted.predict().unwrap().values,
            fitted.intervals(0.95).unwrap(),
        )
    };
    let table = fixture("unavailable");
    let (values, intervals) = predict(&table);
    // The coefficient is ln 2, with a standard error of √0.6.
    assert_within("a pair", values[0], 2.0 / 3.0, 1e-7);
    assert_eq!((values[2], intervals[2]), (0.0, (0.0, 0.0)));
    assert_within(
        "its interval",
        intervals[0].0,
        logistic(2f64.ln() - 1.959964 * 0.6f64.sqrt()),
        1e-5,
    );
    let mixed = shuffled(&table.with_numbers("expected", values).unwrap(), 1);
    assert_eq!(predict(&mixed).0, mixed.numbers("expected").unwrap());
}

fn survey() -> Table {
    let table = Shape::balanced(60, 4, 3, 2).design(1).table();
    let income: Vec<_> = table
        .numbers("id")
        .unwrap()
        .iter()
        .map(|id| 1.0 + id % 3.0)
        .collect();
    table.with_numbers("income", income).unwrap()
}

fn logit(table: &Table, coefficients: Coefficients) -> LogitBuilder {
    MixedLogit::builder(&long(table).build().unwrap(), coefficients)
}

type Build = Box<dyn Fn(&Table, &[f64]) -> Fitted>;

fn variants() -> Vec<(Build, Vec<f64>)> {
    let of = |options: fn(&Table) -> LogitBuilder| -> Build {
        Box::new(move |table, theta| {
            let model = options(table).build().unwrap();
            model.fitted(&at(&model, theta)).unwrap()
        })
    };
    let probit: Build = Box::new(|table, theta| {
        let model = Probit::new(
            &long(table).build().unwrap(),
            Coefficients::new().fixed(["x0"]).normal(["x1"]),
        )
        .unwrap();
        model.fitted(&at(&model, theta)).unwrap()
    });
    vec![
        (
            of(|t| {
                logit(
                    t,
                    Coefficients::new()
                        .normal(["x0"])
                        .offset("x1")
                        .shifted_by("x0", ["income"]),
                )
            }),
            vec![0.5, 0.3, 0.8],
        ),
        (
            of(|t| {
                logit(t, Coefficients::new().fixed(["x1"]).lognormal(["scale"]))
                    .willingness_to_pay("x0")
                    .nest("a", ["0", "2"])
            }),
            vec![0.7, 0.1, 0.6, 0.5],
        ),
        (
            of(|t| {
                logit(t, Coefficients::new().normal(["x0"]))
                    .source_scales("income", "1")
                    .classes(2)
            }),
            vec![1.0, 0.7, 1.3, -0.5, 1.2, 0.8, -0.4, 0.5, 0.9],
        ),
        (probit, vec![0.6, -0.4, 0.3, 0.9, 0.5]),
    ]
}

#[test]
fn predictions_are_the_likelihoods_of_single_choices() {
    let all = survey();
    // Each situation is its own person.
    let people: Vec<_> = (0..all.rows()).map(|row| (row / 3) as f64).collect();
    let table = all.with_numbers("id", people).unwrap();
    for (build, theta) in variants() {
        let fitted = build(&table, &theta).draws(2048);
        let (values, logs) = (
            fitted.predict().unwrap().values,
            fitted.log_likelihood().unwrap().observations,
        );
        let chosen = values
            .iter()
            .zip(table.numbers("choice").unwrap())
            .filter(|(_, chosen)| **chosen == 1.0);
        chosen
            .zip(logs)
            .for_each(|((&value, _), log)| assert_within("a choice", value, log.exp(), 5e-3));
    }
}

#[test]
fn elasticities_match_differences_of_predictions() {
    let table = survey();
    let (x, alternatives) = (table.numbers("x0").unwrap(), table.numbers("alt").unwrap());
    for (build, theta) in variants() {
        let shares = |factor: f64, step: f64| {
            let moved = x
                .iter()
                .zip(alternatives)
                .map(|(&x, &alt)| if alt == 1.0 { x * factor + step } else { x });
            let values = build(&table.clone().with_numbers("x0", moved).unwrap(), &theta)
                .predict()
                .unwrap()
                .values;
            [0, 1, 2].map(|j| values[j..].iter().step_by(3).sum::<f64>() / 240.0)
        };
        let fitted = build(&table, &theta);
        let (elasticities, effects) = (
            fitted.elasticities("x0", Some("1")).unwrap(),
            fitted.marginal_effects("X0", Some("1")).unwrap(),
        );
        let [level, more, less, above, below] = [
            (1.0, 0.0),
            (1.05, 0.0),
            (0.95, 0.0),
            (1.0, 0.05),
            (1.0, -0.05),
        ]
        .map(|(a, b)| shares(a, b));
        for j in 0..3 {
            assert_within(
                "share",
                fitted.shares().unwrap()[j].estimate,
                level[j],
                1e-12,
            );
            assert_within(
                "elasticity",
                elasticities[j].estimate,
                (more[j] - less[j]) / 0.1 / level[j],
                1e-3,
            );
            assert_within(
                "effect",
                effects[j].estimate,
                (above[j] - below[j]) / 0.1,
                5e-4,
            );
        }
    }
}

#[test]
fn a_plain_logits_effects_and_their_errors_have_closed_forms() {
    let model = MixedLogit::new(
        &long(&fixture("restart")).build().unwrap(),
        Coefficients::new().fixed(["x"]),
    )
    .unwrap();
    let fit = Estimator::new().fit(&model).unwrap();
    let (beta, fitted) = (fit.parameter("x").unwrap(), model.fitted(&fit).unwrap());
    // Alternative 1 has x = 1 and is chosen three times in four.
    let share = &fitted.shares().unwrap()[0];
    assert_within("share", share.estimate, 0.75, 1e-7);
    assert_relative("its error", share.std_error, 0.1875 * beta.std_error, 1e-5);
    let own = &fitted.elasticities("x", Some("1")).unwrap()[0];
    assert_relative("elasticity", own.estimate, 0.25 * beta.estimate, 1e-6);
    assert_relative(
        "its error",
        own.std_error,
        (0.25 - 0.1875 * beta.estimate).abs() * beta.std_error,
        1e-4,
    );
    refused(fitted.elasticities("id", None), &["`id`", "no coefficient"]);
    refused(fitted.elasticities("x", Some("bus")), &["`bus`"]);
    refused(fitted.posterior(), &["no coefficient differs"]);
}

#[test]
fn a_trait_acts_through_the_coefficient_that_it_shifts() {
    let table = table(&[
        ("id", &[1.0; 2]),
        ("situation", &[1.0; 2]),
        ("alt", &[0.0, 1.0]),
        ("choice", &[0.0, 1.0]),
        ("z", &[2.0; 2]),
    ]);
    let model = logit(
        &table,
        Coefficients::new().fixed(["alt"]).shifted_by("alt", ["z"]),
    )
    .build()
    .unwrap();
    let effects = model
        .fitted(&at(&model, &[0.2, 0.4]))
        .unwrap()
        .marginal_effects("z", None)
        .unwrap();
    assert_relative(
        "effect",
        effects[1].estimate,
        0.4 * logistic(1.0) * logistic(-1.0),
        1e-6,
    );
}

#[test]
fn the_change_in_surplus_is_that_of_the_log_sum_in_money() {
    let priced = |price: f64| {
        table(&[
            ("id", &[1.0; 2]),
            ("situation", &[1.0; 2]),
            ("alt", &[0.0, 1.0]),
            ("choice", &[0.0, 1.0]),
            ("price", &[1.0, price]),
        ])
    };
    let change = |coefficients: Coefficients| {
        let model = logit(&priced(2.0), coefficients).build().unwrap();
        let fit = at(&model, &[-0.5, 0.6]);
        let after = model
            .on(&long(&priced(3.0)).build().unwrap())
            .unwrap()
            .fitted(&fit)
            .unwrap();
        model.fitted(&fit).unwrap().surplus_change(&after, "price")
    };
    let found = change(Coefficients::new().negative_lognormal(["price"])).unwrap();
    let expected = expect(&|z| {
        let money = (-0.5 + 0.6 * z).exp();
        ((-2.0 * money).exp().ln_1p() - (-money).exp().ln_1p()) / money
    });
    assert!(found.simulation_error < 1e-3);
    assert_within("surplus", found.estimate, expected, 1e-3);
    refused(
        change(Coefficients::new().normal(["price"])),
        &["`price`", "no mean"],
    );
    refused(
        change(Coefficients::new().uniform(["price"])),
        &["`price`", "no mean"],
    );
}

#[test]
fn posterior_moments_and_classes_match_quadrature() {
    // Each class's x is normal, and the second has the prior chance logistic(−1).
    let model = MixedLogit::builder(&picks(7.0, 5), Coefficients::new().normal(["x"]))
        .classes(2)
        .build()
        .unwrap();
    let posterior = model
        .fitted(&at(&model, &[0.0, 1.5, -1.0, 1.0, 0.5]))
        .unwrap()
        .draws(1 << 14)
        .posterior()
        .unwrap();
    let moment = |power: i32| {
        [(0.0, 1.0, 1.0), (1.5, 0.5, -1.0)].map(|(mean, sd, odds): (f64, f64, f64)| {
            logistic(odds)
                * expect(&|z| (mean + sd * z).powi(power) * logistic(mean + sd * z).powi(5))
        })
    };
    let [total, mean, square] = [0, 1, 2].map(|power| moment(power).iter().sum::<f64>());
    assert_eq!(
        (posterior.coefficients(), posterior.people()),
        (&["x".to_owned()][..], &["7".to_owned()][..])
    );
    assert_within("mean", posterior.mean(0).unwrap()[0], mean / total, 3e-3);
    assert_within(
        "variance",
        posterior.covariance(0).unwrap()[0],
        square / total - (mean / total).powi(2),
        3e-3,
    );
    assert_within(
        "class 2",
        posterior.class_probabilities(0).unwrap()[1],
        moment(0)[1] / total,
        3e-3,
    );
    assert_eq!(posterior.mean(1), None);
}

#[test]
fn a_closure_predicts_and_has_a_posterior() {
    let counts = [0.0, 3.0, 40.0];
    let model = Custom::new(3, Coefficients::new().lognormal(["rate"]), |i, beta| {
        counts[i] * beta[0].ln() - beta[0]
    })
    .unwrap();
    let fitted = model
        .fitted(&at(&model, &[1.0, 0.8]), |_, beta| (-beta[0]).exp())
        .unwrap()
        .draws(4096);
    let rate = |z: f64| (1.0 + 0.8 * z).exp();
    assert_within(
        "no event",
        fitted.predict().unwrap().values[2],
        expect(&|z| (-rate(z)).exp()),
        1e-3,
    );
    let posterior = fitted.posterior().unwrap();
    for (i, count) in counts.into_iter().enumerate() {
        let [total, mean] =
            [0.0, 1.0].map(|power| expect(&|z| rate(z).powf(count + power) * (-rate(z)).exp()));
        assert_relative("rate", posterior.mean(i).unwrap()[0], mean / total, 1e-3);
    }
}

#[test]
fn each_familys_mean_matches_its_closed_form() {
    let table = table(&[
        ("id", &[1.0, 1.0, 2.0]),
        ("x", &[1.0, 0.0, 2.0]),
        ("y", &[0.0, 1.0, 1.0]),
        ("level", &[1.0, 2.0, 3.0]),
    ]);
    let (root, density) = (2f64.sqrt(), |x: f64| (-0.5 * x * x).exp() / TAU.sqrt());
    let excess = |x: f64| root * (x / root * cdf(x / root) + density(x / root));
    // On the first row η is 0.5 + z, for a standard normal z.
    for (family, theta, expected) in [
        (Family::Probit, &[0.0, 0.5, 1.0][..], vec![cdf(0.5 / root)]),
        (
            Family::Logit,
            &[0.0, 0.5, 1.0],
            vec![expect(&|z| logistic(0.5 + z))],
        ),
        (Family::Poisson, &[0.0, 0.5, 1.0], vec![1f64.exp()]),
        (
            Family::NegativeBinomial,
            &[0.0, 0.5, 0.3, 1.0],
            vec![1f64.exp()],
        ),
        (
            Family::Tobit {
                lower: 0.0,
                upper: 2.0,
            },
            &[0.0, 0.5, 1.0, 1.0],
            vec![excess(0.5) - excess(-1.5)],
        ),
        (
            Family::CostFrontier,
            &[0.0, 0.5, 1.0, 1.0, 2.0],
            vec![0.5 + 4.0 * density(0.0)],
        ),
        (
            Family::OrderedProbit,
            &[0.5, -1.0, 1.0, 1.0],
            vec![
                cdf(-1.5 / root),
                cdf(0.5 / root) - cdf(-1.5 / root),
                cdf(-0.5 / root),
            ],
        ),
    ] {
        let panel = Panel::new(&table).person("id");
        let known = panel
            .clone()
            .outcome(if expected.len() > 1 { "level" } else { "y" })
            .build()
            .unwrap();
        let model = RandomEffects::new(
            &known,
            family,
            Coefficients::new().normal(["intercept"]).fixed(["x"]),
        )
        .unwrap();
        let fitted = model
            .on(&panel.build().unwrap())
            .unwrap()
            .fitted(&at(&model, theta))
            .unwrap();
        let found = fitted.clone().draws(1 << 16).predict().unwrap();
        assert_eq!(found.values.len(), 3 * expected.len());
        found
            .values
            .iter()
            .zip(expected)
            .for_each(|(&found, expected)| assert_relative("mean", found, expected, 2e-3));
        refused(fitted.posterior(), &["outcome"]);
    }
}

#[test]
fn another_models_fit_is_refused() {
    let build = |coefficients| logit(&survey(), coefficients).build().unwrap();
    let fit = at(&build(Coefficients::new().normal(["x0"])), &[0.5, 0.5]);
    refused(
        build(Coefficients::new().lognormal(["x0"])).predict(&fit),
        &["not the one fitted", "lognormal x0"],
    );
    refused(
        build(Coefficients::new().normal(["x1"])).predict(&fit),
        &["`x0`", "`x1`"],
    );
    refused(
        build(Coefficients::new().normal(["x0"]).offset("x1")).predict(&fit),
        &["offset x1"],
    );
}

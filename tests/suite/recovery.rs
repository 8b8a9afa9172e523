//! The default fit finds the parameters from which the answers were simulated.

use simlik::data::Choices;
use simlik::models::{Coefficients, LogitBuilder, MixedLogit};
use simlik::sml::{Estimator, Fit};

use crate::support::design::{Shape, unanswered};
use crate::support::{assert_recovers, assert_within};

type Options = fn(LogitBuilder) -> LogitBuilder;
type Truth<'a> = &'a [(&'a str, f64)];

#[derive(Clone, Copy)]
enum Answer {
    Choice,
    /// Of so many of the four alternatives.
    Ranking(f64),
    BestWorst,
}

fn simulated(
    coefficients: Coefficients,
    options: Options,
    answer: Answer,
    truth: Truth,
) -> LogitBuilder {
    let table = Shape::balanced(400, 8, 4, 3).design(1).survey();
    let builder = |choices: Choices| options(MixedLogit::builder(&choices, coefficients.clone()));
    let model = builder(unanswered(&table).build().unwrap())
        .build()
        .unwrap();
    let with = |column: Vec<f64>| table.clone().with_numbers("answer", column).unwrap();
    let truth = truth.iter().copied();
    let format = match answer {
        Answer::Choice => unanswered(&with(model.simulate(truth, 1).unwrap())).choice("answer"),
        Answer::Ranking(depth) => {
            let mut ranks = model.simulate_ranks(truth, 1).unwrap();
            ranks
                .iter_mut()
                .for_each(|rank| *rank = rank.min(depth + 1.0));
            unanswered(&with(ranks)).rank("answer")
        }
        Answer::BestWorst => {
            let (best, worst) = model.simulate_best_worst(truth, 1).unwrap();
            let table = with(best).with_numbers("worst", worst).unwrap();
            unanswered(&table).choice("answer").worst("worst")
        }
    };
    builder(format.build().unwrap())
}

fn assert_near(fit: &Fit, truth: Truth) {
    assert_recovers(fit, truth, 0.3);
}

fn recover(coefficients: Coefficients, options: Options, answer: Answer, truth: Truth) {
    let model = simulated(coefficients, options, answer, truth)
        .build()
        .unwrap();
    let fit = Estimator::new().fit(&model);
    assert_near(
        &fit.unwrap_or_else(|error| panic!("{truth:?}: {error}")),
        truth,
    );
}

/// A test for each line: the coefficients, the options, the form of the answers, and the truth.
macro_rules! recoveries {
    ($($test:ident: $coefficients:expr, $options:expr, $answer:expr, $truth:expr;)*) => {$(
        #[test]
        fn $test() {
            recover($coefficients, $options, $answer, &$truth);
        }
    )*};
}

fn with() -> Coefficients {
    Coefficients::new()
}

recoveries! {
    uniform_and_triangular: with().uniform(["x0"]).triangular(["x1"]), |b| b, Answer::Choice,
        [("x0", 1.0), ("x1", -0.5), ("spread.x0", 1.5), ("spread.x1", 2.0)];
    zero_bounded_triangular: with().zero_bounded_triangular(["x0", "x1"]).shifted_by("x0", ["z"]), |b| b, Answer::Choice,
        [("x0", 1.0), ("x1", -1.5), ("x0:z", 0.4)];
    censored_normal: with().censored_normal(["x0"]).positive(["x1"]), |b| b, Answer::Choice,
        [("x0", 0.5), ("x1", 1.0), ("sd.x0", 1.2)];
    correlated_block: with().censored_normal(["x0"]).uniform(["x1"]).negative_lognormal(["x2"]).correlated_among(["x0", "x2"]),
        |b| b, Answer::Choice,
        [("x0", 0.8), ("x1", 0.5), ("x2", -0.3), ("chol.x0.x0", 1.0), ("spread.x1", 1.2), ("chol.x2.x0", 0.4), ("chol.x2.x2", 0.6)];
    shifts_and_offset: with().normal(["x0"]).lognormal(["x1"]).shifted_by("x0", ["z"]).shifted_by("x1", ["z"]).offset("x2"),
        |b| b, Answer::Choice,
        [("x0", -1.0), ("x1", -0.2), ("x0:z", 0.6), ("x1:z", -0.4), ("sd.x0", 0.8), ("sd.x1", 0.5)];
    error_component: with().fixed(["x0"]).constants("0").error_component("shared", ["1", "2"]), |b| b, Answer::Choice,
        [("x0", 1.0), ("asc_1", 0.5), ("asc_2", -0.5), ("asc_3", 0.2), ("sd.shared", 1.5)];
    fixed_scale: with().normal(["x0"]).fixed(["x1"]), |b| b.willingness_to_pay("x2"), Answer::Choice,
        [("x0", 2.0), ("x1", -1.0), ("scale", 0.6), ("sd.x0", 1.5)];
    lognormal_scale: with().normal(["x0"]).lognormal(["scale"]), |b| b.willingness_to_pay("x2"), Answer::Choice,
        [("x0", 1.0), ("scale", 0.0), ("sd.x0", 0.8), ("sd.scale", 0.6)];
    source_scales: with().normal(["x0"]).fixed(["x1"]), |b| b.source_scales("source", "0"), Answer::Choice,
        [("x0", 1.0), ("x1", -1.0), ("scale.1", 0.5), ("sd.x0", 0.8)];
    nests: with().fixed(["x0", "x1"]), |b| b.nest("a", ["0", "1"]).nest("b", ["2", "3"]), Answer::Choice,
        [("x0", 1.0), ("x1", -0.5), ("nest.a", 0.4), ("nest.b", 0.8)];
    mixed_nests: with().normal(["x0"]).fixed(["x1"]), |b| b.nest("a", ["0", "1"]), Answer::Choice,
        [("x0", 1.0), ("x1", -0.5), ("nest.a", 0.5), ("sd.x0", 0.7)];
    full_rankings: with().normal(["x0"]).fixed(["x1"]), |b| b, Answer::Ranking(4.0), MIXED;
    partial_rankings: with().normal(["x0"]).fixed(["x1"]), |b| b, Answer::Ranking(2.0), MIXED;
    best_worst: with().normal(["x0"]).fixed(["x1"]), |b| b, Answer::BestWorst, MIXED;
    mixed_classes: with().normal(["x0"]).fixed(["x1"]), |b| b.classes(2), Answer::Choice,
        [("class1.x0", 1.0), ("class1.x1", -1.0), ("class2.x0", -0.5), ("class2.x1", 1.0),
         ("class2.share_logit", -0.7), ("sd.class1.x0", 0.6), ("sd.class2.x0", 0.9)];
    classes_in_money: with().fixed(["x0"]), |b| b.classes(2).willingness_to_pay("x1"), Answer::Choice,
        [("class1.x0", 1.0), ("class1.scale", 1.5), ("class2.x0", -1.5), ("class2.scale", 0.6), ("class2.share_logit", -0.7)];
}

const MIXED: [(&str, f64); 3] = [("x0", 1.0), ("x1", -0.5), ("sd.x0", 0.8)];

#[test]
fn classes_come_largest_first_unless_a_parameter_is_held() {
    let truth = [
        ("class1.x0", 1.5),
        ("class1.x1", -1.0),
        ("class2.x0", -1.0),
        ("class2.x1", -0.5),
        ("class3.x0", 0.3),
        ("class3.x1", 1.5),
        ("class2.share_logit", -0.8),
        ("class3.share_logit", -1.1),
        ("class2.share_logit:z", 0.8),
        ("class3.share_logit:z", -0.5),
    ];
    let options: Options = |b| b.classes(3).membership(["z"]);
    let builder = simulated(with().fixed(["x0", "x1"]), options, Answer::Choice, &truth);
    let model = builder.build().unwrap();
    let first = Estimator::new().fit(&model).unwrap();
    assert_near(&first, &truth);

    let names = [
        "class3.x0",
        "class3.x1",
        "class1.x0",
        "class1.x1",
        "class2.x0",
        "class2.x1",
    ];
    let rotated = names
        .iter()
        .zip(truth)
        .fold(Estimator::new(), |e, (name, (_, value))| {
            e.start(*name, value)
        });
    for (estimator, seed) in [(rotated, 0), (Estimator::new(), 1), (Estimator::new(), 2)] {
        let fit = estimator
            .fit(&builder.clone().class_starts(4, seed).build().unwrap())
            .unwrap();
        for (found, expected) in fit.parameters().iter().zip(first.parameters()) {
            assert_within(&found.name, found.estimate, expected.estimate, 1e-4);
            assert_within(&found.name, found.std_error, expected.std_error, 1e-4);
        }
    }

    let held = Estimator::new().hold("class1.x1", 1.5).fit(&model).unwrap();
    assert_eq!(held.parameter("class1.x1").unwrap().estimate, 1.5);
    assert_near(&held, &[("class1.x0", 0.3)]);
    assert!(held.parameter("class1.share").unwrap().estimate < 0.3);
}

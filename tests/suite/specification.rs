//! What coefficients multiply, and the specifications and answers that are refused.

use simlik::Result;
use simlik::data::{Choices, Table};
use simlik::mc::Draws;
use simlik::models::{Coefficients, Custom, LogitBuilder, MixedLogit};
use simlik::sml::{Criterion, Estimator, Model};

use crate::support::design::{Shape, trait_of, unanswered};
use crate::support::{assert_within, long, refused};

/// A survey with the columns that expansions stand for, and some awkward ones.
fn table() -> Table {
    let table = Shape::balanced(6, 4, 3, 2).design(1).survey();
    let columns = ["alt", "z", "x0", "x1", "id"].map(|name| table.numbers(name).unwrap().to_vec());
    type Rule = fn([f64; 5]) -> f64;
    let rules: [(&str, Rule); 12] = [
        ("is0", |[alt, ..]| f64::from(alt == 0.0)),
        ("is2", |[alt, ..]| f64::from(alt == 2.0)),
        ("z0", |[alt, z, ..]| z * f64::from(alt == 0.0)),
        ("z2", |[alt, z, ..]| z * f64::from(alt == 2.0)),
        ("on0", |[alt, _, x, ..]| x * f64::from(alt == 0.0)),
        ("on1", |[alt, _, x, ..]| x * f64::from(alt == 1.0)),
        ("on2", |[alt, _, x, ..]| x * f64::from(alt == 2.0)),
        ("x0z", |[_, z, x, ..]| x * z),
        ("high", |[.., x, _]| f64::from(x > 0.0)),
        ("scale", |[.., x, _]| f64::from(x > 0.0)),
        ("one", |_| 1.0),
        ("gap", |[.., id]| if id == 2.0 { f64::NAN } else { id }),
    ];
    let grades = columns[3]
        .iter()
        .map(|&x| if x > 0.0 { "high" } else { "low" });
    let table = table.with_text("grade", grades).unwrap();
    rules.into_iter().fold(table, |table, (name, rule)| {
        let values = (0..72).map(|row| rule(columns.each_ref().map(|column| column[row])));
        table.with_numbers(name, values).unwrap()
    })
}

fn logit(coefficients: Coefficients) -> LogitBuilder {
    MixedLogit::builder(&long(&table()).build().unwrap(), coefficients)
}

fn with() -> Coefficients {
    Coefficients::new()
}

fn names(model: &MixedLogit) -> String {
    let names: Vec<_> = model
        .parameters()
        .into_iter()
        .map(|spec| spec.name)
        .collect();
    names.join(" ")
}

fn value(model: &dyn Model, theta: &[f64]) -> f64 {
    let criterion = Criterion::new(model, Draws::sobol(16), 1).unwrap();
    criterion.value_and_gradient(theta).unwrap().0
}

#[track_caller]
fn refuses(builder: LogitBuilder, parts: &[&str]) {
    refused(builder.build().map(|model| names(&model)), parts);
}

#[test]
fn expansions_equal_columns_made_by_hand() {
    // The hand-made model's θ may go on where the other's ends.
    let theta = [0.4, -0.7, 1.0, 0.6];
    for (short, expected, by_hand) in [
        (
            with().constants("1"),
            "asc_0 asc_2",
            with().fixed(["is0", "is2"]),
        ),
        (
            with().constants("1").normal(["asc"]),
            "asc_0 asc_2 sd.asc_0 sd.asc_2",
            with().normal(["is0", "is2"]),
        ),
        (
            with().constants("1").normal(["asc_2"]),
            "asc_2 asc_0 sd.asc_2",
            with().normal(["is2"]).fixed(["is0"]),
        ),
        (
            with().dummies("grade", "low"),
            "grade_high",
            with().fixed(["high"]),
        ),
        (
            with().by_alternative("z", "1"),
            "z_0 z_2",
            with().fixed(["z0", "z2"]),
        ),
        (
            with().alternative_specific("x0"),
            "x0_0 x0_1 x0_2",
            with().fixed(["on0", "on1", "on2"]),
        ),
        (
            with().fixed(["x0"]).shifted_by("x0", ["z"]),
            "x0 x0:z",
            with().fixed(["x0", "x0z"]),
        ),
        (
            with().offset("x1").fixed(["x0", "is2"]),
            "x0 is2",
            with().fixed(["x0", "is2", "x1"]),
        ),
    ] {
        let [short, by_hand] = [short, by_hand].map(|declared| logit(declared).build().unwrap());
        assert_eq!(names(&short), expected);
        let [found, exact] =
            [short, by_hand].map(|model| value(&model, &theta[..model.parameters().len()]));
        assert_within(expected, found, exact, 1e-13);
    }
}

#[test]
fn a_closure_takes_traits_from_a_table() {
    let declared = with().normal(["a"]).shifted_by("a", ["z"]);
    let shifted = || Custom::new(3, declared.clone(), |_, b| -(b[0] * b[0])).unwrap();
    let by_hand = Custom::new(3, with().normal(["a"]).fixed(["d"]), |i, b| {
        let a = b[0] + b[1] * trait_of(i as f64);
        -(a * a)
    });
    let given = |name: &str, z: &[f64]| {
        shifted().with_traits(&Table::new().with_numbers(name, z.to_vec())?)
    };
    let (model, theta) = (
        given("z", &[0.0, 1.0, 2.0].map(trait_of)).unwrap(),
        [0.3, -0.8, 0.5],
    );
    assert_within(
        "Q",
        value(&model, &theta),
        value(&by_hand.unwrap(), &theta),
        1e-13,
    );
    refused(Estimator::new().fit(&shifted()), &["`z`", "with_traits"]);
    refused(given("z", &[1.0, 2.0]), &["`z`", "2 values for 3 people"]);
    refused(
        given("z", &[1.0, f64::NAN, 2.0]),
        &["`z`", "person 1", "NaN"],
    );
    refused(given("age", &[1.0; 3]), &["z", "age"]);
    refused(
        Custom::new(3, declared.offset("x"), |_, b| b[0]),
        &["need a table"],
    );
}

#[test]
fn bad_options_are_refused_with_their_cause() {
    let x = || with().normal(["x0"]);
    refuses(logit(with()), &["none is declared"]);
    refuses(logit(with().offset("x0")), &["none is declared"]);
    refuses(logit(x().offset("x0")), &["`x0`", "twice"]);
    refuses(logit(x().offset("gap")), &["gap", "person 2", "finite"]);
    refuses(
        logit(x().constants("7")),
        &["base alternative `7`", "0, 1, 2"],
    );
    refuses(
        logit(x().dummies("gap", "0")),
        &["gap", "person 2", "category"],
    );
    refuses(
        logit(x().constants("0").constants("1")),
        &["`asc`", "twice"],
    );
    refuses(
        logit(x().shifted_by("x1", ["z"])),
        &["`x1`", "not declared"],
    );
    refuses(
        logit(x().shifted_by("x0", ["x1"])),
        &["x1", "every row of person 0"],
    );
    refuses(
        logit(x().shifted_by("x0", ["gap"])),
        &["gap", "person 2", "finite"],
    );
    refuses(
        logit(x().uniform(["x1"]).correlated_among(["x0", "x1"])),
        &["`x1`", "must be normal"],
    );
    refuses(
        logit(x().correlated_among(["x0", "x0"])),
        &["`x0`", "twice"],
    );
    refuses(logit(x().error_component("e", ["7"])), &["alternative `7`"]);
    refuses(logit(x()).willingness_to_pay("gap"), &["gap", "person 2"]);
    refuses(
        logit(x()).source_scales("high", "0"),
        &["high", "one source in a situation"],
    );
    refuses(
        logit(x()).source_scales("source", "7"),
        &["base source `7`"],
    );
    refuses(
        logit(x()).nest("a", ["0"]),
        &["nest `a`", "two alternatives"],
    );
    refuses(logit(x()).nest("a", ["0", "7"]), &["alternative `7`"]);
    refuses(
        logit(x()).nest("a", ["0", "1"]).nest("b", ["1", "2"]),
        &["nest `b`", "`1`", "already"],
    );
    refuses(logit(x()).classes(0), &["classes", "at least one"]);
    refuses(logit(x()).classes(usize::MAX), &["classes", "1000"]);
    refuses(
        logit(x()).classes(2).class_starts(0, 1),
        &["at least one start"],
    );
    refuses(logit(x()).membership(["z"]), &["two or more"]);
    refuses(
        logit(x()).classes(2).membership(["gap"]),
        &["gap", "person 2"],
    );
}

#[test]
fn models_that_the_data_cannot_identify_end_in_errors() {
    let x = || with().fixed(["x0"]);
    for builder in [
        logit(x()).nest("all", ["0", "1", "2"]),
        logit(x()).willingness_to_pay("x0"),
        logit(x()).classes(12).class_starts(2, 1),
        logit(x().shifted_by("x0", ["one"])),
        logit(x().error_component("all", ["0", "1", "2"])),
        logit(x().alternative_specific("z")),
    ] {
        let model = builder.build().unwrap();
        assert!(Estimator::new().fit(&model).is_err(), "{}", names(&model));
    }
}

/// One situation, whose last alternative may be unavailable.
fn situation(marks: &[f64], available: usize) -> Table {
    let column = |rule: &dyn Fn(usize) -> f64| (0..marks.len()).map(rule).collect::<Vec<_>>();
    let columns = [
        ("id", column(&|_| 7.0)),
        ("situation", column(&|_| 1.0)),
        ("alt", column(&|j| j as f64)),
        ("choice", column(&|j| f64::from(j == 0))),
        ("available", column(&|j| f64::from(j < available))),
        ("mark", marks.to_vec()),
    ];
    columns
        .into_iter()
        .fold(Table::new(), |table, (name, values)| {
            table.with_numbers(name, values).unwrap()
        })
}

fn ranked(ranks: &[f64]) -> Result<Choices> {
    unanswered(&situation(ranks, 3))
        .available("available")
        .rank("mark")
        .build()
}

fn best_worst(worst: &[f64]) -> Result<Choices> {
    long(&situation(worst, 3))
        .available("available")
        .worst("mark")
        .build()
}

#[test]
fn bad_answers_are_refused_with_their_place() {
    refused(
        ranked(&[1.0, 1.0, 2.0]),
        &["row 2", "person 7", "0 and 1 share a rank"],
    );
    refused(ranked(&[1.0, 0.0, 2.0]), &["row 2", "a rank of 1 or more"]);
    refused(
        ranked(&[1.0, f64::INFINITY]),
        &["row 2", "a rank of 1 or more"],
    );
    refused(
        ranked(&[f64::NAN; 2]),
        &["person 7", "no alternative is ranked"],
    );
    refused(ranked(&[2.0, 3.0, 4.0, 1.0]), &["row 4", "unavailable"]);
    refused(best_worst(&[1.0, 0.0]), &["row 1", "best and worst"]);
    refused(
        best_worst(&[0.0, 0.0]),
        &["person 7", "no alternative is worst"],
    );
    refused(best_worst(&[0.0, 1.0, 1.0]), &["row 3", "1 and 2"]);
    refused(best_worst(&[0.0, 0.0, 0.0, 1.0]), &["row 4", "unavailable"]);
    refused(
        long(&situation(&[1.0, 2.0], 2)).rank("mark").build(),
        &["or .rank"],
    );
    let nested = MixedLogit::builder(&ranked(&[1.0, 2.0, 3.0]).unwrap(), with().fixed(["alt"]));
    refuses(nested.nest("a", ["0", "1"]), &["nests", "ranking"]);
}

#[test]
fn a_lone_alternative_needs_no_worst() {
    for worst in [0.0, 1.0] {
        assert_eq!(best_worst(&[worst]).unwrap().situations(), 1);
    }
}

#[test]
fn a_stem_also_names_the_members_that_are_declared_by_name() {
    let declared = with()
        .constants("0")
        .normal(["asc_2"])
        .shifted_by("asc", ["z"]);
    assert_eq!(
        names(&logit(declared).build().unwrap()),
        "asc_2 asc_1 asc_2:z asc_1:z sd.asc_2"
    );
}

#[test]
fn a_name_with_two_meanings_is_refused() {
    let constants = || with().constants("0");
    refuses(
        logit(constants().error_component("asc_1", ["2"])),
        &["`asc_1`", "two"],
    );
    refuses(
        logit(constants().error_component("asc", ["2"])),
        &["`asc`", "two"],
    );
    refuses(
        logit(constants().error_component("scale", ["2"])).willingness_to_pay("x0"),
        &["`scale`", "two"],
    );
    refuses(
        logit(with().dummies("scale", "0")).willingness_to_pay("x0"),
        &["`scale`", "two"],
    );
    refuses(
        logit(with().dummies("high", "0").offset("high_1")),
        &["`high_1`", "twice"],
    );
    refuses(
        logit(constants().shifted_by("asc", ["z", "z"])),
        &["`asc_1:z`", "twice"],
    );
    refuses(
        logit(constants()).classes(2).membership(["z", "z"]),
        &["share_logit:z`", "twice"],
    );
}

#[test]
fn an_option_that_would_add_nothing_is_refused() {
    let x = || with().fixed(["x0"]);
    refuses(logit(x().dummies("one", "1")), &["`one`", "only"]);
    refuses(logit(x()).source_scales("one", "1"), &["`one`", "only"]);
    refuses(
        logit(x().error_component("e", [""; 0])),
        &["`e`", "no alternatives"],
    );
}

#[test]
fn a_regressor_that_never_varies_is_named_as_the_user_knows_it() {
    let x = || with().fixed(["x0"]);
    for (builder, place) in [
        (logit(x()).willingness_to_pay("z"), "column `z`"),
        (logit(x().dummies("source", "0")), "variable `source_1`"),
    ] {
        refused(builder.build().unwrap().check(), &[place, "does not vary"]);
    }
}

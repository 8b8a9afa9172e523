//! Random-effects panel models as users meet them.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use simlik::Result;
use simlik::data::{Panel, PanelFormat, Table};
use simlik::mc::Draws;
use simlik::models::Family::{self, *};
use simlik::models::{Coefficients, RandomEffects};
use simlik::nalgebra::{DMatrix, DVector};
use simlik::sml::{Estimator, Fit};

use crate::support::{assert_recovers, assert_within, refused, shuffled};

pub const TOBIT: Family = Tobit {
    lower: -0.5,
    upper: 1.5,
};
pub const FAMILIES: [Family; 10] = [
    Logit,
    Probit,
    Poisson,
    NegativeBinomial,
    OrderedLogit,
    OrderedProbit,
    Linear,
    TOBIT,
    ProductionFrontier,
    CostFrontier,
];

/// Values of a family's own parameters.
pub fn own(family: Family) -> Vec<(&'static str, f64)> {
    match family {
        Logit | Probit | Poisson => vec![],
        NegativeBinomial => vec![("alpha", 0.6)],
        OrderedLogit | OrderedProbit => vec![("cut.1", -1.0), ("cut.2", 0.2), ("cut.3", 1.4)],
        ProductionFrontier | CostFrontier => vec![("sigma", 0.7), ("sigma_u", 1.2)],
        _ => vec![("sigma", 0.7)],
    }
}

pub fn table(names: &[&str], rows: &[Vec<f64>]) -> Table {
    let mut table = Table::new();
    for (k, &name) in names.iter().enumerate() {
        table = with(&table, name, rows.iter().map(|row| row[k]).collect());
    }
    table
}

fn with(table: &Table, name: &str, column: Vec<f64>) -> Table {
    table.clone().with_numbers(name, column).unwrap()
}

/// The column `n` holds the trials or the exposure.
pub fn format(table: &Table, family: Family) -> PanelFormat {
    let format = Panel::new(table).person("id");
    match family {
        Logit | Probit => format.trials("n"),
        Poisson | NegativeBinomial => format.exposure("n"),
        _ => format,
    }
}

/// People with one to seven rows.
fn design(people: usize) -> Table {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let ids = (0..people).flat_map(|id| vec![id as f64; 1 + id % 7]);
    let row = |id| {
        vec![
            id,
            rng.sample(StandardNormal),
            rng.random_range(1..4).into(),
        ]
    };
    table(&["id", "x", "n"], &ids.map(row).collect::<Vec<_>>())
}

/// Data in `y`, with the coefficients and parameters that they came from.
fn simulated(family: Family, people: usize) -> (Table, Coefficients, Vec<(&'static str, f64)>) {
    let (table, mut truth) = (design(people), own(family));
    let (mut format, slope) = (format(&table, family), Coefficients::new().fixed(["x"]));
    let mut coefficients = slope.clone().normal(["intercept"]);
    match family {
        OrderedLogit | OrderedProbit => format = format.levels(["1", "2", "3", "4"]),
        _ => truth.push(("intercept", 0.3)),
    }
    match family {
        ProductionFrontier | CostFrontier => coefficients = slope.fixed(["intercept"]),
        _ => truth.push(("sd.intercept", 0.8)),
    }
    truth.push(("x", -0.5));
    let model = RandomEffects::new(&format.build().unwrap(), family, coefficients.clone());
    let y = model.unwrap().simulate(truth.clone(), 1).unwrap();
    (with(&table, "y", y), coefficients, truth)
}

fn fit(format: PanelFormat, family: Family, coefficients: &Coefficients) -> Result<Fit> {
    let panel = format.outcome("y").build()?;
    Estimator::new().fit(&RandomEffects::new(&panel, family, coefficients.clone())?)
}

fn assert_near(fit: &Fit, truth: &[(&str, f64)]) {
    assert_recovers(fit, truth, 0.15);
}

#[test]
fn every_family_recovers_its_parameters_from_an_unbalanced_panel() {
    for family in FAMILIES {
        let (table, coefficients, truth) = simulated(family, 500);
        let fit = fit(format(&table, family), family, &coefficients);
        assert_near(
            &fit.unwrap_or_else(|error| panic!("{family:?}: {error}")),
            &truth,
        );
    }
}

#[test]
fn the_linear_model_matches_its_closed_form_with_eight_correlated_effects() {
    let names = ["intercept", "a", "b", "c", "d", "e", "f", "g"];
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut normals =
        |rows, columns| DMatrix::<f64>::from_fn(rows, columns, |_, _| rng.sample(StandardNormal));
    let root = DMatrix::from_fn(8, 8, |i, j| 0.2 * f64::from(i > j) + f64::from(i == j));
    let (mut people, mut rows) = (Vec::new(), Vec::new());
    for id in 0..80 {
        let mut x = normals(12 + id % 4, 8);
        x.column_mut(0).fill(1.0);
        let y = &x * (&root * normals(8, 1)) + normals(x.nrows(), 1) * 0.7;
        for t in 0..x.nrows() {
            rows.push(
                [id as f64, y[t]]
                    .into_iter()
                    .chain((1..8).map(|k| x[(t, k)]))
                    .collect(),
            );
        }
        people.push((x, y));
    }
    let table = table(&[&["id", "y"], &names[1..]].concat(), &rows);
    let fit = fit(
        format(&table, Linear),
        Linear,
        &Coefficients::new().normal(names).correlated(),
    )
    .unwrap();

    // y is normal with the mean Xμ and the covariance XLL′X′ + σ²I.
    let of = |name: &str| fit.parameter(name).map_or(0.0, |p| p.estimate);
    let mu = DMatrix::from_fn(8, 1, |i, _| of(names[i]));
    let chol = |i: usize, j: usize| format!("chol.{}.{}", names[i], names[j]);
    let root = DMatrix::from_fn(8, 8, |i, j| of(&chol(i, j)));
    let (mut exact, mut scores) = (0.0, Vec::new());
    for (x, y) in &people {
        let (n, loadings, residual) = (x.nrows(), x * &root, y - x * &mu);
        let covariance =
            &loadings * loadings.transpose() + DMatrix::identity(n, n) * of("sigma").powi(2);
        let factor = covariance.cholesky().unwrap();
        let solved = factor.solve(&residual);
        exact -= 0.5 * (n as f64 * TAU.ln() + factor.determinant().ln() + residual.dot(&solved));
        let excess = &solved * solved.transpose() - factor.inverse();
        let (in_mu, in_root) = (x.transpose() * solved, x.transpose() * &excess * loadings);
        let mut score = [in_mu.as_slice(), &[excess.trace() * of("sigma")]].concat();
        score.extend(
            (0..8)
                .flat_map(|i| (0..=i).map(move |j| (i, j)))
                .map(|at| in_root[at]),
        );
        scores.push(DVector::from_vec(score));
    }
    assert_within(
        "ln L",
        fit.log_likelihood(),
        exact,
        4.0 * fit.log_likelihood_error() + 1e-6,
    );
    // The exact score's norm in this metric bounds each distance from the maximum, in standard errors.
    let scores = DMatrix::from_columns(&scores);
    let (total, outer) = (scores.column_sum(), &scores * scores.transpose());
    let distance = total.dot(&outer.cholesky().unwrap().solve(&total)).sqrt();
    assert!(distance < 0.05 * 45f64.sqrt(), "{distance}");
}

#[test]
fn the_negative_binomial_ends_at_poisson_where_counts_are_not_overdispersed() {
    // Binomial counts are underdispersed, so their maximum is on the bound.
    for source in [Poisson, Logit] {
        let (table, coefficients, _) = simulated(source, 200);
        let [wide, narrow] = [NegativeBinomial, Poisson]
            .map(|family| fit(format(&table, family), family, &coefficients).unwrap());
        let alpha = wide.parameter("alpha").unwrap().estimate;
        assert!(alpha <= if source == Logit { 0.0 } else { 0.05 }, "{wide}");
        assert_near(&wide, &[("x", narrow.parameter("x").unwrap().estimate)]);
    }
}

#[test]
fn a_frontier_with_the_wrong_skew_ends_at_least_squares() {
    // Each person's mean is zero but for one in ten, which is above it.
    let row = |k: u32| {
        vec![
            f64::from(k / 2),
            f64::from(k % 2) * 4.0 - 2.0 + f64::from(k < 20),
        ]
    };
    let table = table(&["id", "y"], &(0..200).map(row).collect::<Vec<_>>());
    let intercept = Coefficients::new().fixed(["intercept"]);
    let found = fit(format(&table, Linear), ProductionFrontier, &intercept).unwrap();
    assert_within(
        &found.to_string(),
        found.log_likelihood(),
        -100.0 * ((TAU * 4.09).ln() + 1.0),
        4.0 * found.log_likelihood_error() + 1e-6,
    );
    assert!(
        found.parameter("sigma_u").unwrap().estimate < 0.05,
        "{found}"
    );

    // Where people do differ, it takes that for inefficiency, and fits worse than the right sign.
    let (table, coefficients, _) = simulated(CostFrontier, 200);
    let [wrong, right] = [ProductionFrontier, CostFrontier]
        .map(|family| fit(format(&table, family), family, &coefficients).unwrap());
    assert!(wrong.log_likelihood() < right.log_likelihood());
}

#[test]
fn the_order_of_the_rows_changes_no_bit() {
    for family in [Logit, NegativeBinomial, OrderedProbit, TOBIT] {
        let (table, coefficients, _) = simulated(family, 40);
        let [first, second] = [shuffled(&table, 1), table].map(|table| {
            fit(format(&table, family), family, &coefficients)
                .unwrap()
                .estimates()
        });
        assert_eq!(first, second, "{family:?}");
    }
}

#[test]
fn weights_and_dummies_give_weighted_group_means() {
    let rows = [
        [1.0, 2.0, 1.0],
        [1.0, 8.0, 1.0],
        [2.0, 6.0, 3.0],
        [2.0, 4.0, 3.0],
    ];
    let table = table(&["id", "y", "w"], &rows.map(Vec::from));
    let table = table.with_text("arm", ["a", "b", "a", "b"]).unwrap();
    let table = with(&table, "n", vec![1.0, 2.0, 1.0, 2.0]);
    let coefficients = Coefficients::new().fixed(["intercept"]).dummies("arm", "a");
    let format = format(&table, Poisson);
    for format in [format.clone().weight("w"), format.frequency("w")] {
        let fit = fit(format, Poisson, &coefficients).unwrap();
        for (name, ratio) in [("intercept", 5.0), ("arm_b", 0.5)] {
            assert_within(
                name,
                fit.parameter(name).unwrap().estimate,
                f64::ln(ratio),
                1e-6,
            );
        }
    }
}

/// An ordered logit of these cells alone, whose cut points are the logits of cumulative shares.
fn cuts(cells: &[&str], levels: &[&str]) -> Result<Vec<f64>> {
    let rows: String = cells
        .iter()
        .zip(0..)
        .map(|(y, id)| format!("{id},{y}\n"))
        .collect();
    let name = format!(
        "panel-{}-{}-{}.csv",
        std::process::id(),
        cells.concat(),
        levels.concat()
    );
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, format!("id,y\n{rows}")).unwrap();
    let table = Table::read_csv(&path);
    std::fs::remove_file(path).unwrap();
    let mut format = format(&table?, OrderedLogit);
    if !levels.is_empty() {
        format = format.levels(levels);
    }
    Ok(fit(format, OrderedLogit, &Coefficients::new())?.estimates())
}

/// The three categories have one, two and three rows.
#[track_caller]
fn assert_cuts(cells: [&str; 6], levels: &[&str]) {
    let found = cuts(&cells, levels).unwrap();
    assert_eq!(found.len(), 2, "{cells:?}");
    assert_within("cut.1", found[0], 0.2f64.ln(), 1e-6);
    assert_within("cut.2", found[1], 0.0, 1e-6);
}

#[test]
fn text_levels_take_the_order_given() {
    let cells = ["low", "mid", "mid", "high", "high", "high"];
    assert_cuts(cells, &["low", "mid", "high"]);
    assert_cuts(["3", "2", "2", "1", "1", "1"], &["3", "2", "1"]);
    refused(cuts(&cells, &[]), &["levels", "low"]);
    refused(cuts(&cells, &["low", "high"]), &["person 1", "mid"]);
    refused(cuts(&cells, &["low", "mid", "low"]), &["twice"]);
    refused(cuts(&cells, &["low", "mid", "high", "top"]), &["`top`"]);
}

#[test]
fn numeric_levels_are_ordered_and_told_apart_by_value() {
    assert_cuts(["-2", "-1", "-1", "10", "10", "10"], &[]);
    assert_cuts(["0.25", "0.5", "0.5", "1e1", "1e1", "1e1"], &[]);
    assert_cuts(["-1", "0", "-0", "2", "2.0", "02"], &[]);
    assert_cuts(["1.0", "2.0", "2", "3.0", "3.0", "3.0"], &["1", "2", "3"]);
    refused(cuts(&["1", "2"], &["1", "1.0", "2"]), &["twice"]);
}

#[test]
fn outcomes_outside_the_support_are_refused_by_row() {
    let slope = Coefficients::new().fixed(["x"]);
    let four = |y, n| {
        table(
            &["id", "x", "y", "n"],
            &[vec![1.0, 1.0, 1.0, 2.0], vec![7.0, 2.0, y, n]],
        )
    };
    let outside = [
        (Logit, 3.0),
        (Probit, 0.5),
        (Logit, -1.0),
        (Poisson, -1.0),
        (NegativeBinomial, 1.5),
        (TOBIT, -0.6),
        (TOBIT, 1.6),
    ];
    let odd = FAMILIES
        .into_iter()
        .flat_map(|family| [(family, f64::NAN), (family, f64::INFINITY)]);
    for (family, y) in odd.chain(outside) {
        refused(
            fit(format(&four(y, 2.0), family), family, &slope),
            &["row", "person 7"],
        );
    }
    for (family, n) in [
        (Logit, 1.5),
        (Logit, -1.0),
        (Logit, f64::NAN),
        (Poisson, 0.0),
        (Poisson, -1.0),
    ] {
        refused(
            fit(format(&four(0.0, n), family), family, &slope),
            &["row", "person 7"],
        );
    }
    refused(
        fit(format(&four(2.0, 2.0), Linear), Logit, &slope),
        &["person 7", "0 or 1"],
    );
    refused(
        fit(format(&four(0.0, 2.0), Logit), Poisson, &slope),
        &["trials"],
    );
    refused(
        fit(format(&four(0.0, 2.0), Poisson), Linear, &slope),
        &["exposure"],
    );
}

#[test]
fn an_exposure_hides_no_column() {
    let (table, ..) = simulated(Poisson, 20);
    let table = with(&table, "ln(n)", table.numbers("x").unwrap().to_vec());
    let [first, second] = ["x", "ln(n)"].map(|name| {
        fit(
            format(&table, Poisson),
            Poisson,
            &Coefficients::new().fixed([name]),
        )
        .unwrap()
        .estimates()
    });
    assert_eq!(first, second);
}

#[test]
fn odd_models_end_in_errors() {
    let (table, coefficients, _) = simulated(Linear, 30);
    let try_on = |table: &Table, family| fit(format(table, family), family, &coefficients);
    let constant = |name, value| with(&table, name, vec![value; table.rows()]);
    refused(try_on(&constant("x", 0.0), Linear), &["`x`", "zero"]);
    refused(try_on(&constant("x", 2.0), Linear), &["x"]);
    for family in FAMILIES {
        refused(try_on(&constant("y", 0.0), family), &[]);
    }
    refused(
        fit(
            format(&constant("y", 1.0), Linear),
            Poisson,
            &Coefficients::new(),
        ),
        &["none is declared"],
    );
    let words = table
        .clone()
        .with_text("y", vec!["word"; table.rows()])
        .unwrap();
    for family in FAMILIES {
        refused(try_on(&words, family), &["word"]);
    }
    refused(
        try_on(
            &table,
            Tobit {
                lower: f64::NAN,
                upper: 1.0,
            },
        ),
        &["limits"],
    );
    let exact = with(&table, "y", table.numbers("x").unwrap().to_vec());
    refused(try_on(&exact, Linear), &[]);
    let named = with(&table, "sigma", table.numbers("x").unwrap().to_vec());
    refused(
        fit(
            format(&named, Linear),
            Linear,
            &Coefficients::new().fixed(["sigma"]),
        ),
        &["sigma"],
    );
    let unfitted = RandomEffects::new(
        &format(&table, Linear).build().unwrap(),
        Linear,
        coefficients.clone(),
    );
    refused(
        Estimator::new()
            .draws(Draws::sobol(8))
            .fit(&unfitted.unwrap()),
        &["outcome"],
    );
}

#[test]
fn simulation_refuses_what_it_cannot_draw() {
    let draw = |family, n, truth: &[(&str, f64)]| {
        let table = table(&["id", "n"], &[vec![1.0, n]]);
        let coefficients = Coefficients::new().fixed(["intercept"]);
        RandomEffects::new(&format(&table, family).build()?, family, coefficients)?
            .simulate(truth.to_vec(), 1)
    };
    refused(draw(Poisson, 1.0, &[("intercept", 300.0)]), &["person 1"]);
    refused(
        draw(Linear, 1.0, &[("intercept", 0.0), ("sigma", -1.0)]),
        &["sigma"],
    );
    assert_eq!(draw(Probit, 3.0, &[("intercept", 300.0)]).unwrap(), [3.0]);
    assert_eq!(
        draw(
            NegativeBinomial,
            1.0,
            &[("intercept", -800.0), ("alpha", 0.0)]
        )
        .unwrap(),
        [0.0]
    );
}

#[test]
fn trials_too_many_to_count_exactly_are_refused() {
    let table = table(&["id", "n"], &[vec![1.0, 1e30]]);
    refused(format(&table, Logit).build(), &["person 1", "trials"]);
}

#[test]
fn a_random_intercept_needs_a_second_row() {
    let table = with(&Table::new(), "id", vec![1.0, 2.0, 3.0, 4.0]);
    let table = with(&table, "y", vec![0.0, 1.0, 1.0, 0.0]);
    for family in [Linear, Probit, OrderedLogit] {
        let format = Panel::new(&table).person("id").outcome("y");
        let coefficients = Coefficients::new().normal(["intercept"]);
        refused(
            fit(format, family, &coefficients),
            &["`intercept`", "one row"],
        );
    }
}

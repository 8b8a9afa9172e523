//! Saved fits: whole, old and damaged.

use std::fs;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use simlik::mc::Draws;
use simlik::models::{Coefficients, MixedLogit};
use simlik::report::Comparison;
use simlik::sml::{Covariance, Estimator, Fit};
use simlik::{Error, Result};

use crate::inference::{means, model, random_a};
use crate::support::design::Shape;
use crate::support::{assert_within, long, refused};

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/fit_v1.json");

fn text(fit: &Fit) -> String {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fit.save(&path).unwrap();
    fs::read_to_string(path).unwrap()
}

fn load(text: &str) -> Result<Fit> {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&path, text).unwrap();
    Fit::load(path)
}

fn logit(coefficients: Coefficients) -> MixedLogit {
    let table = Shape::balanced(8, 4, 3, 2).design(1).table();
    MixedLogit::new(&long(&table).build().unwrap(), coefficients).unwrap()
}

fn mixed() -> (MixedLogit, Fit) {
    let model = logit(Coefficients::new().fixed(["x0"]).uniform(["x1"]));
    let fit = Estimator::new()
        .draws(Draws::halton(16))
        .seed(u64::MAX)
        .fit(&model);
    (model, fit.unwrap())
}

#[test]
fn a_loaded_fit_is_the_saved_one() {
    let ((logit_model, mixed), random) = (mixed(), model(random_a(), 4));
    let adapted = Estimator::new()
        .bound("b", 5.0, f64::INFINITY)
        .fit(&random)
        .unwrap();
    let integrated = adapted
        .with_integrated_sandwich(&random, &[1.1, 5.0, 2.0])
        .unwrap();
    let hasty = Estimator::new()
        .max_iterations(0)
        .start("a", 50.0)
        .draws(Draws::sobol(8));
    let Err(Error::NotConverged { fit: failed }) = hasty.fit(&random) else {
        panic!("it took no step, so it cannot have converged");
    };
    for fit in [
        &means(),
        &mixed,
        &adapted.bias_corrected(),
        &integrated,
        &failed,
    ] {
        let again = load(&text(fit)).unwrap();
        // `Debug` tells −0 from 0.
        assert!(again == *fit && format!("{again:?}") == format!("{fit:?}"));
    }
    let again = load(&text(&mixed)).unwrap();
    assert_eq!(
        logit_model.predict(&again).unwrap(),
        logit_model.predict(&mixed).unwrap()
    );
    let other = logit(Coefficients::new().fixed(["x0"]).triangular(["x1"]));
    refused(other.predict(&again), &["not the one fitted", "uniform x1"]);
}

#[test]
fn a_version_1_file_opens_whole() {
    let fit = Fit::load(VERSION_1).unwrap();
    for (name, exact) in [("a", 1.0), ("b", 4.0), ("sd.a", 2.0)] {
        assert_within(name, fit.parameter(name).unwrap().estimate, exact, 0.05);
    }
    let parse = |text: String| text.parse::<Value>().unwrap();
    assert_eq!(
        parse(text(&fit)),
        parse(fs::read_to_string(VERSION_1).unwrap())
    );
}

#[test]
fn saving_leaves_one_ordinary_file() {
    let folder = tempfile::tempdir().unwrap();
    let [path, plain, taken] = ["fit.json", "plain", "taken"].map(|name| folder.path().join(name));
    fs::write(&plain, "").unwrap();
    fs::create_dir(&taken).unwrap();
    (0..2).for_each(|_| means().save(&path).unwrap());
    refused(means().save(&taken), &["cannot write", "taken"]);
    let permissions = |path| fs::metadata(path).unwrap().permissions();
    assert_eq!(permissions(&path), permissions(&plain));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
}

#[test]
fn bad_files_are_named_for_what_they_are() {
    let good = fs::read_to_string(VERSION_1).unwrap();
    refused(load(&good[..good.len() / 2]), &["cut short"]);
    refused(load("id,x\n1,2"), &["not a saved fit"]);
    refused(
        load(r#"{"format": "simlik fit", "version": 2}"#),
        &["version 2", "upgrade"],
    );
    let mut record: Value = good.parse().unwrap();
    record["sums"]["meat"][1] = json!([1.0]);
    refused(
        load(&record.to_string()),
        &["damaged", "sums.meat", "1 where 3"],
    );
}

#[test]
fn a_fit_starts_a_larger_model_by_name() {
    let random = model(random_a(), 4);
    let estimator = Estimator::new().draws(Draws::sobol(64));
    let fit = estimator.clone().start_from(&means()).fit(&random).unwrap();
    assert_within("sd", fit.parameter("sd.a").unwrap().estimate, 2.0, 0.2);
    let again = estimator.clone().start_from(&fit).fit(&random).unwrap();
    assert!(again.iterations() < fit.iterations());
    estimator
        .clone()
        .start_from(&fit)
        .bound("b", 5.0, 6.0)
        .fit(&random)
        .unwrap();
    refused(
        estimator.start_from(&mixed().1).fit(&random),
        &["none of the model's"],
    );
}

/// Changes one node, found by a random walk from the root.
fn damage(node: &mut Value, rng: &mut ChaCha8Rng) {
    let is_deeper = rng.random_bool(0.95);
    let mut pick = |count: usize| rng.random_range(0..count);
    match node {
        Value::Object(map) if is_deeper && !map.is_empty() => {
            let at = pick(map.len());
            damage(map.values_mut().nth(at).unwrap(), rng);
        }
        Value::Array(list) if !list.is_empty() => match pick(list.len()) {
            at if is_deeper => damage(&mut list[at], rng),
            at => list.truncate(at),
        },
        Value::String(text) => {
            *text = ["held", "at_zero", "x0", "\n"][pick(4)].repeat([1, 1, 70_000][pick(3)])
        }
        _ => {
            *node = json!([
                0,
                -1,
                1e308,
                -1e308,
                5e-324,
                u64::MAX,
                "nan",
                "inf",
                "-inf",
                null
            ])[pick(10)]
            .take()
        }
    }
}

#[test]
fn no_damaged_fit_causes_a_panic() {
    let ((model, good), mut rng) = (mixed(), ChaCha8Rng::seed_from_u64(1));
    let record: Value = text(&good).parse().unwrap();
    let mut opened = 0;
    for _ in 0..150 {
        let mut record = record.clone();
        (0..rng.random_range(1..4)).for_each(|_| damage(&mut record, &mut rng));
        let Ok(fit) = load(&record.to_string()) else {
            continue;
        };
        opened += 1;
        let table = Comparison::new([("damaged", &fit), ("good", &good)]);
        let _ = (
            fit.to_string(),
            table.markdown(),
            table.latex(),
            table.csv(),
        );
        let _ = (
            fit.bias_corrected(),
            fit.first_order(),
            fit.contributions().last(),
        );
        let _ = [Covariance::SmallSample, Covariance::OuterProduct]
            .map(|kind| fit.with_covariance(kind));
        let _ = (
            fit.delta("f", ["x0"], |p| p[0]),
            fit.wald(["x0", "x1"], |p| p.to_vec()),
        );
        let _ = fit
            .krinsky_robb(["x0"], |p| p[0], 100, 1)
            .map(|values| values.median());
        let _ = (fit.likelihood_ratio(&good), good.likelihood_ratio(&fit));
        let _ = fit.with_integrated_sandwich(&model, &fit.estimates());
        let _ = model
            .fitted(&fit)
            .and_then(|fitted| fitted.draws(8).shares());
        #[cfg(feature = "plots")]
        {
            use simlik::report::{coefficient_plot, density_plot, error_plot};
            let _ = (coefficient_plot(&fit), error_plot([&fit, &good]));
            let _ = model.fitted(&fit).and_then(|fitted| density_plot(&fitted));
        }
    }
    assert!(opened > 20, "{opened}");
}

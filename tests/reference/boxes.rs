//! The normal probabilities in `references/normal_boxes.json`.

use std::time::Instant;

use serde::Deserialize;
use simlik::mc::NormalBox;
use simlik::nalgebra::DMatrix;

use crate::references::path;

#[derive(Deserialize)]
struct Case {
    name: String,
    dimension: usize,
    covariance: Recipe,
    lower: Vec<Option<f64>>,
    upper: Vec<Option<f64>>,
    log_probability: f64,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Recipe {
    Factor {
        diagonal: Vec<f64>,
        loading: Vec<f64>,
    },
    Ar1 {
        rho: f64,
        scales: Vec<f64>,
    },
}

impl Case {
    fn normal_box(&self) -> NormalBox {
        let entry = |i: usize, j: usize| match &self.covariance {
            Recipe::Factor { diagonal, loading } => {
                loading[i] * loading[j] + f64::from(i == j) * diagonal[i]
            }
            Recipe::Ar1 { rho, scales } => scales[i] * scales[j] * rho.powi(i.abs_diff(j) as i32),
        };
        let filled = |limits: &[Option<f64>], missing| -> Vec<f64> {
            limits
                .iter()
                .map(|limit| limit.unwrap_or(missing))
                .collect()
        };
        NormalBox::new(
            &DMatrix::from_fn(self.dimension, self.dimension, entry),
            &filled(&self.lower, f64::NEG_INFINITY),
            &filled(&self.upper, f64::INFINITY),
        )
        .unwrap()
    }
}

#[test]
#[ignore = "needs the reference data"]
fn every_box_meets_its_tolerance_with_an_honest_error() {
    let text = std::fs::read_to_string(path("references/normal_boxes.json")).unwrap();
    let cases: Vec<Case> = serde_json::from_str(&text).unwrap();
    assert_eq!(cases.len(), 90);
    let (mut covered, mut failures) = (0, Vec::new());
    for seed in 1..=20 {
        let (start, mut misses) = (Instant::now(), Vec::new());
        for case in &cases {
            let estimate = case
                .normal_box()
                .relative_tolerance(1e-3)
                .seed(seed)
                .probability();
            let log = estimate.and_then(|estimate| estimate.log());
            let log = log.unwrap_or_else(|error| panic!("{}: {error}", case.name));
            assert!(log.std_error() <= 1e-3, "{}", case.name);
            let gap = ((log.value() - case.log_probability).abs() - 1e-9).max(0.0);
            misses.push((gap / log.std_error().max(f64::MIN_POSITIVE), &case.name));
        }
        misses.sort_by(|a, b| b.0.total_cmp(&a.0));
        let beyond = |limit| misses.iter().filter(|miss| miss.0 > limit).count();
        let (worst, name) = misses[0];
        let (wide, time) = (beyond(4.0), start.elapsed());
        println!("seed {seed}: {wide} beyond 4 errors, the worst {worst:.1} ({name}), {time:.0?}");
        // Student's t on 15 degrees of freedom.
        covered += cases.len() - beyond(2.131);
        failures.extend((wide > 2 || worst > 7.0).then_some(seed));
    }
    println!("95% intervals covered {covered} of {}", 20 * cases.len());
    assert!(failures.is_empty(), "seeds {failures:?}");
}

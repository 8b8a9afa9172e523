//! The normal probabilities of `references/normal_boxes.json`.

use serde::Deserialize;
use simlik::nalgebra::DMatrix;

#[derive(Deserialize)]
pub struct ReferenceBox {
    pub name: String,
    pub dimension: usize,
    covariance: Recipe,
    lower: Vec<Option<f64>>,
    upper: Vec<Option<f64>>,
    pub log_probability: f64,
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

impl ReferenceBox {
    pub fn all() -> Vec<Self> {
        let folder =
            std::env::var("SIMLIK_REFERENCE_DIR").expect("SIMLIK_REFERENCE_DIR must be set");
        serde_json::from_str(
            &std::fs::read_to_string(format!("{folder}/references/normal_boxes.json")).unwrap(),
        )
        .unwrap()
    }

    /// The dense covariance, and the lower and upper limits.
    pub fn inputs(&self) -> (DMatrix<f64>, Vec<f64>, Vec<f64>) {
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
        (
            DMatrix::from_fn(self.dimension, self.dimension, entry),
            filled(&self.lower, f64::NEG_INFINITY),
            filled(&self.upper, f64::INFINITY),
        )
    }
}

//! The near-exact fits in `references/fits.json`, and the models that they belong to.

use std::path::PathBuf;

use serde::Deserialize;
use simlik::data::{Choices, Table};
use simlik::models::{Coefficients, MixedLogit};

use crate::support::{cross_section, long};

#[derive(Clone, Debug, Deserialize)]
pub struct Case {
    pub name: String,
    pub file: String,
    pub columns: Vec<String>,
    pub person: String,
    pub persons: usize,
    pub random: Vec<String>,
    pub log_likelihood: f64,
    pub log_likelihood_error: f64,
    pub parameters: Vec<Reference>,
    #[serde(default)]
    pub derived: Vec<Implied>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Reference {
    pub name: String,
    pub estimate: f64,
    /// From the inverse Hessian.
    pub std_error: f64,
    /// From the sandwich, with no small-sample factor.
    pub robust_std_error: f64,
    /// The reference's own Monte Carlo error.
    #[serde(default)]
    pub estimate_error: f64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Implied {
    pub name: String,
    pub estimate: f64,
    pub std_error: Option<f64>,
}

fn path(relative: &str) -> PathBuf {
    let folder = std::env::var_os("SIMLIK_REFERENCE_DIR")
        .expect("SIMLIK_REFERENCE_DIR must name the folder that holds data/ and references/");
    let path = PathBuf::from(folder).join(relative);
    assert!(path.is_file(), "{} is missing", path.display());
    path
}

pub fn table(file: &str) -> Table {
    Table::read_csv(path(&format!("data/{file}"))).unwrap()
}

impl Case {
    pub fn named(name: &str) -> Self {
        let text = std::fs::read_to_string(path("references/fits.json")).unwrap();
        let cases: Vec<serde_json::Value> = serde_json::from_str(&text).unwrap();
        let case = cases.iter().find(|case| case["name"] == name);
        Self::deserialize(case.unwrap_or_else(|| panic!("no case is named {name}"))).unwrap()
    }

    pub fn table(&self) -> Table {
        table(&self.file)
    }

    /// The choices in this case's table, or in an edited copy of it.
    pub fn choices(&self, table: &Table) -> Choices {
        let mut format = if self.person == "id" {
            long(table)
        } else {
            cross_section(table)
        };
        if self.columns.iter().any(|column| column == "available") {
            format = format.available("available");
        }
        format.build().unwrap()
    }

    /// The coefficients of a logit case, which put θ in the order of `parameters`.
    pub fn coefficients(&self) -> Coefficients {
        let names = self.parameters.iter().map(|parameter| &parameter.name);
        let columns = names.filter(|name| self.columns.contains(name));
        let coefficients = columns.fold(Coefficients::new(), |declared, name| {
            if !self.random.contains(name) {
                declared.fixed([name])
            } else if self.name.ends_with("_lognormal") {
                declared.negative_lognormal([name])
            } else {
                declared.normal([name])
            }
        });
        if self.name.ends_with("_correlated") {
            coefficients.correlated()
        } else {
            coefficients
        }
    }

    pub fn mixed_logit(&self) -> MixedLogit {
        MixedLogit::new(&self.choices(&self.table()), self.coefficients()).unwrap()
    }
}

/// Electricity with `loc` alone normal, and its exact fit by quadrature.
pub fn random_loc() -> Coefficients {
    Coefficients::new()
        .fixed(["pf", "cl"])
        .normal(["loc"])
        .fixed(["wk", "tod", "seas"])
}

pub const RANDOM_LOC: [f64; 7] = [
    -0.666937, -0.113894, 1.405248, 1.039774, -5.818238, -6.230001, 1.009282,
];
pub const RANDOM_LOC_LOG_LIKELIHOOD: f64 = -4845.853423;

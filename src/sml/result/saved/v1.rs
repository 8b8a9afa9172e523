//! Version 1 of the file. Users' files depend on every name here: a change is a new version.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// JSON has no infinities, so they are words.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a number, \"inf\", \"-inf\" or \"nan\""
)]
pub(super) enum Number {
    Finite(f64),
    Word(Word),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Word {
    #[serde(rename = "inf")]
    Infinity,
    #[serde(rename = "-inf")]
    NegativeInfinity,
    #[serde(rename = "nan")]
    NotANumber,
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        match value {
            f64::INFINITY => Self::Word(Word::Infinity),
            f64::NEG_INFINITY => Self::Word(Word::NegativeInfinity),
            _ if value.is_nan() => Self::Word(Word::NotANumber),
            _ => Self::Finite(value),
        }
    }
}

impl From<Number> for f64 {
    fn from(number: Number) -> Self {
        match number {
            Number::Finite(value) => value,
            Number::Word(Word::Infinity) => Self::INFINITY,
            Number::Word(Word::NegativeInfinity) => Self::NEG_INFINITY,
            Number::Word(Word::NotANumber) => Self::NAN,
        }
    }
}

/// A list of rows.
pub(super) type Matrix = Vec<Vec<Number>>;

#[derive(Serialize, Deserialize)]
pub(super) struct Fit {
    pub format: String,
    pub version: u64,
    pub model: Model,
    pub log_likelihood: Number,
    pub log_likelihood_error: Number,
    pub log_likelihood_bias: Number,
    pub bias_corrected: bool,
    pub parameters: Vec<Parameter>,
    pub bounds: Matrix,
    pub derived: Vec<Parameter>,
    pub derived_gradients: Matrix,
    pub sample: Sample,
    pub draws: Option<Draws>,
    pub accuracy: Option<Number>,
    pub seed: u64,
    pub iterations: usize,
    pub stop: Stop,
    pub errors: Errors,
    pub sums: Sums,
    pub observations: Observations,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Model {
    pub title: String,
    pub sizes: Vec<(usize, String)>,
    pub null_log_likelihood: Option<Number>,
    pub specification: Vec<String>,
    pub levels: BTreeMap<String, Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Parameter {
    pub name: String,
    pub estimate: Number,
    pub std_error: Number,
    pub simulation_error: Number,
    pub simulation_bias: Number,
    pub distance_to_exact: Option<Number>,
    pub status: Status,
    pub note: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sample {
    pub size: Number,
    pub total_weight: Number,
    pub weighting: Weighting,
    pub clustered: bool,
    pub units: Number,
    pub effective_units: Number,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Draws {
    pub design: Design,
    pub count: usize,
    pub shared: bool,
    pub adapted: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stop {
    Converged {
        gradient: Number,
        limit: Number,
    },
    IterationLimit {
        gradient: Number,
    },
    Stalled {
        gradient: Number,
        obstacle: Option<String>,
    },
    DrawLimit {
        error: Number,
        target: Number,
    },
    NotIdentified(Vec<String>),
    Separation(Vec<String>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Errors {
    pub kind: Covariance,
    pub covariance: Matrix,
    pub simulation_covariance: Matrix,
    pub simulation_bias: Vec<Number>,
    pub bread: Matrix,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sums {
    pub score: Vec<Number>,
    pub information: Matrix,
    pub integrated_information: Option<Matrix>,
    pub meat: Matrix,
    pub outer_product: Matrix,
    pub outer_product_noise: Matrix,
    pub score_simulation_covariance: Matrix,
    pub score_simulation_bias: Vec<Number>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Observations {
    pub log_likelihoods: Vec<Number>,
    pub simulation_errors: Vec<Number>,
    pub draws: Vec<usize>,
    pub effective_draws: Vec<Number>,
    pub scores: Matrix,
}

/// A set of words, with conversions that stop compiling if the crate's own enum changes.
macro_rules! words {
    ($($name:ident for $own:ty { $($word:ident)* })*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum $name { $($word),* }

        impl From<$own> for $name {
            fn from(own: $own) -> Self {
                type Own = $own;
                match own { $(Own::$word => Self::$word),* }
            }
        }

        impl From<$name> for $own {
            fn from(word: $name) -> Self {
                match word { $($name::$word => Self::$word),* }
            }
        }
    )*};
}

words! {
    Status for crate::sml::Status { Free Held AtBound AtZero }
    Weighting for crate::data::Weighting { None Sampling Frequency }
    Design for crate::mc::Design { PseudoRandom Antithetic LatinHypercube Halton Sobol }
    Covariance for crate::sml::Covariance {
        Sandwich SmallSample IntegratedSandwich Hessian OuterProduct
    }
}

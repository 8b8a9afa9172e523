//! What a model expects of one person, given their coefficients.

use std::fmt::Debug;
use std::sync::Arc;

use crate::models::design::Change;
use crate::models::kernel::Inputs;
use crate::sml::Scratch;
use crate::{Error, Result};

/// Some numbers for each person, as functions of β.
pub(in crate::models) trait Quantity: Send + Sync {
    fn size(&self, person: usize) -> usize;

    /// Adds Σ weight · value over the columns of β to each number's sum.
    fn add(
        &self,
        person: usize,
        inputs: Inputs,
        weights: &[f64],
        sums: &mut [f64],
        scratch: &mut Scratch,
    );

    /// How many uniform draws it needs for an integral of its own.
    fn uniforms(&self) -> usize {
        0
    }
}

/// A model's predictions: for each of a person's rows in turn, a number for each column.
pub(in crate::models) trait Response: Quantity + Debug {
    /// The names of the columns.
    fn columns(&self) -> Vec<String> {
        vec!["probability".into()]
    }

    fn is_probability(&self) -> bool {
        true
    }

    /// The same after a change in a column, if any regressor is made from it.
    fn after(&self, change: &Change) -> Option<Arc<dyn Response>>;

    /// Each person's expected greatest utility, summed over their situations, in the money of a
    /// price that this change raises by one.
    fn surplus(&self, _dearer: &Change) -> Result<Box<dyn Quantity>> {
        Err(Error::invalid(
            "consumer surplus",
            "it is computed for logit models",
        ))
    }
}

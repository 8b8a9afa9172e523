//! One person's log likelihood given their coefficients.

use std::fmt::Debug;
use std::sync::Arc;

use super::indices::{Indices, Link};
use crate::Result;
use crate::data::{Levels, People, Sample};
use crate::simd::Rows;
use crate::sml::{Description, ParameterSpec, Scratch};

/// A person's log likelihood as a function of the coefficients β, with its derivatives.
///
/// Parameters of its own, such as cut points, are fixed coefficients after the user's.
pub(super) trait Kernel: Debug + Send + Sync {
    /// Fills in the outputs for every column of β.
    fn evaluate(&self, person: usize, inputs: Inputs, outputs: Outputs);

    /// Whether it is concave in β and defined for every β, so that a fit with fixed coefficients
    /// shows whether their means have a maximum.
    fn is_concave(&self) -> bool;

    /// Its terms, if it is a sum of terms in linear indices and no more.
    fn indices(&self) -> Option<(&Indices, Link<'_>)> {
        None
    }

    /// How many uniform draws it needs for an integral of its own.
    fn uniforms(&self) -> usize {
        0
    }

    /// Refuses data that cannot be fitted: as invalid if they have no outcomes, and otherwise as
    /// faulty data, which can still be evaluated.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Whether the rough fit that finds the starts must leave this coefficient where it is.
    fn is_fragile(&self, _coefficient: usize) -> bool {
        false
    }

    /// Sets where a fit with fixed coefficients should start. Their bounds are the user's.
    fn start(&self, _population: &Population, _coefficients: &mut [ParameterSpec]) -> Result<()> {
        Ok(())
    }
}

/// The people whom a kernel describes.
#[derive(Clone, Debug)]
pub(super) struct Population {
    pub count: usize,
    /// The number of terms that a person's log likelihood sums, on average.
    pub terms_each: f64,
    pub sample: Sample,
    pub description: Description,
    /// Their rows, if they come from a table.
    pub people: Option<Arc<People>>,
}

impl Population {
    /// People whose log likelihoods have this many terms in all.
    pub fn new(people: &Arc<People>, terms: usize, description: Description) -> Self {
        Self {
            count: people.count(),
            terms_each: terms as f64 / people.count() as f64,
            sample: people.sample().clone(),
            description,
            people: Some(people.clone()),
        }
    }

    /// Whether the model must be built again to have a fit's levels: it has others, and its data
    /// have not been given these.
    pub fn needs_rebuilding_for(&self, levels: &Levels) -> bool {
        let is_given = |people: &Arc<People>| people.known == *levels;
        self.description.levels != *levels && !self.people.as_ref().is_some_and(is_given)
    }

    pub fn id(&self, person: usize) -> String {
        self.people
            .as_ref()
            .map_or_else(|| person.to_string(), |people| people.id(person))
    }

    pub fn label(&self, person: usize) -> String {
        match &self.people {
            Some(people) => people.label(person),
            None => format!("person {person}"),
        }
    }
}

/// What a kernel reads.
#[derive(Clone, Copy, Debug)]
pub(super) struct Inputs<'a> {
    pub beta: &'a Rows,
    /// Rows as wide as β's.
    pub uniforms: &'a [f64],
}

/// Where a kernel writes. Every row is as wide as β's.
#[derive(Debug)]
pub(super) struct Outputs<'a> {
    pub log_values: &'a mut [f64],
    /// One row per coefficient.
    pub gradients: &'a mut [f64],
    /// If wanted, one row per pair of coefficients, in the order of [`pairs`].
    pub hessians: Option<&'a mut Rows>,
    /// For the kernel's own use.
    pub scratch: &'a mut Scratch,
}

/// The (row, column) pairs of a lower triangle, column after column.
pub(super) fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |column| (column..size).map(move |row| (row, column)))
}

pub(super) fn pair_count(size: usize) -> usize {
    size * (size + 1) / 2
}

/// The position of a (row, column) pair, or of its mirror image, in the order of [`pairs`].
#[inline(always)]
pub(super) fn pair_at(size: usize, one: usize, other: usize) -> usize {
    let (row, column) = (one.max(other), one.min(other));
    column * size - column * (column + 1) / 2 + row
}

//! Log likelihoods that are sums of terms, each a function of a few linear indices x′β.
//!
//! A logit's term is a choice, with an index for each rival. A panel's is an observation.

mod softmax;
mod tile;

use std::ops::Range;

use super::kernel::Outputs;
use crate::simd::Rows;
use crate::{Error, Result};

/// Every index's x, term after term and person after person.
#[derive(Clone, Debug)]
pub(super) struct Indices {
    values: Vec<f64>,
    columns: usize,
    /// The index at which each term starts, and at which the last one ends.
    starts: Vec<u32>,
    /// The same for each person's terms.
    person_starts: Vec<u32>,
}

/// The function of its indices that each term is.
#[derive(Clone, Copy)]
pub(super) enum Link<'a> {
    /// −ln(1 + Σ exp(index)).
    Softmax,
    /// One of one or two indices.
    Curve(&'a dyn Curve),
}

/// A link given by its derivatives.
pub(super) trait Curve {
    /// Adds these terms to `log_values`, and replaces each row of `indices` by minus the derivative
    /// in it. `bends` gets two rows for each index: minus the second derivative in it, and minus
    /// the one in it and its partner, if it has one. Every row is as wide as `log_values`.
    fn apply(
        &self,
        terms: Range<usize>,
        indices: &mut [f64],
        bends: &mut [f64],
        log_values: &mut [f64],
    );
}

impl Indices {
    /// Room for this many indices.
    pub fn new(columns: usize, count: usize) -> Result<Self> {
        if count > u32::MAX as usize {
            return Err(Error::invalid("the data", "they make more than 2³² terms"));
        }
        Ok(Self {
            values: Vec::with_capacity(count * columns),
            columns,
            starts: vec![0],
            person_starts: vec![0],
        })
    }

    /// Appends values of x, one index after another.
    pub fn extend(&mut self, values: impl Iterator<Item = f64>) {
        self.values.extend(values);
    }

    pub fn end_term(&mut self) {
        self.starts.push((self.values.len() / self.columns) as u32);
    }

    pub fn end_person(&mut self) {
        self.person_starts.push(self.terms() as u32);
    }

    pub fn terms(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn is_zero(&self, column: usize) -> bool {
        self.values
            .iter()
            .skip(column)
            .step_by(self.columns)
            .all(|&x| x == 0.0)
    }

    pub fn evaluate(&self, person: usize, link: Link, beta: &Rows, outputs: Outputs) {
        let [first, end] = [person, person + 1].map(|at| self.person_starts[at] as usize);
        let values =
            self.starts[first] as usize * self.columns..self.starts[end] as usize * self.columns;
        let terms = tile::Terms {
            first,
            starts: &self.starts[first..=end],
            values: &self.values[values],
        };
        tile::evaluate(terms, link, beta, outputs);
    }
}

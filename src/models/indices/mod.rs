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
pub(super) trait Curve: Sync {
    /// The part of a person's terms that depends on no index.
    fn constant(&self, person: usize) -> f64;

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

/// A number added to each of a person's indices, and where the derivatives in them go.
pub(super) struct Slots<'a> {
    /// The person's x for the coefficients that are left.
    pub values: &'a [f64],
    pub offsets: &'a [f64],
    /// A row for each slot.
    pub gradients: &'a mut [f64],
    /// With the Hessian: for each coefficient, minus its second derivative with each slot; then a
    /// [`Curve`]'s two bends for each slot.
    pub crosses: &'a mut Rows,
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

    /// How many indices a person has.
    pub fn count_of(&self, person: usize) -> usize {
        self.range_of(person).len()
    }

    /// The number of indices in each of their terms.
    pub fn sizes_of(&self, person: usize) -> impl Iterator<Item = usize> {
        self.terms_of(person).sizes()
    }

    /// The x of each of their indices.
    pub fn rows_of(&self, person: usize) -> impl Iterator<Item = &[f64]> {
        self.terms_of(person).values.chunks_exact(self.columns)
    }

    pub fn evaluate(
        &self,
        person: usize,
        link: Link,
        beta: &Rows,
        slots: Option<Slots>,
        outputs: Outputs,
    ) {
        let mut terms = self.terms_of(person);
        terms.values = slots.as_ref().map_or(terms.values, |slots| slots.values);
        let constant = match link {
            Link::Softmax => 0.0,
            Link::Curve(curve) => curve.constant(person),
        };
        tile::evaluate(
            tile::Job {
                terms,
                link,
                constant,
                slots,
            },
            beta,
            outputs,
        );
    }

    fn range_of(&self, person: usize) -> Range<usize> {
        let start = |person: usize| self.starts[self.person_starts[person] as usize] as usize;
        start(person)..start(person + 1)
    }

    fn terms_of(&self, person: usize) -> tile::Terms<'_> {
        let ([first, end], rows) = (
            [person, person + 1].map(|at| self.person_starts[at] as usize),
            self.range_of(person),
        );
        tile::Terms {
            first,
            starts: &self.starts[first..=end],
            values: &self.values[rows.start * self.columns..rows.end * self.columns],
        }
    }
}

//! The Cholesky factor C of one situation's error differences, with its derivatives in L.
//!
//! The chosen alternative's error less each rival's is Az, where a row of A is a difference of two
//! rows of L. So CC′ = AA′, and differentiating that gives a triangular system for each derivative.

use super::covariance::{ErrorCovariance, free_elements, loading};
use crate::models::kernel::{pair_count, pairs};

/// Where element (`row`, `column`) lies in a lower triangle that is stored by rows.
#[inline(always)]
pub(super) fn packed(row: usize, column: usize) -> usize {
    pair_count(row) + column
}

/// C for one pattern of chosen and available alternatives. Every triangle is [`packed`].
#[derive(Debug, Default)]
pub(super) struct Factor {
    /// The places of the chosen alternative and then of its rivals.
    places: Vec<usize>,
    /// L's free elements.
    elements: Vec<f64>,
    is_independent: bool,
    values: Vec<f64>,
    /// A triangle for each free element; empty until asked for.
    first: Vec<f64>,
    /// A triangle for each pair of them; empty until asked for.
    second: Vec<f64>,
}

impl Factor {
    /// Factors the covariance of these differences, unless they are those of the last call.
    ///
    /// A singular covariance leaves NaN on the diagonal.
    pub fn update(&mut self, covariance: &ErrorCovariance, places: &[usize], elements: &[f64]) {
        let is_independent = matches!(covariance, ErrorCovariance::Independent);
        if (self.is_independent, &*self.places, &*self.elements)
            == (is_independent, places, elements)
        {
            return;
        }
        self.is_independent = is_independent;
        places.clone_into(&mut self.places);
        elements.clone_into(&mut self.elements);
        self.values.clear();
        self.first.clear();
        self.second.clear();
        for (i, j) in by_rows(self.size()) {
            let start = |row| &self.values[packed(row, 0)..];
            let explained: f64 = start(i).iter().zip(start(j)).map(|(a, b)| a * b).sum();
            let rest = self.covariance(i, j) - explained;
            self.values.push(match i == j {
                true if rest > 0.0 => rest.sqrt(),
                true => f64::NAN,
                false => rest / self.values[packed(j, j)],
            });
        }
    }

    /// Makes [`first`](Self::first) available, and if asked [`second`](Self::second).
    pub fn differentiate(&mut self, twice: bool) {
        let count = self.elements.len();
        if self.first.is_empty() {
            let mut first = Vec::with_capacity(count * self.values.len());
            for (row, column) in free_elements().take(count) {
                let half = |i, j| self.sign(i, row) * self.difference(j, column);
                self.push_derivative(&mut first, half);
            }
            self.first = first;
        }
        if twice && self.second.is_empty() {
            let free: Vec<_> = free_elements().take(count).collect();
            let mut second = Vec::with_capacity(pair_count(count) * self.values.len());
            for (p, q) in pairs(count) {
                let share_column = f64::from(free[p].1 == free[q].1);
                self.push_derivative(&mut second, |i, j| {
                    share_column * self.sign(i, free[p].0) * self.sign(j, free[q].0)
                        - row_product(self.first(p), i, self.first(q), j)
                });
            }
            self.second = second;
        }
    }

    /// The number of rivals.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.places.len() - 1
    }

    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.values[packed(row, column)]
    }

    /// C's derivative in a free element.
    #[inline(always)]
    pub fn first(&self, element: usize) -> &[f64] {
        &self.first[element * self.values.len()..][..self.values.len()]
    }

    /// C's second derivatives, in the order of [`pairs`].
    #[inline(always)]
    pub fn second(&self) -> impl Iterator<Item = &[f64]> {
        self.second.chunks_exact(self.values.len())
    }

    /// Element (`i`, `j`) of AA′.
    fn covariance(&self, i: usize, j: usize) -> f64 {
        if self.is_independent {
            return if i == j { 1.0 } else { 0.5 };
        }
        let last = self.places[0].max(self.places[1 + i]);
        (1..=last)
            .map(|column| self.difference(i, column) * self.difference(j, column))
            .sum()
    }

    /// An element of A.
    fn difference(&self, rival: usize, column: usize) -> f64 {
        let [chosen, rival] = [0, 1 + rival].map(|at| self.places[at]);
        loading(&self.elements, chosen, column) - loading(&self.elements, rival, column)
    }

    /// The sign with which a row of L enters a row of A.
    fn sign(&self, rival: usize, row: usize) -> f64 {
        f64::from(self.places[0] == row) - f64::from(self.places[1 + rival] == row)
    }

    /// Appends the lower triangle D that solves DC′ + CD′ = B + B′, where `half` gives B.
    fn push_derivative(&self, out: &mut Vec<f64>, half: impl Fn(usize, usize) -> f64) {
        let start = out.len();
        out.resize(start + self.values.len(), 0.0);
        let (d, c) = (&mut out[start..], &self.values);
        for (i, j) in by_rows(self.size()) {
            // The unknown is still zero, so it drops out of the two products.
            let rest = half(i, j) + half(j, i) - row_product(d, i, c, j) - row_product(c, i, d, j);
            d[packed(i, j)] = rest / self.at(j, j) * if i == j { 0.5 } else { 1.0 };
        }
    }
}

/// The (row, column) of each element of a [`packed`] triangle.
#[inline(always)]
pub(super) fn by_rows(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|row| (0..=row).map(move |column| (row, column)))
}

/// Element (`i`, `j`) of AB′, for lower triangles.
fn row_product(a: &[f64], i: usize, b: &[f64], j: usize) -> f64 {
    let (a, b) = (&a[packed(i, 0)..][..=i], &b[packed(j, 0)..][..=j]);
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

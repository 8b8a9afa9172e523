//! One block of points, from the sampler to the integrand's values.

use super::Integrator;
use super::domain::Domain;
use crate::mc::{Proposal, Sampler, Stream, to_normal};
use crate::simd::{self, LANES, Rows, SimdBase, load, vectorized, vectors_mut};
use crate::{Error, Result};

/// Points made at once.
pub(super) const BLOCK: usize = 128;

/// The terms of the average are `values` times exp(`logs`).
#[derive(Debug, Default)]
pub(super) struct Batch {
    pub stream: Stream,
    pub points: Rows,
    /// Columns from here on are padding.
    pub used: usize,
    /// One row for each output.
    pub values: Rows,
    pub logs: Vec<f64>,
    pub scratch: Rows,
    /// The points one after another.
    flat: Vec<f64>,
}

/// An integrand in the one form that the integrator runs.
#[derive(Clone, Copy)]
pub(super) struct Integrand<'a> {
    pub outputs: usize,
    /// Whether it writes the logs of its single output, and not its values.
    pub is_log: bool,
    pub evaluate: &'a (dyn Fn(&mut Batch) -> Result<()> + Sync),
}

impl Batch {
    /// The used points one after another, the dimension, and the rows to fill.
    pub fn by_point(&mut self) -> (std::slice::ChunksExactMut<'_, f64>, &mut Rows) {
        let dimension = self.points.count();
        self.flat.resize(self.points.width() * dimension, 0.0);
        vectorized!(simd => simd::transpose(simd, &self.points, &mut self.flat));
        (
            self.flat[..self.used * dimension].chunks_exact_mut(dimension),
            &mut self.values,
        )
    }

    fn store_flat(&mut self) {
        for (column, point) in self
            .flat
            .chunks_exact(self.points.count())
            .take(self.used)
            .enumerate()
        {
            point
                .iter()
                .enumerate()
                .for_each(|(row, &x)| self.points[row][column] = x);
        }
    }

    fn not_finite(&self, column: usize, what: &str, value: f64) -> Error {
        let point: Vec<_> = (0..self.points.count())
            .map(|row| self.points[row][column])
            .collect();
        Error::not_finite(place(&point), format!("{what} is {value}"))
    }
}

pub(super) fn place(point: &[f64]) -> String {
    format!("at the point {point:?}")
}

impl Integrator {
    /// Makes uniforms, or with a proposal standard normals and their weights.
    pub(super) fn draw(
        &self,
        batch: &mut Batch,
        sampler: &Sampler,
        proposal: Option<&mut Proposal>,
        first: usize,
        used: usize,
    ) {
        batch.used = used;
        batch
            .points
            .reshape(self.dimension, used.next_multiple_of(LANES));
        batch.logs.clear();
        batch.logs.resize(batch.points.width(), 0.0);
        if let Domain::Sampled(sample) = &self.domain {
            batch.flat.resize(used * self.dimension, 0.0);
            let generator = batch.stream.generator_for_block(first);
            batch
                .flat
                .chunks_exact_mut(self.dimension)
                .for_each(|point| sample(generator, point));
            return batch.store_flat();
        }
        sampler.fill(&mut batch.stream, first, &mut batch.points);
        if let Some(proposal) = proposal {
            proposal.place(&mut batch.points, &mut batch.logs);
        }
    }

    /// Takes the points that were drawn to the domain, and evaluates the integrand there.
    pub(super) fn evaluate(
        &self,
        batch: &mut Batch,
        are_normal: bool,
        integrand: Integrand,
    ) -> Result<()> {
        match (are_normal, self.domain.is_normal()) {
            (false, true) => to_normal(batch.points.all_mut()),
            (true, false) => vectorized!(simd => {
                for lanes in vectors_mut(batch.points.all_mut()) {
                    // The cube's faces stay out of reach, as they are for plain draws.
                    *lanes = *simd::normal_cdf(load(simd, lanes)).0.max(1e-100).min(1.0 - f64::EPSILON / 2.0);
                }
            }),
            _ => {}
        }
        self.domain.map(&mut batch.points, &mut batch.logs);
        if let Some(importance) = &self.importance {
            let weights: Vec<f64> = batch.by_point().0.map(&**importance).collect();
            batch.store_flat();
            if let Some(column) = first_not_below_infinity(&weights) {
                return Err(batch.not_finite(column, "the log importance weight", weights[column]));
            }
            batch
                .logs
                .iter_mut()
                .zip(weights)
                .for_each(|(log, weight)| *log += weight);
        }
        batch
            .values
            .reshape(integrand.outputs, batch.points.width());
        (integrand.evaluate)(batch)?;
        for output in 0..integrand.outputs {
            let values = &batch.values[output][..batch.used];
            let fault = if integrand.is_log {
                first_not_below_infinity(values)
            } else {
                first_not_finite(values)
            };
            if let Some(column) = fault {
                return Err(batch.not_finite(
                    column,
                    if integrand.is_log {
                        "the integrand's log"
                    } else {
                        "the integrand"
                    },
                    values[column],
                ));
            }
        }
        if integrand.is_log {
            batch
                .logs
                .iter_mut()
                .zip(&mut batch.values[0])
                .for_each(|(log, value)| *log += std::mem::replace(value, 1.0));
        }
        Ok(())
    }
}

fn first_not_finite(values: &[f64]) -> Option<usize> {
    first_failing(values, f64::is_finite)
}

fn first_not_below_infinity(values: &[f64]) -> Option<usize> {
    first_failing(values, |value| value < f64::INFINITY)
}

/// The sweep without an early exit vectorises, and nearly always finds nothing.
fn first_failing(values: &[f64], test: impl Fn(f64) -> bool) -> Option<usize> {
    let all_pass = values.iter().fold(true, |all, &value| all & test(value));
    if all_pass {
        None
    } else {
        values.iter().position(|&value| !test(value))
    }
}

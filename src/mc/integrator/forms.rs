//! The forms in which users write an integrand.

use super::Integrator;
use super::batch::{Batch, Integrand, place};
use crate::mc::{Estimate, Estimates};
use crate::simd::Rows;
use crate::{Error, Result};

/// A block of up to 128 points, coordinate by coordinate.
#[derive(Clone, Copy, Debug)]
pub struct Points<'a> {
    rows: &'a Rows,
    used: usize,
}

impl<'a> Points<'a> {
    /// Each coordinate in turn, with its value at every point.
    pub fn coordinates(self) -> impl ExactSizeIterator<Item = &'a [f64]> {
        (0..self.rows.count()).map(move |row| &self.rows[row][..self.used])
    }
}

impl Integrator {
    /// Estimates the integral of `integrand`, which is given one point at a time.
    ///
    /// # Errors
    ///
    /// [`Error::NotFinite`] gives a point at which the integrand is NaN or infinite.
    /// [`Error::Inexact`] carries an estimate that missed its tolerance, or whose error cannot be
    /// trusted. [`Error::Invalid`] names a setting that cannot be used.
    pub fn integrate(&self, integrand: impl Fn(&[f64]) -> f64 + Sync) -> Result<Estimate> {
        self.scalar(false, &|batch| {
            by_point(batch, |point| Ok(integrand(point)))
        })
    }

    /// The same, given the integrand's logarithm, which may be −∞. Read the result with
    /// [`Estimate::log`] if it may be beyond the range of an `f64`.
    ///
    /// # Errors
    ///
    /// As for [`integrate`](Self::integrate).
    pub fn integrate_log(&self, log_integrand: impl Fn(&[f64]) -> f64 + Sync) -> Result<Estimate> {
        self.scalar(true, &|batch| {
            by_point(batch, |point| Ok(log_integrand(point)))
        })
    }

    /// The same, for an integrand that can fail.
    ///
    /// # Errors
    ///
    /// Also [`Error::Integrand`], with the point and the integrand's own error as its source.
    pub fn try_integrate<E: Into<Box<dyn std::error::Error + Send + Sync>>>(
        &self,
        integrand: impl Fn(&[f64]) -> std::result::Result<f64, E> + Sync,
    ) -> Result<Estimate> {
        let explained = |point: &[f64]| {
            integrand(point).map_err(|source| Error::Integrand {
                place: place(point),
                source: source.into(),
            })
        };
        self.scalar(false, &|batch| by_point(batch, explained))
    }

    /// The same, for an integrand that takes a block of points and a zeroed value for each, which
    /// lets the compiler vectorise it.
    ///
    /// # Errors
    ///
    /// As for [`integrate`](Self::integrate).
    pub fn integrate_blocks(
        &self,
        integrand: impl Fn(Points, &mut [f64]) + Sync,
    ) -> Result<Estimate> {
        self.scalar(false, &|batch| {
            batch.values[0].fill(0.0);
            integrand(
                Points {
                    rows: &batch.points,
                    used: batch.used,
                },
                &mut batch.values[0][..batch.used],
            );
            Ok(())
        })
    }

    /// Estimates several integrals on the same points, with their covariance. `integrand` gets a
    /// point and this many zeroed outputs. Every one must meet the tolerance.
    ///
    /// # Errors
    ///
    /// As for [`integrate`](Self::integrate), or unless there are 1 to 1,000 outputs.
    pub fn integrate_vector(
        &self,
        outputs: usize,
        integrand: impl Fn(&[f64], &mut [f64]) + Sync,
    ) -> Result<Estimates> {
        if !(1..=1000).contains(&outputs) {
            return Err(Error::invalid(
                "the number of outputs",
                format!("{outputs} is not from 1 to 1,000"),
            ));
        }
        let evaluate = |batch: &mut Batch| {
            let ((points, values), mut results) = (batch.by_point(), vec![0.0; outputs]);
            for (column, point) in points.enumerate() {
                integrand(point, &mut results);
                results
                    .iter_mut()
                    .enumerate()
                    .for_each(|(row, result)| values[row][column] = std::mem::take(result));
            }
            Ok(())
        };
        self.run(Integrand {
            outputs,
            is_log: false,
            evaluate: &evaluate,
        })
    }

    /// `integrand` gets the points, which it may overwrite, a row to fill with logs, and scratch.
    pub(crate) fn integrate_log_rows(&self, integrand: &LogRows) -> Result<Estimate> {
        self.scalar(true, &|batch| {
            integrand(&mut batch.points, &mut batch.values[0], &mut batch.scratch);
            Ok(())
        })
    }

    fn scalar(
        &self,
        is_log: bool,
        evaluate: &(dyn Fn(&mut Batch) -> Result<()> + Sync),
    ) -> Result<Estimate> {
        Ok(self
            .run(Integrand {
                outputs: 1,
                is_log,
                evaluate,
            })?
            .each()[0])
    }
}

type LogRows<'a> = dyn Fn(&mut Rows, &mut [f64], &mut Rows) + Sync + 'a;

#[inline(always)]
fn by_point(batch: &mut Batch, integrand: impl Fn(&[f64]) -> Result<f64>) -> Result<()> {
    let (points, values) = batch.by_point();
    for (point, value) in points.zip(&mut values[0]) {
        *value = integrand(point)?;
    }
    Ok(())
}

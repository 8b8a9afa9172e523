//! Adding up the integrand over sets of points, in parallel and in a fixed order.

use std::ops::Range;

use super::Integrator;
use super::batch::{BLOCK, Batch, Integrand};
use super::tails::{DECISIVE, Extremes};
use crate::Result;
use crate::mc::moments::JointMoments;
use crate::mc::{Draws, Pool, Proposal, Sampler};
use crate::simd::{
    self, LANES, Rows, Select, SimdBase, load, splat, vectorized, vectors, vectors_mut,
};

/// Points in one task. It fixes the order of sums, so it must not depend on the threads.
const CHUNK: usize = 2048;

/// With fewer coordinates than this in a round, waking other threads costs more than it saves.
const PARALLEL_FROM: usize = 1 << 15;

/// A second look costs at most this many times the draws that were asked for.
const MOST_REPEATS: usize = 256;

/// What some points of one set add up to.
#[derive(Clone, Debug)]
pub(super) struct Tally {
    pub moments: JointMoments,
    pub extremes: Vec<Extremes>,
}

impl Tally {
    pub fn merged(self, other: Self) -> Self {
        let extremes = self
            .extremes
            .into_iter()
            .zip(other.extremes)
            .map(|(a, b)| a.merged(b));
        Self {
            moments: self.moments.merged(&other.moments),
            extremes: extremes.collect(),
        }
    }
}

/// One thread's memory: a block, and the terms of a whole chunk.
#[derive(Debug, Default)]
struct Workspace {
    batch: Batch,
    terms: Rows,
    logs: Vec<f64>,
    proposal: Option<Proposal>,
}

/// An integrand with the draws that it is averaged over.
pub(super) struct Job<'a> {
    integrator: &'a Integrator,
    integrand: Integrand<'a>,
    draws: Draws,
    proposal: Option<Proposal>,
    workspaces: Pool<Workspace>,
}

impl<'a> Job<'a> {
    pub fn new(integrator: &'a Integrator, integrand: Integrand<'a>, draws: Draws) -> Result<Self> {
        let proposal = draws
            .is_adapted()
            .then(|| integrator.learn(integrand))
            .transpose()?;
        Ok(Self {
            integrator,
            integrand,
            draws,
            proposal,
            workspaces: Pool::default(),
        })
    }

    /// The replicates together: whole sets, or the points of sets whose points are independent.
    pub fn total(&self, tallies: &[Tally], points: usize) -> Tally {
        let replicate = |tally: &Tally| match self.draws.replicate_size() {
            Some(_) => tally.clone(),
            None => Tally {
                moments: tally.moments.averaged(),
                extremes: tally.extremes.clone(),
            },
        };
        let mut total = tallies[1..]
            .iter()
            .fold(replicate(&tallies[0]), |all, tally| {
                all.merged(replicate(tally))
            });
        for (output, extremes) in total.extremes.iter().enumerate() {
            // On a bounded domain the extremes are balanced too, and the bound does not hold.
            if self.draws.replicate_size().is_none()
                && self.integrator.domain.is_normal()
                && self.proposal.is_none()
            {
                total
                    .moments
                    .raise_error(output, extremes.log_least_error(tallies.len(), points));
            }
            // Sets can agree by chance, as on a step. Three points' worth may then be hidden.
            if total.moments.each[output].squares == 0.0 {
                total
                    .moments
                    .raise_error(output, extremes.largest() + libm::log(3.0 / points as f64));
            }
        }
        total
    }

    /// Repeats a fixed design many times, to see its tail and its true spread. The means stay as
    /// they are, since replacing those that met an outlier would bias them. Returns the points seen.
    pub fn look_again(&self, total: &mut Tally, sets: usize, count: usize) -> Result<usize> {
        let points = sets * count;
        let repeats = DECISIVE
            .div_ceil(points)
            .min(MOST_REPEATS)
            .min((self.integrator.max_evaluations / points).saturating_sub(1));
        if repeats < 2 {
            return Ok(points);
        }
        let more = self.total(
            &self.round(sets..sets * (1 + repeats), 0..count)?,
            points * repeats,
        );
        for (output, extremes) in more.extremes.into_iter().enumerate() {
            total.moments.raise_error(
                output,
                more.moments.each[output].log_error() + 0.5 * libm::log(repeats as f64),
            );
            total.extremes[output] = extremes.merged(std::mem::take(&mut total.extremes[output]));
        }
        Ok(points * (1 + repeats))
    }

    /// Each set's tally of these points.
    pub fn round(&self, sets: Range<usize>, points: Range<usize>) -> Result<Vec<Tally>> {
        let sampler = Sampler::new(
            self.draws.with_count(points.end),
            self.integrator.seed,
            self.integrator.dimension,
        )?;
        let in_parallel = points
            .len()
            .saturating_mul(sets.len() * self.integrator.dimension)
            >= PARALLEL_FROM;
        let whole_set = |set: usize| {
            let chunk = |chunk: usize| {
                let first = points.start + chunk * CHUNK;
                // Replicate 0 of a Halton design is not random, so it has no place in an error.
                self.tally(
                    &sampler,
                    set as u64 + 1,
                    first..points.end.min(first + CHUNK),
                )
            };
            Ok(vec![reduce(
                0..points.len().div_ceil(CHUNK),
                in_parallel,
                &chunk,
                Tally::merged,
            )?])
        };
        reduce(sets, in_parallel, &whole_set, |mut early, late| {
            early.extend(late);
            early
        })
    }

    fn tally(&self, sampler: &Sampler, replicate: u64, points: Range<usize>) -> Result<Tally> {
        self.workspaces
            .lend(|workspace| self.tally_in(workspace, sampler, replicate, points))
    }

    fn tally_in(
        &self,
        workspace: &mut Workspace,
        sampler: &Sampler,
        replicate: u64,
        points: Range<usize>,
    ) -> Result<Tally> {
        if workspace.proposal.is_none() {
            workspace.proposal.clone_from(&self.proposal);
        }
        let Workspace {
            batch,
            terms,
            logs,
            proposal,
        } = workspace;
        let Self {
            integrator,
            integrand,
            ..
        } = *self;
        let is_weighted = integrand.is_log
            || proposal.is_some()
            || integrator.importance.is_some()
            || integrator.domain.is_weighted();
        sampler.open(&mut batch.stream, 0, replicate);
        terms.reshape(integrand.outputs, points.len().next_multiple_of(LANES));
        logs.clear();
        for start in (0..points.len()).step_by(BLOCK) {
            let used = BLOCK.min(points.len() - start);
            integrator.draw(
                batch,
                sampler,
                proposal.as_mut(),
                points.start + start,
                used,
            );
            integrator.evaluate(batch, proposal.is_some(), integrand)?;
            (0..integrand.outputs).for_each(|row| {
                terms[row][start..][..used].copy_from_slice(&batch.values[row][..used])
            });
            logs.extend(if is_weighted {
                &batch.logs[..used]
            } else {
                &[]
            });
        }
        logs.resize(
            if is_weighted { terms.width() } else { 0 },
            f64::NEG_INFINITY,
        );
        Ok(self.summarise(terms, logs, points.len()))
    }

    fn summarise(&self, terms: &mut Rows, logs: &[f64], count: usize) -> Tally {
        let (mut shifts, mut extremes) = (Vec::new(), Vec::new());
        for output in 0..terms.count() {
            let row = &mut terms[output];
            let shift = self.integrator.domain.log_volume()
                + if logs.is_empty() {
                    0.0
                } else {
                    apply_weights(row, logs)
                };
            extremes.push(vectorized!(simd => Extremes::of(simd, &row[..count], shift)));
            shifts.push(shift);
            if self.draws.replicate_size() == Some(2) {
                (0..count / 2)
                    .for_each(|pair| row[pair] = row[2 * pair].midpoint(row[2 * pair + 1]));
            }
        }
        let replicates = count / self.draws.replicate_size().unwrap_or(1);
        let rows: Vec<_> = (0..terms.count())
            .map(|output| &terms[output][..replicates])
            .collect();
        Tally {
            moments: JointMoments::of(&rows, &shifts, self.draws.replicate_size().is_some()),
            extremes,
        }
    }
}

/// Multiplies the terms by their weights over the largest that matters, and returns its log.
fn apply_weights(terms: &mut [f64], logs: &[f64]) -> f64 {
    vectorized!(simd => {
        let mut largest = splat(simd, f64::MIN);
        for (term, log) in vectors(terms).iter().zip(vectors(logs)) {
            largest = load(simd, term).simd_eq(0.0).select(largest, largest.max(load(simd, log)));
        }
        let shift = largest.reduce_max();
        for (term, log) in vectors_mut(terms).iter_mut().zip(vectors(logs)) {
            *term = *(load(simd, term) * simd::exp((load(simd, log) - shift).min(0.0)));
        }
        shift
    })
}

/// Merges one or more tasks by halving, so that the order of sums depends on their number alone.
fn reduce<T: Send>(
    tasks: Range<usize>,
    in_parallel: bool,
    run: &(dyn Fn(usize) -> Result<T> + Sync),
    merge: fn(T, T) -> T,
) -> Result<T> {
    if tasks.len() == 1 {
        return run(tasks.start);
    }
    let middle = tasks.start.midpoint(tasks.end);
    let early = || reduce(tasks.start..middle, in_parallel, run, merge);
    let late = || reduce(middle..tasks.end, in_parallel, run, merge);
    if in_parallel {
        let (early, late) = rayon::join(early, late);
        Ok(merge(early?, late?))
    } else {
        Ok(merge(early()?, late()?))
    }
}

//! The simulated log likelihood of a whole sample.

use std::fmt;
use std::ops::Range;

use nalgebra::DVector;
use rayon::prelude::*;

use super::average::{Average, Fault, Sums};
use super::block;
use super::reduction::{Projection, Reduced};
use crate::data::{Sample, Weighting};
use crate::mc::{self, Draws, Pool, Sampler, Stream};
use crate::sml::adapted::{Adaptation, Adapter, Factor, Frame};
use crate::sml::{Block, Evaluation, Latent, Model, ParameterSpec, spec};
use crate::{Error, Result};

/// The criterion Q(θ) = (1/n) Σ ln p̂ᵢ(θ) of a model under fixed draws.
///
/// With weights it is their weighted mean. The draws are the same at every θ, so Q is smooth,
/// and its derivatives are exact.
pub struct Criterion<'a> {
    pub(crate) model: &'a dyn Model,
    reduced: Option<Box<dyn Reduced + 'a>>,
    pub(crate) parameters: Vec<ParameterSpec>,
    pub(crate) latent: Latent,
    pub(crate) sample: Sample,
    pub(crate) total_weight: f64,
    /// How many observations the data stand for: frequencies count, sampling weights do not.
    pub(crate) size: f64,
    pub(crate) draws: Draws,
    pub(crate) seed: u64,
    pub(in crate::sml) adaptation: Option<Adaptation>,
    /// Raising this gives the criterion fresh draws.
    pub(crate) first_copy: u64,
    sampler: Sampler,
    workers: Pool<Worker>,
}

/// The memory that one thread needs to average observations.
#[derive(Debug, Default)]
pub(crate) struct Worker {
    pub cursor: Cursor,
    sums: Sums,
    /// The average before it is taken back from a reduced model to θ.
    local: Average,
    pub average: Average,
}

/// The memory that goes through one observation's draws.
#[derive(Debug, Default)]
pub(crate) struct Cursor {
    pub block: Block,
    pub stream: Stream,
    frame: Frame,
    pub projection: Projection,
}

/// The criterion's own draws are copy 0 of many independent ones.
pub(crate) const OWN_DRAWS: Range<u64> = 0..1;

/// What to compute for an observation.
#[derive(Clone, Debug)]
pub(crate) struct Request<'a> {
    pub theta: &'a [f64],
    pub with_hessian: bool,
    /// The copies of the draws to pool.
    pub copies: Range<u64>,
    /// L at θ, for adapted draws.
    factor: Option<Factor>,
}

impl<'a> Criterion<'a> {
    /// The criterion that an [`Estimator`](crate::sml::Estimator) with these draws and seed maximises.
    ///
    /// # Errors
    ///
    /// When the model has no observations, or its declarations or the draws are invalid.
    pub fn new(model: &'a dyn Model, draws: Draws, seed: u64) -> Result<Self> {
        model.check()?;
        Self::unchecked(model, draws, seed)
    }

    /// The same for data that need not identify the parameters.
    pub(crate) fn for_prediction(model: &'a dyn Model, draws: Draws, seed: u64) -> Result<Self> {
        match model.check() {
            Ok(()) | Err(Error::Data { .. }) => Self::unchecked(model, draws, seed),
            Err(error) => Err(error),
        }
    }

    fn unchecked(model: &'a dyn Model, draws: Draws, seed: u64) -> Result<Self> {
        let (parameters, latent, sample) = (model.parameters(), model.latent(), model.sample());
        spec::check(&parameters, latent.normal)?;
        let observations = model.observations();
        if observations == 0 {
            return Err(Error::invalid("the model", "it has no observations"));
        }
        sample.check_length(observations)?;
        let weights = (0..observations).map(|observation| sample.weight(observation));
        let total_weight = weights.clone().sum();
        let size = match sample.weighting() {
            Weighting::Frequency => total_weight,
            _ => weights.filter(|&weight| weight > 0.0).count() as f64,
        };
        let sampler = Sampler::new(draws, seed, latent.dimension())?;
        let reduced = model.reduced();
        let inner = reduced.as_ref().map(|reduced| reduced.parameters());
        let adaptation = draws.is_adapted() && latent.dimension() > 0;
        let adaptation = adaptation
            .then(|| {
                Adaptation::new(
                    inner.as_ref().unwrap_or(&parameters),
                    latent,
                    vec![draws.count(); observations],
                    seed,
                )
            })
            .transpose()?;

        Ok(Self {
            model,
            reduced,
            parameters,
            latent,
            sample,
            total_weight,
            size,
            draws,
            seed,
            adaptation,
            first_copy: 0,
            sampler,
            workers: Pool::default(),
        })
    }

    /// Q and its gradient, in about half the time of [`evaluate`](Self::evaluate).
    ///
    /// # Errors
    ///
    /// As for [`evaluate`](Self::evaluate).
    pub fn value_and_gradient(&self, theta: &[f64]) -> Result<(f64, DVector<f64>)> {
        let evaluation = self.pass(theta, false, OWN_DRAWS)?;
        Ok((evaluation.value, evaluation.gradient))
    }

    /// Q, its gradient and its Hessian.
    ///
    /// # Errors
    ///
    /// When θ has the wrong length, or an observation's likelihood is zero or not a number.
    pub fn evaluate(&self, theta: &[f64]) -> Result<Evaluation> {
        self.pass(theta, true, OWN_DRAWS)
    }

    /// One observation's simulated log likelihood ln p̂ᵢ and its score, unweighted.
    ///
    /// # Errors
    ///
    /// As for [`evaluate`](Self::evaluate), or when there is no such observation.
    pub fn observation(&self, observation: usize, theta: &[f64]) -> Result<(f64, DVector<f64>)> {
        self.check_point(theta)?;
        if observation >= self.model.observations() {
            let cause = format!(
                "the model has {}, counted from 0",
                self.model.observations()
            );
            return Err(Error::invalid(format!("observation {observation}"), cause));
        }
        self.workers.lend(|worker| {
            self.average(worker, observation, &self.request(theta, false, OWN_DRAWS))?;
            Ok((worker.average.log_likelihood, worker.average.score.clone()))
        })
    }

    /// The sum of the weights, which turns Q into the log likelihood: n, without weights.
    pub fn total_weight(&self) -> f64 {
        self.total_weight
    }

    /// The model that draws are averaged in.
    pub(crate) fn inner(&self) -> &dyn Model {
        self.reduced
            .as_deref()
            .map_or(self.model, |reduced| reduced)
    }

    /// Its parameters that all observations share.
    pub(crate) fn direct(&self, theta: &[f64]) -> Vec<f64> {
        match &self.reduced {
            Some(reduced) => reduced.direct().iter().map(|&p| theta[p]).collect(),
            None => theta.to_vec(),
        }
    }

    /// Sets the cursor's point to the observation's own at θ.
    pub(crate) fn aim(&self, cursor: &mut Cursor, observation: usize, theta: &[f64]) {
        cursor
            .projection
            .aim(self.reduced.as_deref(), observation, theta);
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.latent.dimension() == 0
    }

    pub(crate) fn draws_of(&self, observation: usize) -> usize {
        match &self.adaptation {
            Some(adaptation) => adaptation.counts[observation],
            None if self.is_exact() => 1,
            None => self.draws.count(),
        }
    }

    pub(crate) fn mean_draws(&self) -> f64 {
        let observations = self.model.observations();
        (0..observations)
            .map(|observation| self.draws_of(observation) as f64)
            .sum::<f64>()
            / observations as f64
    }

    /// Each observation's number of adapted draws.
    pub(crate) fn counts_mut(&mut self) -> &mut [usize] {
        self.adaptation
            .as_mut()
            .map_or(&mut [], |adaptation| &mut adaptation.counts)
    }

    pub(crate) fn request<'t>(
        &self,
        theta: &'t [f64],
        with_hessian: bool,
        copies: Range<u64>,
    ) -> Request<'t> {
        let factor = self
            .adaptation
            .as_ref()
            .map(|adaptation| adaptation.factor(&self.direct(theta)));
        Request {
            theta,
            with_hessian,
            copies,
            factor,
        }
    }

    pub(crate) fn check_point(&self, theta: &[f64]) -> Result<()> {
        if theta.len() != self.parameters.len() {
            let cause = format!(
                "it has {} values for {} parameters",
                theta.len(),
                self.parameters.len()
            );
            return Err(Error::invalid("θ", cause));
        }
        match theta
            .iter()
            .zip(&self.parameters)
            .find(|(value, _)| !value.is_finite())
        {
            Some((value, parameter)) => Err(Error::not_finite(
                format!("parameter `{}`", parameter.name),
                format!("it is {value}"),
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn pass(
        &self,
        theta: &[f64],
        with_hessian: bool,
        copies: Range<u64>,
    ) -> Result<Evaluation> {
        let request = self.request(theta, with_hessian, copies);
        self.check_point(theta)?;
        let parts = self.map_chunks(|worker, chunk| {
            let mut part = Evaluation::zero(theta.len(), with_hessian);
            for (observation, weight) in self.weighted(chunk) {
                self.average(worker, observation, &request)?;
                part.add_observation(weight, &worker.average);
            }
            Ok(part)
        })?;
        Ok(Evaluation::mean_of(&parts, self.total_weight))
    }

    /// The observations of a chunk that have weight, with their weights.
    pub(crate) fn weighted(&self, chunk: Range<usize>) -> impl Iterator<Item = (usize, f64)> {
        let weighted = chunk.map(|observation| (observation, self.sample.weight(observation)));
        weighted.filter(|&(_, weight)| weight > 0.0)
    }

    /// Runs `job` on consecutive chunks of observations in parallel, and returns their results in
    /// order. The chunks depend on the data alone, so sums do not depend on the threads.
    pub(crate) fn map_chunks<T: Send>(
        &self,
        job: impl Fn(&mut Worker, Range<usize>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let observations = self.model.observations();
        // Each chunk returns a Hessian, so wide models get fewer.
        let most = (4_000_000 / self.parameters.len().pow(2)).clamp(16, 256);
        let length = observations
            .div_ceil(most)
            .max(observations.div_ceil(32).min(4));
        let results: Vec<_> = (0..observations.div_ceil(length))
            .into_par_iter()
            .with_max_len(1)
            .map(|chunk| {
                let range = chunk * length..observations.min((chunk + 1) * length);
                self.workers.lend(|worker| job(worker, range))
            })
            .collect();
        results.into_iter().collect()
    }

    /// Leaves the observation's average in `worker.average`.
    pub(crate) fn average(
        &self,
        worker: &mut Worker,
        observation: usize,
        request: &Request,
    ) -> Result<()> {
        self.try_average(worker, observation, request)
            .map_err(|fault| self.explain(observation, fault))
    }

    fn try_average(
        &self,
        worker: &mut Worker,
        observation: usize,
        request: &Request,
    ) -> std::result::Result<(), Fault> {
        let Worker {
            cursor,
            sums,
            local,
            average,
        } = worker;
        let with_hessian = request.with_hessian;
        self.aim(cursor, observation, request.theta);
        let draws = self.draws_of(observation) * request.copies.clone().count();
        sums.reset(cursor.projection.point.len(), draws, with_hessian);
        self.for_each_block(cursor, observation, request, |point, block, adapter| {
            if sums.add(block)? && with_hessian {
                let at = adapter.as_ref().map_or(point, |adapter| adapter.theta());
                self.inner().add_hessian(
                    observation,
                    at,
                    block,
                    &sums.weights[0],
                    &mut sums.second,
                );
                if let Some(adapter) = adapter {
                    adapter.add_hessian(&sums.weights[0], &mut sums.outer);
                }
            }
            Ok(())
        })?;
        if with_hessian && self.adaptation.is_some() {
            cursor.frame.rescale(&mut sums.second);
        }
        if self.reduced.is_none() {
            return sums.finish(average);
        }
        let projection = &mut cursor.projection;
        sums.finish(local).map_err(|fault| match fault {
            Fault::Score(at) => Fault::Score(projection.main_parameter(at)),
            Fault::Hessian(at) => Fault::Hessian(projection.main_parameter(at)),
            other => other,
        })?;
        projection.pull_back(local, with_hessian, request.theta.len(), average);
        average.check(with_hessian)
    }

    /// Evaluates the model on each block of an observation's draws, at the point that the cursor
    /// is aimed at, and hands both to `visit`.
    pub(super) fn for_each_block(
        &self,
        Cursor {
            block,
            stream,
            frame,
            projection,
        }: &mut Cursor,
        observation: usize,
        request: &Request,
        mut visit: impl FnMut(
            &[f64],
            &mut Block,
            Option<&mut Adapter>,
        ) -> std::result::Result<(), Fault>,
    ) -> std::result::Result<(), Fault> {
        let (theta, count) = (&projection.point[..], self.draws_of(observation));
        let adaptation = self.adaptation.as_ref().zip(request.factor.as_ref());
        let mut adapter = adaptation.map(|(adaptation, factor)| {
            adaptation.open(frame, self.inner(), observation, theta, factor)
        });
        block.wants_hessian = request.with_hessian;
        for copy in request.copies.clone() {
            if !self.is_exact() {
                self.sampler
                    .open(stream, observation as u64, self.first_copy + copy);
            }
            for first in (0..count).step_by(block::CAPACITY) {
                block.reshape(
                    self.latent.dimension(),
                    theta.len(),
                    block::CAPACITY.min(count - first),
                );
                if !self.is_exact() {
                    self.sampler.fill(stream, first, &mut block.draws);
                }
                if let Some(adapter) = &mut adapter {
                    adapter.place(block);
                    self.inner().evaluate(observation, adapter.theta(), block);
                    adapter.correct(block);
                } else {
                    let normals = self.latent.normal * block.width();
                    mc::to_normal(&mut block.draws.all_mut()[..normals]);
                    self.inner().evaluate(observation, theta, block);
                }
                visit(theta, block, adapter.as_mut())?;
            }
        }
        Ok(())
    }

    pub(crate) fn explain(&self, observation: usize, fault: Fault) -> Error {
        let name = |parameter: usize| &self.parameters[parameter].name;
        let cause = match fault {
            Fault::LogValue(value) => format!("its log likelihood is {value}"),
            Fault::AlwaysZero if self.is_exact() => "its likelihood is zero".into(),
            Fault::AlwaysZero => "its likelihood is zero on every draw".into(),
            Fault::Expectation => "its prediction is not finite".into(),
            Fault::Score(at) => format!("its derivative in `{}` is not finite", name(at)),
            Fault::Hessian(at) => format!("its second derivative in `{}` is not finite", name(at)),
        };
        Error::not_finite(self.model.label(observation), cause)
    }
}

impl fmt::Debug for Criterion<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Criterion")
            .field("draws", &self.draws)
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}

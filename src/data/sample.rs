//! The weights and clusters of a model's observations.

use std::sync::Arc;

use crate::{Error, Result};

/// What the weights of a [`Sample`] stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Weighting {
    /// Every observation counts once.
    #[default]
    None,
    /// Inverse probabilities of being sampled, on any scale.
    Sampling,
    /// The number of times each observation occurred.
    Frequency,
}

/// How a model's observations are weighted and clustered. By default they are neither.
///
/// ```
/// use simlik::data::Sample;
///
/// let sample = Sample::new()
///     .with_sampling_weights([1.0, 2.5, 0.8])?
///     .with_clusters(["north", "south", "north"]);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Sample {
    weighting: Weighting,
    weights: Option<Arc<[f64]>>,
    clusters: Option<Arc<[u32]>>,
}

impl Sample {
    /// Unweighted, unclustered observations, however many.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives each observation a sampling weight. The weights are not normalised.
    ///
    /// # Errors
    /// If a weight is negative or not finite, none is positive, or the sample has frequencies.
    pub fn with_sampling_weights(self, weights: impl IntoIterator<Item = f64>) -> Result<Self> {
        self.with_weights(
            Weighting::Sampling,
            weights.into_iter().collect(),
            "sampling weights",
        )
    }

    /// Counts each observation as if it had occurred this many times.
    ///
    /// # Errors
    /// If a count is negative or not finite, none is positive, or the sample has sampling weights.
    pub fn with_frequencies(self, counts: impl IntoIterator<Item = f64>) -> Result<Self> {
        self.with_weights(
            Weighting::Frequency,
            counts.into_iter().collect(),
            "frequencies",
        )
    }

    /// Puts observations with equal labels in one cluster, within which they may be dependent.
    #[must_use]
    pub fn with_clusters(mut self, labels: impl IntoIterator<Item = impl Ord>) -> Self {
        let labels: Vec<_> = labels.into_iter().collect();
        let mut distinct: Vec<_> = labels.iter().collect();
        distinct.sort_unstable();
        distinct.dedup();
        let rank = |label| distinct.partition_point(|&other| other < label) as u32;
        self.clusters = Some(labels.iter().map(rank).collect());
        self
    }

    /// The weight as given, or 1.
    pub(crate) fn weight(&self, observation: usize) -> f64 {
        self.weights
            .as_ref()
            .map_or(1.0, |weights| weights[observation])
    }

    pub(crate) fn weighting(&self) -> Weighting {
        self.weighting
    }

    /// Each observation's cluster, numbered from 0 without gaps.
    pub(crate) fn clusters(&self) -> Option<&[u32]> {
        self.clusters.as_deref()
    }

    /// Checks that there is one weight and one cluster for each observation.
    pub(crate) fn check_length(&self, observations: usize) -> Result<()> {
        let check = |what: &str, length: Option<usize>| match length {
            Some(length) if length != observations => {
                let cause = format!("has {length} {what} for {observations} observations");
                Err(Error::invalid("sample", cause))
            }
            _ => Ok(()),
        };
        check("weights", self.weights.as_deref().map(<[f64]>::len))?;
        check("cluster labels", self.clusters().map(<[u32]>::len))
    }

    /// Sets weights of either kind, which errors call `what`.
    pub(super) fn with_weights(
        self,
        weighting: Weighting,
        weights: Arc<[f64]>,
        what: &str,
    ) -> Result<Self> {
        let cause = if ![Weighting::None, weighting].contains(&self.weighting) {
            "a sample has sampling weights or frequencies, not both".into()
        } else if let Some(at) = weights.iter().position(|&weight| !is_weight(weight)) {
            format!("expected {WEIGHT}, found {} at index {at}", weights[at])
        } else if weights.iter().all(|&weight| weight == 0.0) {
            "no weight is above zero".into()
        } else {
            return Ok(Self {
                weighting,
                weights: Some(weights),
                ..self
            });
        };
        Err(Error::invalid(what, cause))
    }
}

/// What [`is_weight`] accepts, for error messages.
pub(super) const WEIGHT: &str = "a finite weight of zero or more";

pub(super) fn is_weight(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}

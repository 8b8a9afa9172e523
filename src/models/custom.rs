//! A user's likelihood given one person's coefficients.

use std::sync::Arc;

use super::Coefficients;
use super::declaration::Declaration;
use super::design::Change;
use super::fitted::{Fitted, Quantity, Response};
use super::kernel::{Inputs, Kernel, Outputs, Population};
use super::mixed::model_by_mixing;
use super::mixing::Mixing;
use super::tape::{self, Real, Tape};
use crate::data::{Sample, Table};
use crate::simd::{self, Rows, vectorized};
use crate::sml::{Derived, Description, Fit, Model, Scratch};
use crate::{Error, Result};

/// A model of your own: one closure for a person's log likelihood, mixed over [`Coefficients`].
///
/// It gets exact derivatives, vector code, threads, adapted draws and the error report.
///
/// # Examples
///
/// A Poisson model with a random intercept:
///
/// ```
/// use simlik::models::{Coefficients, Custom};
/// use simlik::sml::Estimator;
///
/// // Each person's pairs of x and a count.
/// let rows = [[(0.0, 1.0), (1.0, 2.0)], [(0.0, 9.0), (1.0, 18.0)], [(0.0, 3.0), (1.0, 6.0)]];
/// let coefficients = Coefficients::new().normal(["a"]).fixed(["b"]);
/// let model = Custom::new(rows.len(), coefficients, |person, beta| {
///     rows[person].iter().map(|&(x, y)| {
///         let eta = beta[0] + beta[1] * x;
///         y * eta - eta.exp()
///     }).sum()
/// })?;
/// let fit = Estimator::new().fit(&model)?;
/// assert!((fit.parameter("b")?.estimate - 2f64.ln()).abs() < 0.05);
/// # Ok::<(), simlik::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Custom {
    mixing: Mixing,
    kernel: Arc<Recorded>,
    population: Population,
}

#[derive(Clone, Debug)]
struct Recorded(Vec<Tape>);

impl Custom {
    /// `log_likelihood(person, beta)` gets the coefficients in the order declared.
    ///
    /// It is called here, once for each person from 0 up, and what it computes is recorded. So the
    /// model borrows nothing, and a panic in the closure happens in this call.
    ///
    /// # Errors
    ///
    /// When the coefficients are invalid, or a person needs more than 2²⁴ operations.
    pub fn new(
        people: usize,
        coefficients: Coefficients,
        log_likelihood: impl FnMut(usize, &[Real]) -> Real,
    ) -> Result<Self> {
        let mixing = Mixing::new(Declaration::without_columns(&coefficients)?)?;
        let count = mixing.coefficients.len();
        let mut population = Population {
            count: people,
            terms_each: 1.0,
            sample: Sample::new(),
            description: Description::new("Custom model").size(people, "people"),
            people: None,
        };
        let label = |person| population.label(person);
        let tapes = tape::record_all(people, (count, count), label, log_likelihood)?;
        let terms: usize = tapes.iter().map(Tape::curved_terms).sum();
        population.terms_each = (terms as f64 / people as f64).max(1.0);
        Ok(Self {
            mixing,
            kernel: Arc::new(Recorded(tapes)),
            population,
        })
    }

    /// Gives the traits that [shift](Coefficients::shifted_by) coefficients, one row per person.
    ///
    /// # Errors
    ///
    /// When a trait is absent or has a missing value, or the table has another number of rows.
    pub fn with_traits(mut self, traits: &Table) -> Result<Self> {
        let people = self.population.count;
        self.mixing.read_traits(|name| {
            let values = traits.numbers(name)?;
            let cause = match values.iter().position(|value| !value.is_finite()) {
                _ if values.len() != people => {
                    format!("has {} values for {people} people", values.len())
                }
                Some(person) => format!("person {person} has {}", values[person]),
                None => return Ok(values.to_vec()),
            };
            Err(Error::data(format!("trait `{name}`"), cause))
        })?;
        Ok(self)
    }

    /// Gives the people weights or clusters.
    ///
    /// # Errors
    ///
    /// When the sample describes another number of people.
    pub fn with_sample(mut self, sample: Sample) -> Result<Self> {
        sample.check_length(self.population.count)?;
        self.population.sample = sample;
        Ok(self)
    }

    /// The model at a fit's estimates, for posteriors and for the mean of `prediction(person, beta)`.
    ///
    /// # Errors
    ///
    /// When the fit is another model's, or the closure needs too many operations.
    pub fn fitted(
        &self,
        fit: &Fit,
        prediction: impl FnMut(usize, &[Real]) -> Real,
    ) -> Result<Fitted> {
        let (count, population) = (self.mixing.coefficients.len(), &self.population);
        let tapes = tape::record_all(
            population.count,
            (count, count),
            |person| population.label(person),
            prediction,
        )?;
        Fitted::new(
            fit,
            &self.mixing,
            self.kernel.clone(),
            population,
            Arc::new(Recorded(tapes)),
        )
    }
}

model_by_mixing!(impl Model for Custom, by kernel {
    fn derived(&self, theta: &[f64]) -> Vec<Derived> {
        self.mixed().derived(theta)
    }
});

impl Kernel for Recorded {
    fn evaluate(&self, person: usize, inputs: Inputs, outputs: Outputs) {
        self.0[person].run(inputs.beta, outputs);
    }

    fn is_concave(&self) -> bool {
        false
    }
}

impl Quantity for Recorded {
    fn size(&self, _: usize) -> usize {
        1
    }

    fn add(
        &self,
        person: usize,
        inputs: Inputs,
        weights: &[f64],
        sums: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let (rows, scratch): &mut (Rows, Scratch) = scratch.get();
        rows.reshape(1 + inputs.beta.count(), weights.len());
        let (values, gradients) = rows.all_mut().split_at_mut(weights.len());
        self.evaluate(
            person,
            inputs,
            Outputs {
                log_values: values,
                gradients,
                hessians: None,
                scratch,
            },
        );
        sums[0] += vectorized!(simd => simd::dot(simd, weights, values));
    }
}

impl Response for Recorded {
    fn columns(&self) -> Vec<String> {
        vec!["mean".into()]
    }

    fn is_probability(&self) -> bool {
        false
    }

    fn after(&self, _: &Change) -> Option<Arc<dyn Response>> {
        None
    }
}

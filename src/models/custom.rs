//! A user's likelihood given one person's coefficients.

use super::Coefficients;
use super::kernel::{Kernel, Outputs};
use super::mixed::{Mixed, model_by_mixing};
use super::mixing::Mixing;
use super::tape::{self, Real, Tape};
use crate::Result;
use crate::data::Sample;
use crate::simd::Rows;
use crate::sml::{Description, Model};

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
    kernel: Recorded,
}

#[derive(Clone, Debug)]
struct Recorded {
    tapes: Vec<Tape>,
    sample: Sample,
}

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
        let mixing = Mixing::new(&coefficients)?;
        let count = mixing.coefficients.len();
        let tapes = tape::record_all(people, (count, count), label, log_likelihood)?;
        Ok(Self {
            mixing,
            kernel: Recorded {
                tapes,
                sample: Sample::new(),
            },
        })
    }

    /// Gives the people weights or clusters.
    ///
    /// # Errors
    ///
    /// When the sample describes another number of people.
    pub fn with_sample(mut self, sample: Sample) -> Result<Self> {
        sample.check_length(self.kernel.people())?;
        self.kernel.sample = sample;
        Ok(self)
    }

    fn mixed(&self) -> Mixed<'_> {
        Mixed {
            mixing: &self.mixing,
            kernel: &self.kernel,
        }
    }
}

model_by_mixing!(impl Model for Custom);

fn label(person: usize) -> String {
    format!("person {person}")
}

impl Kernel for Recorded {
    fn people(&self) -> usize {
        self.tapes.len()
    }

    fn is_concave(&self) -> bool {
        false
    }

    fn evaluate(&self, person: usize, beta: &Rows, outputs: Outputs) {
        self.tapes[person].run(beta, outputs);
    }

    fn terms_per_person(&self) -> f64 {
        (self.tapes.iter().map(Tape::curved_terms).sum::<usize>() as f64 / self.people() as f64)
            .max(1.0)
    }

    fn sample(&self) -> Sample {
        self.sample.clone()
    }

    fn describe(&self, _: bool) -> Description {
        Description::new("Custom model").size(self.people(), "people")
    }

    fn label(&self, person: usize) -> String {
        label(person)
    }
}

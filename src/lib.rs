//! Monte Carlo integration and simulated maximum likelihood, with the simulation error of every
//! number beside it.
//!
//! A mixed logit, from a file with a row for each alternative of each choice situation:
//!
//! ```no_run
//! use simlik::data::{Choices, Table};
//! use simlik::models::{Coefficients, MixedLogit};
//! use simlik::sml::Estimator;
//!
//! let table = Table::read_csv("trips.csv")?;
//! let choices = Choices::long(&table)
//!     .person("id").situation("trip").alternative("mode").choice("chosen").build()?;
//! let coefficients = Coefficients::new().fixed(["cost"]).normal(["time"]).constants("car");
//! let model = MixedLogit::new(&choices, coefficients)?;
//! let fit = Estimator::new().fit(&model)?;
//! println!("{fit}\n{:?}", model.fitted(&fit)?.shares()?);
//! # Ok::<(), simlik::Error>(())
//! ```
//!
//! An integral, and a likelihood of your own:
//!
//! ```
//! use simlik::mc::Integrator;
//! use simlik::models::{Coefficients, Custom};
//! use simlik::sml::Estimator;
//!
//! let integral = Integrator::normal(1).integrate(|z| z[0].exp())?;
//! assert!((integral.value() - 0.5f64.exp()).abs() < 4.0 * integral.std_error());
//!
//! // Poisson counts whose log rate is normal across people.
//! let counts = [0.0, 1.0, 1.0, 3.0, 4.0, 9.0, 17.0];
//! let model = Custom::new(counts.len(), Coefficients::new().normal(["rate"]), |person, beta| {
//!     counts[person] * beta[0] - beta[0].exp()
//! })?;
//! println!("{}", Estimator::new().fit(&model)?);
//! # Ok::<(), simlik::Error>(())
//! ```
//!
//! Each module uses only those before it:
//!
//! | Module | Holds |
//! |---|---|
//! | [`data`] | Tables, and checked views of them |
//! | [`mc`] | Draws, integrals, normal probabilities and their errors |
//! | [`sml`] | The estimator, for any [`Model`](sml::Model); fits, tests and saving |
//! | [`models`] | Logit, probit and panel models, your own closures, and prediction |
//! | [`report`] | Tables and plots of fits |
//!
//! No feature is on by default: `plots` adds the SVG plots of [`report`], and `progress` adds
//! `Estimator::progress_bar`. Build with `--release`, since unoptimised vector code is slow. The
//! instruction set is chosen at run time, and work runs on rayon's current pool.
//!
//! The manual is the folder `docs` of the package.

pub mod data;
mod error;
pub mod mc;
pub mod models;
pub mod report;
mod simd;
pub mod sml;

#[cfg(doctest)]
mod manual {
    macro_rules! compile {
        ($($page:ident $path:literal)*) => {$(
            #[doc = include_str!($path)]
            struct $page;
        )*};
    }
    compile! {
        Readme "../README.md"
        Coefficients "../docs/coefficients.md"
        Data "../docs/data.md"
        Errors "../docs/errors.md"
        Fitting "../docs/fitting.md"
        Inference "../docs/inference.md"
        Integrals "../docs/integrals.md"
        LatentClasses "../docs/latent-classes.md"
        LogitVariants "../docs/logit-variants.md"
        Migrating "../docs/migrating.md"
        MixedLogit "../docs/mixed-logit.md"
        NormalBoxes "../docs/normal-boxes.md"
        OwnModels "../docs/own-models.md"
        Prediction "../docs/prediction.md"
        Panel "../docs/panel.md"
        Probit "../docs/probit.md"
        Saving "../docs/saving.md"
        TablesAndPlots "../docs/tables-and-plots.md"
    }
}

pub use error::{Error, Result};
/// The matrix library whose types appear in this crate's signatures.
pub use nalgebra;

//! Monte Carlo integration and simulated maximum likelihood, with the simulation error of every
//! number beside it.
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
//! | [`mc`] | Draws, integrals and their errors |
//! | [`sml`] | The estimator, for any [`Model`](sml::Model) |
//! | [`models`] | The mixed logit, and models from your own closures |
//! | [`report`] | Tables and plots of fits |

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

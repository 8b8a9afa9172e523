//! Monte Carlo integration and simulated maximum likelihood.

pub mod data;
mod error;
pub mod mc;
pub mod models;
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
        Data "../docs/data.md"
        Errors "../docs/errors.md"
        Fitting "../docs/fitting.md"
        Integrals "../docs/integrals.md"
        MixedLogit "../docs/mixed-logit.md"
        NormalBoxes "../docs/normal-boxes.md"
        OwnModels "../docs/own-models.md"
    }
}

pub use error::{Error, Result};
/// The matrix library whose types appear in this crate's signatures.
pub use nalgebra;

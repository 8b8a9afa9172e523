//! The crate's one error type.

use std::fmt;
use std::path::PathBuf;

use crate::mc::{Doubt, Estimate};
use crate::sml::Fit;

/// The result of any fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed, and where.
///
/// `Debug` prints the message too, since that is what `unwrap` and a `main` that returns it show.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The operating system's reason.
        source: std::io::Error,
    },
    /// A file could not be written. Whatever was at its path is still there.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The operating system's reason.
        source: std::io::Error,
    },
    /// A file is not a saved fit that this version of the crate can use.
    #[error("cannot load {}: {cause}", path.display())]
    Load {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The data are malformed or contradict each other.
    #[error("{place}: {cause}")]
    Data {
        /// The line, column, person or situation at fault.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// An argument or a setting cannot be used.
    #[error("{what}: {cause}")]
    Invalid {
        /// The argument or setting.
        what: String,
        /// What is wrong with it.
        cause: String,
    },
    /// An integrand or a likelihood gave a value with which no estimate can be formed.
    #[error("{place}: {cause}")]
    NotFinite {
        /// The point or the observation.
        place: String,
        /// The value met there.
        cause: String,
    },
    /// A fallible integrand failed.
    #[error("{place}: the integrand failed: {source}")]
    Integrand {
        /// The point.
        place: String,
        /// The integrand's own error.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// An integral missed its tolerance, or its error cannot be trusted.
    #[error("{doubt}. After {evaluations} evaluations the estimate is {estimate}")]
    Inexact {
        /// The estimate where it ended; of several, the one in doubt.
        estimate: Estimate,
        /// Why it is not to be relied on.
        doubt: Doubt,
        /// How many were made.
        evaluations: usize,
    },
    /// A fit ended short of its goal. [`Fit::stop`] says why.
    #[error("{}", fit.failure())]
    NotConverged {
        /// The fit at the point where it ended.
        fit: Box<Fit>,
    },
    /// The observer stopped a fit.
    #[error("the fit was cancelled")]
    Cancelled {
        /// The parameters where it had got to, which can start another fit.
        estimates: Vec<(String, f64)>,
    },
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error {
    pub(crate) fn data(place: impl Into<String>, cause: impl Into<String>) -> Self {
        let (place, cause) = (place.into(), cause.into());
        Self::Data { place, cause }
    }

    pub(crate) fn invalid(what: impl Into<String>, cause: impl Into<String>) -> Self {
        let (what, cause) = (what.into(), cause.into());
        Self::Invalid { what, cause }
    }

    pub(crate) fn not_finite(place: impl Into<String>, cause: impl Into<String>) -> Self {
        let (place, cause) = (place.into(), cause.into());
        Self::NotFinite { place, cause }
    }
}

/// Names as a message lists them.
pub(crate) fn quoted(names: &[String]) -> String {
    names
        .iter()
        .map(|name| format!("`{name}`"))
        .collect::<Vec<_>>()
        .join(", ")
}

//! Why a search ended.

use std::fmt;

use crate::error::quoted;

/// Why the search for the maximum ended.
///
/// `gradient` is the scaled gradient √(g′(−H)⁻¹g): a bound, in standard errors, on how far a
/// Newton step would move any estimate.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Stop {
    /// The scaled gradient is within its limit, and the Hessian is negative definite.
    Converged {
        /// The scaled gradient at the estimate.
        gradient: f64,
        /// The most that it was allowed to be.
        limit: f64,
    },
    /// The iterations ran out.
    IterationLimit {
        /// The scaled gradient at the last point.
        gradient: f64,
    },
    /// No step, however short, raises the likelihood, although its gradient says that one should.
    Stalled {
        /// The scaled gradient at the last point.
        gradient: f64,
        /// What was not finite at the last point refused for that reason.
        obstacle: Option<String>,
    },
    /// The search converged, but the draws reached their cap short of the target accuracy.
    DrawLimit {
        /// The worst simulation error left, on the target's scale.
        error: f64,
        /// The target.
        target: f64,
    },
    /// The likelihood is flat along a combination of these parameters.
    NotIdentified {
        /// Their names.
        parameters: Vec<String>,
    },
    /// The likelihood keeps rising as these parameters go to infinity.
    Separation {
        /// Their names.
        parameters: Vec<String>,
    },
}

impl Stop {
    /// Whether there is no single maximum to find.
    pub(crate) fn is_hopeless(&self) -> bool {
        matches!(self, Self::NotIdentified { .. } | Self::Separation { .. })
    }

    pub(crate) fn is_converged(&self) -> bool {
        matches!(self, Self::Converged { .. })
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Converged { gradient, limit } => {
                write!(
                    f,
                    "converged: scaled gradient {gradient:.1e}, limit {limit:.0e}"
                )
            }
            Self::IterationLimit { gradient } => write!(
                f,
                "not converged: the iteration limit was reached at a scaled gradient of \
                 {gradient:.1e}; raise `max_iterations`, or start nearer"
            ),
            Self::Stalled { gradient, obstacle } => {
                write!(
                    f,
                    "not converged: stalled at a scaled gradient of {gradient:.1e}; "
                )?;
                match obstacle {
                    Some(obstacle) => write!(f, "the way uphill leaves the domain ({obstacle})"),
                    None => write!(f, "check the model's derivatives, or try another start"),
                }
            }
            Self::DrawLimit { error, target } => write!(
                f,
                "not accurate enough: the draws reached their cap with a simulation error of \
                 {error:.3} against a target of {target}; raise `max_draws` or `accuracy`"
            ),
            Self::NotIdentified { parameters } if parameters.len() == 1 => write!(
                f,
                "not identified: the likelihood does not vary with {}; drop it or hold it",
                quoted(parameters)
            ),
            Self::NotIdentified { parameters } => write!(
                f,
                "not identified: {} are collinear, or have no effect; drop one or hold it",
                quoted(parameters)
            ),
            Self::Separation { parameters } => write!(
                f,
                "no maximum: the likelihood keeps rising without limit in {}, as under \
                 separation, where some outcomes are predicted perfectly",
                quoted(parameters)
            ),
        }
    }
}

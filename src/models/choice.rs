//! What the logit and the probit read alike from choice data.

use super::Coefficients;
use super::declaration::Declaration;
use super::design::{Design, Regressor, Source};
use super::mixing::none_declared;
use crate::Result;
use crate::data::Choices;
use crate::sml::Description;

/// The design, which has at least one regressor, and a declaration for each.
pub(super) fn design(
    choices: &Choices,
    coefficients: &Coefficients,
    reserved: Vec<(&str, Regressor)>,
) -> Result<(Design, Vec<Declaration>)> {
    let source = Source {
        people: &choices.people,
        alternative: Some(choices.alternative_column()),
        reserved,
    };
    let (design, declarations) = Design::new(&source, coefficients)?;
    if declarations.is_empty() {
        return Err(none_declared());
    }
    Ok((design, declarations))
}

pub(super) fn describe(title: &str, choices: &Choices, null_log_likelihood: f64) -> Description {
    let mut description = Description::new(title)
        .size(choices.people(), "people")
        .size(choices.situations(), "choice situations");
    description.null_log_likelihood = Some(null_log_likelihood);
    description
}

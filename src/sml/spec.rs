//! A parameter as its model declares it.

use crate::{Error, Result};

/// The most parameters that a model may have.
pub(crate) const MAX_PARAMETERS: usize = 1000;

/// A parameter's name, starting value and range.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ParameterSpec {
    /// The name under which the fit reports it.
    pub name: String,
    /// Where the search starts.
    pub start: f64,
    /// The least value allowed. A parameter whose bounds are equal is held there.
    pub lower: f64,
    /// The greatest value allowed.
    pub upper: f64,
    /// What a reader must know of it; printed under the table.
    pub note: Option<String>,
    pub(crate) role: Role,
    /// Held at zero by the search, and not by the user.
    pub(crate) is_pinned: bool,
}

/// A parameter's place in the normal indices v = μ + Lu.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    Mean(usize),
    /// It adds itself to a row's μ, times the observation's [factor](super::Model::shift_factor).
    Shift(usize),
    Loading {
        row: usize,
        column: usize,
    },
}

impl ParameterSpec {
    /// An unbounded parameter.
    pub fn new(name: impl Into<String>, start: f64) -> Self {
        Self {
            name: name.into(),
            start,
            lower: f64::NEG_INFINITY,
            upper: f64::INFINITY,
            note: None,
            role: Role::Plain,
            is_pinned: false,
        }
    }

    /// Keeps the parameter within these bounds, which may be infinite.
    #[must_use]
    pub fn bounded(mut self, lower: f64, upper: f64) -> Self {
        (self.lower, self.upper) = (lower, upper);
        self
    }

    /// Declares the parameter to be μ of this row of the indices v = μ + Lu.
    ///
    /// See [`loading`](Self::loading).
    #[must_use]
    pub fn mean_of(mut self, row: usize) -> Self {
        self.role = Role::Mean(row);
        self
    }

    /// Declares the parameter to be this element of the lower-triangular L in v = μ + Lu;
    /// `loading(k, k)` is a standard deviation when it is alone in its row.
    ///
    /// It is a promise that the model depends on μ, L and those normal draws u through v alone.
    /// The estimator then reports L's diagonal as positive, and knows that zero is a boundary.
    /// In a row with no [`mean_of`](Self::mean_of), any odd function of u may stand for u.
    #[must_use]
    pub fn loading(mut self, row: usize, column: usize) -> Self {
        self.role = Role::Loading { row, column };
        self
    }

    /// Declares that the model depends on the parameter through a shift of this row's μ alone.
    pub(crate) fn shift_of(mut self, row: usize) -> Self {
        self.role = Role::Shift(row);
        self
    }

    pub(crate) fn has_role(&self) -> bool {
        self.role != Role::Plain
    }

    pub(crate) fn is_held(&self) -> bool {
        self.lower == self.upper
    }

    /// The values that it may be reported at.
    pub(super) fn range(&self) -> (f64, f64) {
        (
            if self.is_spread() {
                self.lower.max(0.0)
            } else {
                self.lower
            },
            self.upper,
        )
    }

    pub(crate) fn clamp(&self, value: f64) -> f64 {
        value.max(self.lower).min(self.upper)
    }

    /// The normal variable that this parameter multiplies.
    pub(crate) fn column(&self) -> Option<usize> {
        match self.role {
            Role::Loading { column, .. } => Some(column),
            _ => None,
        }
    }

    /// Whether it lies on L's diagonal.
    pub(crate) fn is_spread(&self) -> bool {
        matches!(self.role, Role::Loading { row, column } if row == column)
    }
}

/// Checks a model's declarations against each other and against its number of normal variables.
pub(super) fn check(parameters: &[ParameterSpec], normals: usize) -> Result<()> {
    if !(1..=MAX_PARAMETERS).contains(&parameters.len()) {
        let cause = format!(
            "it has {} parameters, not 1 to {MAX_PARAMETERS}",
            parameters.len()
        );
        return Err(Error::invalid("the model", cause));
    }
    for (position, parameter) in parameters.iter().enumerate() {
        let earlier = &parameters[..position];
        let cause = if earlier.iter().any(|other| other.name == parameter.name) {
            "its name is used twice"
        } else if match parameter.role {
            Role::Plain | Role::Shift(_) => continue,
            Role::Mean(row) => row >= normals,
            Role::Loading { row, column } => row >= normals || column > row,
        } {
            "its place lies outside the lower triangle of the model's normal variables"
        } else if earlier.iter().any(|other| other.role == parameter.role) {
            "another parameter has the same place in the normal indices"
        } else {
            continue;
        };
        return Err(Error::invalid(
            format!("parameter `{}`", parameter.name),
            cause,
        ));
    }
    Ok(())
}

/// The position of a name, or an error that lists the names there are.
pub(crate) fn position<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    name: &str,
) -> Result<usize> {
    names
        .clone()
        .position(|candidate| candidate == name)
        .ok_or_else(|| {
            let known = names.collect::<Vec<_>>().join(", ");
            Error::invalid(
                format!("parameter `{name}`"),
                format!("there is none; the names are {known}"),
            )
        })
}

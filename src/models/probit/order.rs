//! The order of the alternatives in the errors' covariance.

use crate::data::{Categories, Choices};
use crate::models::declaration::Declaration;
use crate::models::design::Design;
use crate::{Error, Result};

/// The most alternatives with a free covariance. A draw's Hessian grows with their sixth power.
const MAX_CORRELATED: usize = 12;

/// The alternatives, and their codes from the base on.
pub(super) struct Order {
    alternatives: Categories,
    codes: Vec<usize>,
}

impl Order {
    pub fn names(&self) -> Vec<String> {
        self.codes
            .iter()
            .map(|&code| self.alternatives.names[code].clone())
            .collect()
    }

    /// The place of the alternative on a table row.
    pub fn place(&self, row: u32) -> usize {
        let own = self.alternatives.codes[row as usize] as usize;
        self.codes.iter().take_while(|&&code| code != own).count()
    }
}

/// The first alternative with no constant, those with constants as declared, and then the rest.
pub(super) fn by_constants(
    choices: &Choices,
    design: &Design,
    declarations: &[Declaration],
) -> Result<Order> {
    let alternatives = read(choices)?;
    let all = 0..alternatives.names.len();
    let rows = || (0..choices.situations()).flat_map(|situation| choices.rows_of(situation));
    let mut codes = Vec::new();
    for (x, declaration) in design.values().iter().zip(declarations) {
        let is_indicator = |&code: &usize| {
            rows().all(|&row| {
                x.at(row) == f64::from(alternatives.codes[row as usize] as usize == code)
            })
        };
        let own = all.clone().find(is_indicator);
        codes.extend(own.filter(|code| declaration.known.is_none() && !codes.contains(code)));
    }
    let mut others = all.filter(|code| !codes.contains(code));
    let codes = others
        .next()
        .into_iter()
        .chain(codes.clone())
        .chain(others)
        .collect();
    Ok(Order {
        alternatives,
        codes,
    })
}

pub(super) fn as_named(choices: &Choices, names: &[String]) -> Result<Order> {
    let alternatives = read(choices)?;
    let codes = names
        .iter()
        .map(|name| alternatives.code(name, "alternative"));
    let codes = codes.collect::<Result<Vec<_>>>()?;
    for (code, name) in alternatives.names.iter().enumerate() {
        let cause = match codes.iter().filter(|&&other| other == code).count() {
            0 => "it is left out of the order",
            1 => continue,
            _ => "it is named twice in the order",
        };
        return Err(Error::invalid(format!("alternative `{name}`"), cause));
    }
    Ok(Order {
        alternatives,
        codes,
    })
}

fn read(choices: &Choices) -> Result<Categories> {
    let alternatives = choices.alternatives()?;
    match alternatives.names.len() {
        ..=MAX_CORRELATED => Ok(alternatives),
        count => Err(Error::invalid(
            "the choice data",
            format!(
                "they have {count} alternatives, and a free covariance takes at most {MAX_CORRELATED}; use `Probit::independent`"
            ),
        )),
    }
}

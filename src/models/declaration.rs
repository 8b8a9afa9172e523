//! The user's [`Coefficients`] as a plain list, once every name stands for one coefficient.

use super::Coefficients;
use super::distribution::Distribution;
use crate::sml::ParameterSpec;
use crate::{Error, Result};

/// One coefficient.
#[derive(Clone, Debug)]
pub(super) struct Declaration {
    /// Its name, with the start and bounds of its μ.
    pub spec: ParameterSpec,
    pub distribution: Distribution,
    /// Its μ, where that is known and so no parameter.
    pub known: Option<f64>,
    /// Coefficients with the same block are correlated.
    pub block: Option<usize>,
    pub traits: Vec<String>,
}

impl Declaration {
    /// A kernel's own parameter.
    pub fn fixed(spec: ParameterSpec) -> Self {
        Self {
            spec,
            distribution: Distribution::Fixed,
            known: None,
            block: None,
            traits: Vec::new(),
        }
    }

    /// The list for a model that reads no table.
    pub fn without_columns(coefficients: &Coefficients) -> Result<Vec<Self>> {
        let Coefficients {
            expansions,
            groups,
            offsets,
            ..
        } = coefficients;
        if expansions.len() + groups.len() + offsets.len() > 0 {
            let cause = "constants, dummies, error components and offsets need a table, and a closure has none";
            return Err(Error::invalid("the coefficients", cause));
        }
        let members = coefficients.declared.iter();
        Self::list(
            coefficients,
            members
                .map(|(name, distribution)| Member {
                    name: name.clone(),
                    stem: None,
                    distribution: *distribution,
                })
                .collect(),
        )
    }

    /// Gives each member its block and its traits, whether they name it or its stem.
    pub fn list(coefficients: &Coefficients, members: Vec<Member>) -> Result<Vec<Self>> {
        let mut list: Vec<_> = members.iter().map(Member::declare).collect();
        let named = |name: &str| {
            let is_named = |&k: &usize| members[k].name == name || members[k].stem == Some(name);
            match (0..members.len()).filter(is_named).collect::<Vec<_>>() {
                found if found.is_empty() => Err(refusal(
                    name,
                    "it is shifted or correlated, but not declared",
                )),
                found => Ok(found),
            }
        };
        for (name, _) in &coefficients.groups {
            named(name)?
                .into_iter()
                .for_each(|k| list[k].known = Some(0.0));
        }
        for (name, column) in &coefficients.shifts {
            named(name)?
                .into_iter()
                .for_each(|k| list[k].traits.push(column.clone()));
        }
        for (block, names) in coefficients.blocks.iter().enumerate() {
            for name in names {
                for k in named(name)? {
                    if !list[k].distribution.has_normal_index() {
                        let cause =
                            "to be correlated it must be normal, lognormal or censored normal";
                        return Err(refusal(name, cause));
                    }
                    if list[k].block.replace(block).is_some() {
                        return Err(refusal(name, "it is named twice in the correlated blocks"));
                    }
                }
            }
        }
        for declaration in list.iter_mut().filter(|_| coefficients.is_correlated) {
            if declaration.distribution.has_normal_index() && declaration.known.is_none() {
                declaration.block.get_or_insert(coefficients.blocks.len());
            }
        }
        Ok(list)
    }
}

/// A coefficient that was declared by its own name, or through the stem of an expansion.
pub(super) struct Member<'a> {
    pub name: String,
    pub stem: Option<&'a str>,
    pub distribution: Distribution,
}

impl Member<'_> {
    fn declare(&self) -> Declaration {
        let mut spec = match self.distribution {
            Distribution::Positive => {
                ParameterSpec::new(&self.name, 1.0).bounded(0.0, f64::INFINITY)
            }
            _ => ParameterSpec::new(&self.name, 0.0),
        };
        spec.note = self.distribution.note();
        Declaration {
            distribution: self.distribution,
            ..Declaration::fixed(spec)
        }
    }
}

pub(super) fn refusal(name: &str, cause: &str) -> Error {
    Error::invalid(format!("coefficient `{name}`"), cause)
}

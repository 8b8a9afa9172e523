//! The map from θ and draws to one person's coefficients, and of derivatives back.
//!
//! Coefficient k is βₖ = g(vₖ). Its index vₖ is a sum of terms, each a parameter times a trait of
//! the person, a draw, both or neither.

mod chain;
mod implied;
mod simulate;

use std::collections::HashSet;
use std::sync::Arc;

pub(super) use self::chain::Chain;
use super::declaration::{Declaration, refusal};
use super::distribution::Distribution;
use crate::sml::{MAX_PARAMETERS, ParameterSpec};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(super) struct Mixing {
    pub coefficients: Vec<Coefficient>,
    pub parameters: Vec<ParameterSpec>,
    /// The number of random coefficients, each of which has one draw of its own.
    pub dimension: usize,
    /// Each trait's name and, once read, every person's value.
    traits: Vec<(String, Option<Arc<[f64]>>)>,
    /// By parameter, every person's factor of one that shifts a normal index.
    shifts: Vec<Option<Arc<[f64]>>>,
}

#[derive(Clone, Debug)]
pub(super) struct Coefficient {
    pub name: String,
    pub distribution: Distribution,
    /// Its μ, where that is no parameter.
    pub known: Option<f64>,
    pub block: Option<usize>,
    /// Its own draw, if it is random.
    pub draw: Option<usize>,
    /// Those of its mean and shifts, then its loadings, the one on its own draw last.
    pub terms: Vec<Term>,
    /// How many of the terms are loadings.
    loadings: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub parameter: usize,
    pub shifter: Option<usize>,
    pub draw: Option<usize>,
}

impl Coefficient {
    /// The position in θ of its μ.
    pub fn mean(&self) -> Option<usize> {
        self.known.is_none().then(|| self.terms[0].parameter)
    }

    /// The position in θ of its σ, or of its element on L's diagonal.
    pub fn spread(&self) -> Option<usize> {
        self.loadings().last().map(|term| term.parameter)
    }

    /// The terms of its mean and shifts.
    pub fn location(&self) -> &[Term] {
        &self.terms[..self.terms.len() - self.loadings]
    }

    fn loadings(&self) -> &[Term] {
        &self.terms[self.terms.len() - self.loadings..]
    }
}

impl Mixing {
    pub fn new(declarations: Vec<Declaration>) -> Result<Self> {
        let mut names = HashSet::new();
        if let Some(twice) = declarations
            .iter()
            .find(|one| !names.insert(&one.spec.name))
        {
            return Err(refusal(&twice.spec.name, "it is declared twice"));
        }
        let mut mixing = Self {
            coefficients: Vec::new(),
            parameters: Vec::new(),
            dimension: 0,
            traits: Vec::new(),
            shifts: Vec::new(),
        };
        for declaration in &declarations {
            mixing.add_mean(declaration)?;
        }
        for (k, declaration) in declarations.iter().enumerate() {
            for name in &declaration.traits {
                mixing.add_shift(k, name)?;
            }
        }
        for k in 0..declarations.len() {
            mixing.add_loadings(k)?;
        }
        if mixing.parameters.is_empty() {
            return Err(none_declared());
        }
        Ok(mixing)
    }

    fn add_mean(&mut self, declaration: &Declaration) -> Result<()> {
        let &Declaration {
            distribution,
            known,
            block,
            ..
        } = declaration;
        let draw = distribution.is_random().then_some(self.dimension);
        self.dimension += usize::from(draw.is_some());
        self.coefficients.push(Coefficient {
            name: declaration.spec.name.clone(),
            distribution,
            known,
            block,
            draw,
            terms: Vec::new(),
            loadings: 0,
        });
        let spec = match draw {
            _ if known.is_some() => return Ok(()),
            Some(draw) if distribution.has_normal_index() => declaration.spec.clone().mean_of(draw),
            _ => declaration.spec.clone(),
        };
        self.add_term(self.coefficients.len() - 1, spec, None, None)
    }

    fn add_shift(&mut self, k: usize, name: &str) -> Result<()> {
        let shifter = self
            .traits
            .iter()
            .take_while(|(other, _)| other != name)
            .count();
        if shifter == self.traits.len() {
            self.traits.push((name.into(), None));
        }
        let spec = ParameterSpec::new(format!("{}:{name}", self.coefficients[k].name), 0.0);
        self.add_term(k, spec, Some(shifter), None)
    }

    fn add_loadings(&mut self, k: usize) -> Result<()> {
        let Coefficient {
            name,
            distribution,
            block,
            draw: Some(row),
            ..
        } = self.coefficients[k].clone()
        else {
            return Ok(());
        };
        if distribution == Distribution::ZeroBoundedTriangular {
            self.coefficients[k]
                .terms
                .iter_mut()
                .for_each(|term| term.draw = Some(row));
            return Ok(());
        }
        if distribution == Distribution::HalfNormal {
            // It has no mirror image, so its scale is bounded where the others are free to cross zero.
            self.coefficients[k].loadings = 1;
            let spec = ParameterSpec::new("sigma_u", 0.5).bounded(0.0, f64::INFINITY);
            return self.add_term(k, spec, None, Some(row));
        }
        for l in 0..=k {
            let other = &self.coefficients[l];
            let (name, column) = match (block, other.draw) {
                (Some(_), Some(column)) if other.block == block => {
                    (format!("chol.{name}.{}", other.name), column)
                }
                _ if l < k => continue,
                _ if distribution.has_normal_index() => (format!("sd.{name}"), row),
                _ => (format!("spread.{name}"), row),
            };
            let spec = ParameterSpec::new(name, if l == k { 0.5 } else { 0.0 });
            self.add_term(k, spec.loading(row, column), None, Some(column))?;
            self.coefficients[k].loadings += 1;
        }
        Ok(())
    }

    fn add_term(
        &mut self,
        k: usize,
        spec: ParameterSpec,
        shifter: Option<usize>,
        draw: Option<usize>,
    ) -> Result<()> {
        let parameter = self.parameters.len();
        if parameter == MAX_PARAMETERS {
            return Err(too_many("the coefficients"));
        }
        if self.parameters.iter().any(|other| other.name == spec.name) {
            let place = format!("parameter `{}`", spec.name);
            return Err(Error::invalid(place, "it is declared twice"));
        }
        self.parameters.push(spec);
        self.shifts.push(None);
        self.coefficients[k].terms.push(Term {
            parameter,
            shifter,
            draw,
        });
        Ok(())
    }

    /// The mixing of some coefficients, which include all the random ones, and the positions here
    /// of its parameters.
    pub fn select(&self, kept: &[usize]) -> (Self, Vec<usize>) {
        let mut coefficients: Vec<_> = kept.iter().map(|&k| self.coefficients[k].clone()).collect();
        let mut positions: Vec<usize> = coefficients
            .iter()
            .flat_map(|one| &one.terms)
            .map(|term| term.parameter)
            .collect();
        positions.sort_unstable();
        for term in coefficients.iter_mut().flat_map(|one| &mut one.terms) {
            term.parameter = positions.partition_point(|&p| p < term.parameter);
        }
        let parameters = positions
            .iter()
            .map(|&p| self.parameters[p].clone())
            .collect();
        (
            Self {
                coefficients,
                parameters,
                dimension: self.dimension,
                traits: self.traits.clone(),
                shifts: positions.iter().map(|&p| self.shifts[p].clone()).collect(),
            },
            positions,
        )
    }

    /// Takes every person's value of each trait from `read`.
    pub fn read_traits(&mut self, read: impl Fn(&str) -> Result<Vec<f64>>) -> Result<()> {
        for (name, values) in &mut self.traits {
            *values = Some(read(name)?.into());
        }
        for k in 0..self.coefficients.len() {
            for term in self.coefficients[k].terms.clone() {
                if let Some(values) = term
                    .shifter
                    .and_then(|shifter| self.traits[shifter].1.clone())
                {
                    self.tie(term.parameter, k, values);
                }
            }
        }
        Ok(())
    }

    /// Tells the estimator that a parameter, times each person's factor, does what a change in this
    /// coefficient's μ would. Adapted draws then resist it as they resist μ.
    pub fn tie(&mut self, parameter: usize, k: usize, factors: Arc<[f64]>) {
        let coefficient = &self.coefficients[k];
        if let Some(row) = coefficient
            .draw
            .filter(|_| coefficient.distribution.has_normal_index())
        {
            self.parameters[parameter] = self.parameters[parameter].clone().shift_of(row);
            self.shifts[parameter] = Some(factors);
        }
    }

    pub fn shift_factor(&self, person: usize, parameter: usize) -> f64 {
        self.shifts[parameter]
            .as_ref()
            .map_or(1.0, |factors| factors[person])
    }

    pub fn traits(&self) -> impl Iterator<Item = &str> {
        self.traits.iter().map(|(name, _)| name.as_str())
    }

    pub fn check(&self) -> Result<()> {
        match self.traits.iter().find(|(_, values)| values.is_none()) {
            Some((name, _)) => Err(Error::invalid(
                format!("trait `{name}`"),
                "give its values with `with_traits`",
            )),
            None => Ok(()),
        }
    }

    /// The trait in a term, or 1.
    #[inline(always)]
    pub fn factor(&self, term: &Term, person: usize) -> f64 {
        let values = term.shifter.map(|shifter| self.traits[shifter].1.as_ref());
        values.map_or(1.0, |values| {
            values.map_or(f64::NAN, |values| values[person])
        })
    }
}

pub(super) fn none_declared() -> Error {
    Error::invalid("the coefficients", "none is declared")
}

pub(super) fn too_many(what: &str) -> Error {
    Error::invalid(
        what,
        format!("they need more than {MAX_PARAMETERS} parameters"),
    )
}

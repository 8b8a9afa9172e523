//! What each coefficient multiplies: a column, a dummy, or a column on some alternatives.

use std::collections::HashMap;
use std::sync::Arc;

use super::Coefficients;
use super::coefficients::{Expanded, Expansion};
use super::declaration::{Declaration, Member, refusal};
use super::distribution::Distribution;
use crate::data::{Categories, Levels, People, Table};
use crate::sml::MAX_PARAMETERS;
use crate::{Error, Result};

/// A regressor for each of the user's coefficients, and then for each offset.
#[derive(Clone, Debug)]
pub(super) struct Design {
    people: Arc<People>,
    pub regressors: Vec<Regressor>,
    pub names: Vec<String>,
    /// How many of the regressors are offsets.
    pub offsets: usize,
    /// Those of the categories that it read.
    pub levels: Levels,
    change: Option<Change>,
}

/// Other values for one column.
#[derive(Clone, Debug)]
pub(super) struct Change {
    pub column: String,
    pub values: Arc<[f64]>,
    /// Whether it is made on every row, and not on one alternative's.
    pub is_everywhere: bool,
}

impl Change {
    /// Whether a name, in whatever letter case, finds its column.
    pub fn is_of(&self, table: &Table, name: &str) -> bool {
        std::ptr::eq(
            table.checked_numbers(name),
            table.checked_numbers(&self.column),
        )
    }
}

/// `factor` times a column, on the rows of some levels of a category.
#[derive(Clone, Debug)]
pub(super) struct Regressor {
    pub factor: f64,
    pub column: Option<String>,
    levels: Option<(Arc<Categories>, Vec<u32>)>,
}

/// A regressor with its column at hand.
#[derive(Clone, Copy, Debug)]
pub(super) struct Values<'a> {
    factor: f64,
    column: Option<&'a [f64]>,
    levels: Option<(&'a [u32], &'a [u32])>,
}

impl Regressor {
    /// With no column, it is the constant `factor`.
    pub fn new(factor: f64, column: Option<&str>) -> Self {
        Self {
            factor,
            column: column.map(String::from),
            levels: None,
        }
    }

    fn on(self, categories: &Arc<Categories>, levels: Vec<u32>) -> Self {
        Self {
            levels: Some((categories.clone(), levels)),
            ..self
        }
    }
}

impl Values<'_> {
    /// The value on a table row.
    #[inline]
    pub fn at(&self, row: u32) -> f64 {
        match self.levels {
            Some((codes, levels)) if !levels.contains(&codes[row as usize]) => 0.0,
            _ => self.factor * self.column.map_or(1.0, |column| column[row as usize]),
        }
    }
}

/// The data that a design is read from.
pub(super) struct Source<'a> {
    pub people: &'a Arc<People>,
    /// The column of alternatives, in choice data.
    pub alternative: Option<&'a str>,
    /// Names that the model gives a regressor of its own, such as `intercept`.
    pub reserved: Vec<(&'a str, Regressor)>,
}

impl Design {
    /// The design, and a declaration for each of its regressors.
    pub fn new(source: &Source, coefficients: &Coefficients) -> Result<(Self, Vec<Declaration>)> {
        if coefficients.declared.len() > MAX_PARAMETERS {
            return Err(super::mixing::too_many("the coefficients"));
        }
        // The names that are not columns. A stem has no regressor of its own.
        let mut special: HashMap<String, Option<Regressor>> = HashMap::new();
        let mut define = |name: &str, regressor| match special.insert(name.into(), regressor) {
            Some(_) => Err(refusal(name, "the model gives this name to two things")),
            None => Ok(()),
        };
        for (name, regressor) in &source.reserved {
            define(name, Some(regressor.clone()))?;
        }
        let mut categories = Catalogue {
            source,
            read: HashMap::new(),
        };
        for (name, alternatives) in &coefficients.groups {
            if alternatives.is_empty() {
                return Err(refusal(name, "it is shared by no alternatives"));
            }
            let all = categories.alternatives(name)?;
            let codes = alternatives
                .iter()
                .map(|one| Ok(all.code(one, "alternative")? as u32));
            let regressor = Regressor::new(1.0, None).on(&all, codes.collect::<Result<_>>()?);
            define(name, Some(regressor))?;
        }
        let mut expanded: HashMap<&str, Vec<String>> = HashMap::new();
        for expansion in &coefficients.expansions {
            let members = categories.expand(expansion)?;
            let names = members.iter().map(|(name, _)| name.clone()).collect();
            if expanded.insert(&expansion.stem, names).is_some() {
                return Err(refusal(&expansion.stem, "it is expanded twice"));
            }
            define(&expansion.stem, None)?;
            for (name, regressor) in members {
                define(&name, Some(regressor))?;
            }
        }

        let declared = coefficients
            .declared
            .iter()
            .map(|(name, distribution)| (name, *distribution));
        let undeclared = coefficients
            .expansions
            .iter()
            .map(|expansion| &expansion.stem);
        let undeclared = undeclared.filter(|stem| !coefficients.declares(stem));
        let mut members = Vec::new();
        for (name, distribution) in
            declared.chain(undeclared.map(|stem| (stem, Distribution::Fixed)))
        {
            let member = |name: &String| {
                let family = expanded.iter().find(|(_, names)| names.contains(name));
                Member {
                    name: name.clone(),
                    stem: family.map(|(stem, _)| *stem),
                    distribution,
                }
            };
            match expanded.get(name.as_str()) {
                Some(names) => {
                    let rest = names.iter().filter(|name| !coefficients.declares(name));
                    members.extend(rest.map(member));
                }
                None => members.push(member(name)),
            }
        }
        let mut list = Declaration::list(coefficients, members)?;
        list.extend(coefficients.offsets.iter().map(|column| Declaration {
            known: Some(1.0),
            ..Declaration::fixed(crate::sml::ParameterSpec::new(column, 1.0))
        }));
        let names: Vec<String> = list.iter().map(|one| one.spec.name.clone()).collect();
        let regressor = |name: &String| {
            let regressor = special
                .get(name)
                .and_then(Option::clone)
                .unwrap_or_else(|| Regressor::new(1.0, Some(name)));
            if let Some(column) = &regressor.column {
                source.people.attribute(column)?;
            }
            Ok(regressor)
        };
        let design = Self {
            people: source.people.clone(),
            regressors: names.iter().map(regressor).collect::<Result<_>>()?,
            names,
            offsets: coefficients.offsets.len(),
            levels: categories
                .read
                .into_iter()
                .map(|(column, all)| (column, all.names.clone()))
                .collect(),
            change: None,
        };
        Ok((design, list))
    }

    pub fn values(&self) -> Vec<Values<'_>> {
        let table = self.people.table();
        let column = |name| match &self.change {
            Some(change) if change.is_of(table, name) => &change.values[..],
            _ => table.checked_numbers(name),
        };
        let values = self.regressors.iter().map(|regressor| Values {
            factor: regressor.factor,
            column: regressor.column.as_deref().map(column),
            levels: regressor
                .levels
                .as_ref()
                .map(|(all, levels)| (&all.codes[..], &levels[..])),
        });
        values.collect()
    }

    /// The regressors that are made from the changed column.
    pub fn users(&self, change: &Change) -> impl Iterator<Item = usize> {
        let columns = self
            .regressors
            .iter()
            .map(|regressor| regressor.column.as_ref());
        let uses = columns
            .map(|column| column.is_some_and(|name| change.is_of(self.people.table(), name)));
        uses.enumerate().filter_map(|(k, uses)| uses.then_some(k))
    }

    /// The design after a change, if that touches it.
    pub fn after(&self, change: &Change) -> Option<Self> {
        self.users(change).next()?;
        Some(Self {
            change: Some(change.clone()),
            ..self.clone()
        })
    }

    /// What errors call a regressor: its column, unless it is made from one or from none.
    pub fn place(&self, k: usize) -> String {
        match (&self.regressors[k].column, &self.regressors[k].levels) {
            (Some(column), None) => format!("column `{column}`"),
            _ => format!("variable `{}`", self.names[k]),
        }
    }

    /// How many regressors are not offsets.
    pub fn estimated(&self) -> usize {
        self.regressors.len() - self.offsets
    }
}

/// The categories that a design uses, each read once.
struct Catalogue<'a> {
    source: &'a Source<'a>,
    read: HashMap<String, Arc<Categories>>,
}

impl Catalogue<'_> {
    fn column(&mut self, column: &str) -> Result<Arc<Categories>> {
        if !self.read.contains_key(column) {
            let categories = self.source.people.categories(column)?;
            self.read.insert(column.into(), Arc::new(categories));
        }
        Ok(self.read[column].clone())
    }

    fn alternatives(&mut self, user: &str) -> Result<Arc<Categories>> {
        let column = self.source.alternative;
        self.column(column.ok_or_else(|| refusal(user, "these data have no alternatives"))?)
    }

    fn expand(
        &mut self,
        Expansion { stem, kind, base }: &Expansion,
    ) -> Result<Vec<(String, Regressor)>> {
        let (all, level, column) = match kind {
            Expanded::Dummies => (self.column(stem)?, "level", None),
            Expanded::Constants => (self.alternatives(stem)?, "alternative", None),
            Expanded::ByAlternative => {
                (self.alternatives(stem)?, "alternative", Some(stem.as_str()))
            }
        };
        if all.names.len() > MAX_PARAMETERS {
            let cause = format!(
                "it has {} levels, and at most {MAX_PARAMETERS} can have a coefficient each",
                all.names.len()
            );
            return Err(Error::invalid(format!("`{stem}`"), cause));
        }
        if let Some(base) = base {
            all.code(base, &format!("the base {level}"))?;
            if all.names.len() == 1 {
                let cause = format!("the base `{base}` is the only {level} in the data");
                return Err(refusal(stem, &cause));
            }
        }
        let levels = all
            .names
            .iter()
            .zip(0..)
            .filter(|(name, _)| Some(*name) != base.as_ref());
        let member = |(name, code)| {
            (
                format!("{stem}_{name}"),
                Regressor::new(1.0, column).on(&all, vec![code]),
            )
        };
        Ok(levels.map(member).collect())
    }
}

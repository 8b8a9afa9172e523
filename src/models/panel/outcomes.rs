//! A panel's outcomes, checked against its family.

use super::Family;
use super::family::{Density, Outcome};
use crate::data::Panel;
use crate::{Error, Result};

/// The most categories of an ordered outcome.
const MAX_LEVELS: usize = 200;

/// Refuses columns that the family has no use for.
pub(super) fn check_columns(panel: &Panel, family: Family) -> Result<()> {
    let unused = [
        (
            "trials",
            panel.trials.is_some() && !matches!(family, Family::Logit | Family::Probit),
        ),
        (
            "exposure",
            panel.log_exposure.is_some()
                && !matches!(family, Family::Poisson | Family::NegativeBinomial),
        ),
        ("levels", panel.levels.is_some() && !family.is_ordered()),
    ];
    match unused.into_iter().find(|&(_, is_unused)| is_unused) {
        Some((what, _)) => Err(Error::invalid(
            format!("the panel's {what}"),
            format!("a {} has none", family.name()),
        )),
        None => Ok(()),
    }
}

/// An ordered outcome's categories, from the lowest; none for another family.
pub(super) fn levels(panel: &Panel, family: Family) -> Result<Vec<String>> {
    let levels = match (&panel.levels, &panel.outcome) {
        _ if !family.is_ordered() => return Ok(Vec::new()),
        (Some(levels), _) => levels.clone(),
        (None, Some(name)) => {
            let categories = panel.people.categories(name)?;
            let values = panel.people.table().checked_numbers(name);
            let expected = "a number, or a category in the order that `.levels(..)` gives";
            panel
                .people
                .require(name, expected, |row| values[row].is_finite())?;
            categories.names
        }
        (None, None) => {
            return Err(Error::invalid(
                "the panel",
                "name the outcome's categories with .levels(..)",
            ));
        }
    };
    let cause = match (1..levels.len().min(MAX_LEVELS)).find(|&k| levels[..k].contains(&levels[k]))
    {
        Some(k) => format!("`{}` is named twice", levels[k]),
        None if (2..=MAX_LEVELS).contains(&levels.len()) => return Ok(levels),
        None => format!("there are {}, not 2 to {MAX_LEVELS}", levels.len()),
    };
    Err(Error::invalid("the outcome's categories", cause))
}

/// Each table row's outcome, or none in a design.
pub(super) fn read(
    panel: &Panel,
    density: &dyn Density,
    levels: &[String],
) -> Result<Vec<Outcome>> {
    let (people, Some(name)) = (&panel.people, &panel.outcome) else {
        return Ok(Vec::new());
    };
    let values = if levels.is_empty() {
        people.attribute(name)?.to_vec()
    } else {
        let found = people.categories(name)?;
        let position = |name| {
            levels
                .iter()
                .position(|level| level == name)
                .map_or(f64::NAN, |k| k as f64)
        };
        let positions: Vec<f64> = found.names.iter().map(position).collect();
        found
            .codes
            .iter()
            .map(|&code| positions[code as usize])
            .collect()
    };
    let trials = trials(panel);
    let outcomes: Vec<_> = values
        .into_iter()
        .enumerate()
        .map(|(row, y)| Outcome {
            y,
            trials: trials(row),
        })
        .collect();
    people.require(name, &density.support(), |row| {
        density.admits(outcomes[row])
    })?;
    Ok(outcomes)
}

/// The number of trials on a table row.
pub(super) fn trials(panel: &Panel) -> impl Fn(usize) -> f64 {
    let column = panel
        .trials
        .as_ref()
        .map(|name| panel.people.table().checked_numbers(name));
    move |row| column.map_or(1.0, |column| column[row])
}

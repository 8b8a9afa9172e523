//! A panel's outcomes, checked against its family.

use super::Family;
use super::family::{Density, Outcome};
use crate::data::Panel;
use crate::{Error, Result};

/// The name under which a description's levels hold an ordered outcome's.
pub(super) const LEVELS: &str = "(outcome)";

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
            panel.log_exposure.is_some() && !family.is_count(),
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
    let levels = match (
        panel.people.known.get(LEVELS).or(panel.levels.as_ref()),
        &panel.outcome,
    ) {
        _ if !family.is_ordered() => return Ok(Vec::new()),
        (Some(levels), _) => levels.clone(),
        (None, Some(name)) => {
            let values = panel.people.table().checked_numbers(name);
            let expected = "a number, or a category in the order that `.levels(..)` gives";
            panel
                .people
                .require(name, expected, |row| values[row].is_finite())?;
            // Adding zero turns -0 into 0.
            let mut distinct: Vec<f64> = values.iter().map(|value| value + 0.0).collect();
            distinct.sort_unstable_by(f64::total_cmp);
            distinct.dedup();
            distinct.iter().map(f64::to_string).collect()
        }
        (None, None) => {
            return Err(Error::invalid(
                "the panel",
                "name the outcome's categories with .levels(..)",
            ));
        }
    };
    let is_same = |a: &str, b: &str| a == b || number(a).is_some_and(|a| Some(a) == number(b));
    let is_repeat = |&k: &usize| levels[..k].iter().any(|other| is_same(other, &levels[k]));
    let cause = match (1..levels.len().min(MAX_LEVELS)).find(is_repeat) {
        Some(k) => format!("`{}` is named twice", levels[k]),
        None if (2..=MAX_LEVELS).contains(&levels.len()) => return Ok(levels),
        None => format!("there are {}, not 2 to {MAX_LEVELS}", levels.len()),
    };
    Err(Error::invalid("the outcome's categories", cause))
}

/// A level's value, if it is a finite number.
pub(super) fn number(level: &str) -> Option<f64> {
    level.parse().ok().filter(|value: &f64| value.is_finite())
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
        let position = |name| levels.iter().position(|level| level == name);
        let by_name: Vec<_> = found.names.iter().map(position).collect();
        // A number is its level however it is spelt.
        let numbers: Vec<_> = levels.iter().map(|level| number(level)).collect();
        let by_value = |value| numbers.iter().position(|&level| level == Some(value));
        let cells = found.codes.iter().zip(people.table().checked_numbers(name));
        cells
            .map(|(&code, &value)| by_name[code as usize].or_else(|| by_value(value)))
            .map(|position| position.map_or(f64::NAN, |k| k as f64))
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

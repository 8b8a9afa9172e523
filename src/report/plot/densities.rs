//! The coefficients' distributions across people.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Area, COLOURS, Drawn, GREY, axis, font, shortened, svg, tick, ticks_on, write};
use crate::models::{Density, Fitted};
use crate::{Error, Result};

const PANEL: u32 = 210;

/// A panel for each of the model's [`densities`](Fitted::densities), as SVG.
///
/// A point mass, such as a latent class or a censored normal's zero, is a stem with its share.
///
/// # Errors
///
/// When no coefficient varies across people.
pub fn density_plot(fitted: &Fitted) -> Result<String> {
    let densities = fitted.densities()?;
    if densities.is_empty() {
        return Err(Error::invalid(
            "the plot",
            "the model has no random coefficient and no latent classes",
        ));
    }
    let rows = densities.len().div_ceil(3);
    let columns = densities.len().div_ceil(rows);
    let subtitle = match densities.iter().all(|one| one.masses.is_empty()) {
        true => "Densities at the estimates.",
        false => "At the estimates. A stem marks a share of people with exactly that value.",
    };
    svg(
        ["Coefficients across people", subtitle],
        PANEL * rows as u32,
        &|area| {
            let areas = area.split_evenly((rows, columns));
            areas
                .iter()
                .zip(&densities)
                .try_for_each(|(area, density)| panel(area, density))
        },
    )
}

fn panel(
    area: &Area,
    Density {
        name,
        curve,
        masses,
    }: &Density,
) -> Drawn {
    write(area, &shortened(name, 27), (56, 10), 17, HPos::Left)?;
    let (values, heights): (Vec<_>, Vec<_>) = curve.iter().copied().unzip();
    let values: Vec<_> = values
        .into_iter()
        .chain(masses.iter().map(|mass| mass.0))
        .collect();
    let top = axis(name, &heights)?.end;
    let across = axis(name, &values)?;
    let labels = ticks_on(&across);
    let mut chart = ChartBuilder::on(area)
        .margin_top(26)
        .margin_right(18)
        .x_label_area_size(36)
        .y_label_area_size(56)
        .build_cartesian_2d(across, 0.0..top)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .x_labels(6)
        .y_labels(if curve.is_empty() { 0 } else { 5 })
        .x_label_formatter(&labels)
        .y_label_formatter(&tick)
        .axis_style(GREY)
        .label_style(font(13))
        .draw()?;
    let fill = AreaSeries::new(curve.iter().copied(), 0.0, COLOURS[0].mix(0.25));
    chart.draw_series(fill.border_style(COLOURS[0]))?;
    chart.draw_series([PathElement::new(vec![(0.0, 0.0), (0.0, top)], GREY)])?;
    for &(value, share) in masses {
        // A share is not a density: the panel's height stands for everyone.
        let tip = (value, 0.9 * top * share.clamp(0.0, 1.0));
        let style = font(14).pos(Pos::new(HPos::Center, VPos::Bottom));
        let label = Text::new(format!("{:.0}%", 100.0 * share), (0, -6), style);
        chart.draw_series([PathElement::new(
            vec![(value, 0.0), tip],
            COLOURS[1].stroke_width(3),
        )])?;
        chart.draw_series([EmptyElement::at(tip)
            + Circle::new((0, 0), 4, COLOURS[1].filled())
            + label])?;
    }
    Ok(())
}

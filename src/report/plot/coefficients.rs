//! Estimates with their intervals.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::{Area, COLOURS, Drawn, GREY, INK, axis, font, shortened, svg, ticks_on, write};
use crate::sml::{Fit, Parameter, Status, number};
use crate::{Error, Result};

const ROW: u32 = 46;
const HEADER: u32 = 24;
/// The right edges of the columns of numbers.
const COLUMNS: [i32; 3] = [660, 742, 824];

/// Each estimate with its 95% interval, and within that the interval of simulation alone, as SVG.
///
/// Every parameter has its own axis, so coefficients of any sizes stay readable. Held ones are
/// left out.
///
/// # Errors
///
/// When the fit failed and has no standard errors, or every parameter was held.
pub fn coefficient_plot(fit: &Fit) -> Result<String> {
    let rows: Vec<_> = fit
        .parameters()
        .iter()
        .filter(|one| one.status != Status::Held)
        .collect();
    if rows.is_empty() || rows.iter().any(|one| !one.std_error.is_finite()) {
        return Err(Error::invalid("the plot", "the fit has no standard errors"));
    }
    let (subtitle, columns) = match fit.draws() {
        Some(_) => (
            "95% intervals: the whole error in blue, and simulation alone in orange. Each row has its own scale.",
            3,
        ),
        None => ("95% intervals. Each row has its own scale.", 2),
    };
    let height = HEADER + ROW * rows.len() as u32 + 8;
    svg([&fit.description().title, subtitle], height, &|area| {
        let columns = &COLUMNS[..columns];
        for (heading, &x) in ["estimate", "std. error", "sim. error"]
            .into_iter()
            .zip(columns)
        {
            write(area, heading, (x, 10), 15, HPos::Right)?;
        }
        let areas = area.margin(HEADER, 8, 0, 0).split_evenly((rows.len(), 1));
        areas
            .iter()
            .zip(&rows)
            .try_for_each(|(area, parameter)| row(area, parameter, columns))
    })
}

fn row(area: &Area, parameter: &Parameter, columns: &[i32]) -> Drawn {
    let &Parameter {
        estimate,
        std_error,
        simulation_error,
        ..
    } = parameter;
    write(
        area,
        &shortened(&parameter.name, 21),
        (16, 14),
        16,
        HPos::Left,
    )?;
    let mut numbers = [
        number(estimate, 4),
        number(std_error, 3),
        number(simulation_error, 2),
    ];
    if parameter.status == Status::AtBound {
        numbers[1] = "on bound".into();
    }
    for (text, &x) in numbers.iter().zip(columns) {
        write(area, text, (x, 14), 15, HPos::Right)?;
    }
    let (low, high) = parameter.interval(0.95)?;
    let across = axis(&parameter.name, &[low, high])?;
    let labels = ticks_on(&across);
    let mut chart = ChartBuilder::on(area)
        .margin_left(180)
        .margin_right(275)
        .x_label_area_size(20)
        .build_cartesian_2d(across, -1.0..1.0)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .disable_y_axis()
        .set_all_tick_mark_size(3)
        .x_labels(6)
        .x_label_formatter(&labels)
        .axis_style(GREY)
        .label_style(font(12))
        .draw()?;
    let bar = |share: f64, half_height: f64, style: ShapeStyle| {
        let reach = share * (high - estimate);
        Rectangle::new(
            [
                (estimate - reach, half_height),
                (estimate + reach, -half_height),
            ],
            style,
        )
    };
    chart.draw_series([PathElement::new(vec![(0.0, -1.0), (0.0, 0.8)], INK)])?;
    chart.draw_series([bar(1.0, 0.3, COLOURS[0].mix(0.75).filled())])?;
    let share = simulation_error / std_error;
    chart.draw_series((share > 0.0).then(|| bar(share.min(1.0), 0.55, COLOURS[1].filled())))?;
    let colour = if share > 0.0 { COLOURS[1] } else { COLOURS[0] };
    chart.draw_series([PathElement::new(
        vec![(estimate, -0.55), (estimate, 0.55)],
        colour.stroke_width(2),
    )])?;
    Ok(())
}

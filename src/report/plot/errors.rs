//! Simulation error against the number of draws.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::{Area, COLOURS, Drawn, GREY, INK, font, shortened, svg, tick, write};
use crate::sml::{ENOUGH, Fit};
use crate::{Error, Result};

/// A parameter's simulation error in standard errors, at each number of draws.
struct Series<'a> {
    name: &'a str,
    points: Vec<(f64, f64)>,
}

/// Each parameter's simulation error, in standard errors, against the draws, as SVG.
///
/// The fits are of one model under different numbers of draws. Both axes are logarithmic. The six
/// parameters with the largest errors are named, and the rest are grey.
///
/// # Errors
///
/// When a fit has no draws or other parameters than the first, or there is no error to show.
pub fn error_plot<'a>(fits: impl IntoIterator<Item = &'a Fit>) -> Result<String> {
    let series = series(&fits.into_iter().collect::<Vec<_>>())?;
    let titles = [
        "Simulation error against draws",
        "Each estimate's standard deviation over fresh draws, as a share of its standard error.",
    ];
    svg(titles, 380, &|area| draw(area, &series))
}

fn series<'a>(fits: &[&'a Fit]) -> Result<Vec<Series<'a>>> {
    let names = |fit: &'a Fit| fit.parameters().iter().map(|one| one.name.as_str());
    let empty = |name| Series {
        name,
        points: Vec::new(),
    };
    let mut all: Vec<_> = fits
        .iter()
        .take(1)
        .flat_map(|fit| names(fit))
        .map(empty)
        .collect();
    for (position, fit) in fits.iter().enumerate() {
        let refuse = |cause| Error::invalid(format!("fit {} of the plot", position + 1), cause);
        let draws = fit
            .draws()
            .ok_or_else(|| refuse("it has no draws"))?
            .count()
            .max(1);
        if !names(fit).eq(names(fits[0])) {
            return Err(refuse("its parameters are not those of the first"));
        }
        for (series, one) in all.iter_mut().zip(fit.parameters()) {
            let share = one.simulation_error / one.std_error;
            series.points.extend(
                (1e-15..1e15)
                    .contains(&share)
                    .then_some((draws as f64, share)),
            );
        }
    }
    all.retain(|series| !series.points.is_empty());
    if all.is_empty() {
        return Err(Error::invalid(
            "the plot",
            "there is no simulation error to show",
        ));
    }
    all.iter_mut()
        .for_each(|series| series.points.sort_by(|a, b| a.0.total_cmp(&b.0)));
    all.sort_by(|a, b| b.points[0].1.total_cmp(&a.points[0].1));
    Ok(all)
}

fn draw(area: &Area, all: &[Series]) -> Drawn {
    let (mut draws, mut shares): (Vec<f64>, Vec<f64>) =
        all.iter().flat_map(|series| series.points.clone()).unzip();
    shares.push(ENOUGH);
    draws.sort_by(f64::total_cmp);
    draws.dedup();
    shares.sort_by(f64::total_cmp);
    let span = |sorted: &[f64]| sorted[0] / 1.3..sorted[sorted.len() - 1] * 1.3;
    let (across, up) = (span(&draws), span(&shares));
    let enough = vec![(across.start, ENOUGH), (across.end, ENOUGH)];
    let ticks = (-15..15).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
    let ticks = ticks.filter(|share| up.contains(share)).collect();
    let mut chart = ChartBuilder::on(area)
        .margin_top(8)
        .margin_left(14)
        .margin_right(220)
        .x_label_area_size(48)
        .y_label_area_size(76)
        .build_cartesian_2d(
            across.log_scale().with_key_points(draws),
            up.log_scale().with_key_points(ticks),
        )?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .bold_line_style(GREY.mix(0.25))
        .x_desc("draws")
        .y_desc("standard errors")
        .x_label_formatter(&tick)
        .y_label_formatter(&tick)
        .axis_style(GREY)
        .label_style(font(15))
        .draw()?;
    let key = |row: usize, name: &str, style: ShapeStyle| {
        let y = 20 + 24 * row as i32;
        area.draw(&PathElement::new(vec![(636, y), (656, y)], style))?;
        write(area, &shortened(name, 21), (664, y), 15, HPos::Left)
    };
    chart.draw_series([PathElement::new(enough, INK)])?;
    key(0, "enough draws", INK.into())?;
    for (rank, series) in all.iter().enumerate().rev() {
        let colour = COLOURS.get(rank).unwrap_or(&GREY);
        chart.draw_series([PathElement::new(
            series.points.clone(),
            colour.stroke_width(2),
        )])?;
        chart.draw_series(
            series
                .points
                .iter()
                .map(|&at| Circle::new(at, 3, colour.filled())),
        )?;
        if rank < COLOURS.len() {
            key(rank + 1, series.name, colour.stroke_width(3))?;
        }
    }
    Ok(())
}

//! SVG plots, and the look that they share.

mod coefficients;
mod densities;
mod errors;

use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub use self::coefficients::coefficient_plot;
pub use self::densities::density_plot;
pub use self::errors::error_plot;
use crate::sml::{number, printable};
use crate::{Error, Result};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const WIDTH: u32 = 840;
const INK: RGBColor = RGBColor(40, 40, 40);
const GREY: RGBColor = RGBColor(170, 170, 170);
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

/// An SVG document with a title, a line of explanation, and `height` more for `draw`.
fn svg([title, subtitle]: [&str; 2], height: u32, draw: &dyn Fn(&Area) -> Drawn) -> Result<String> {
    const TOP: u32 = 64;
    let mut text = String::new();
    let mut page = || -> Drawn {
        let root = SVGBackend::with_string(&mut text, (WIDTH, TOP + height)).into_drawing_area();
        root.fill(&WHITE)?;
        write(&root, &shortened(title, 80), (16, 20), 21, HPos::Left)?;
        write(&root, subtitle, (16, 44), 15, HPos::Left)?;
        draw(&root.margin(TOP, 0, 0, 0))?;
        Ok(root.present()?)
    };
    page().map_err(|cause| Error::invalid("the plot", cause.to_string()))?;
    Ok(text)
}

fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

fn write(area: &Area, text: &str, at: (i32, i32), size: u32, side: HPos) -> Drawn {
    Ok(area.draw_text(text, &font(size).pos(Pos::new(side, VPos::Center)), at)?)
}

/// A user's name in at most `most` characters, all of which XML allows. Both ends are kept.
fn shortened(name: &str, most: usize) -> String {
    let all: Vec<_> = printable(name)
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
        .chars()
        .collect();
    if all.len() <= most {
        return all.into_iter().collect();
    }
    let keep = (most - 1) / 2;
    all[..keep]
        .iter()
        .chain(&['…'])
        .chain(&all[all.len() - keep..])
        .collect()
}

/// An axis that holds zero and these values, with a margin.
fn axis(name: &str, values: &[f64]) -> Drawn<Range<f64>> {
    // The search for ticks does not end on an axis that is empty or not finite.
    if let Some(value) = values
        .iter()
        .find(|value| value.is_nan() || value.abs() > 1e100)
    {
        return Err(format!("`{name}` reaches {value:e}, which cannot be drawn").into());
    }
    let low = values.iter().copied().fold(0.0, f64::min);
    let high = values.iter().copied().fold(0.0, f64::max);
    let margin = if high - low > 1e-100 {
        0.06 * (high - low)
    } else {
        1.0
    };
    Ok(low - margin..high + margin)
}

/// A tick's value without trailing zeros.
fn tick(value: &f64) -> String {
    let rounded: f64 = number(*value, 4).parse().unwrap_or(*value);
    match rounded.abs() {
        0.0 | 1e-4..1e7 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

/// The same on a linear axis, whose tick at zero carries rounding error.
fn ticks_on(axis: &Range<f64>) -> impl Fn(&f64) -> String + use<> {
    let least = 1e-9 * (axis.end - axis.start);
    move |value| tick(if value.abs() < least { &0.0 } else { value })
}

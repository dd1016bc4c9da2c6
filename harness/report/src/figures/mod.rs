//! The figures of a report, one file each, and the look that they share.

mod blocks;
mod costs;
mod distributions;
mod load;
mod ranks;
mod samples;
mod startups;
mod tails;

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use skx_core::{Error, Result};

pub(crate) use self::blocks::blocks;
pub use self::blocks::{Block, NodeBlocks};
pub(crate) use self::costs::{Point, Scatter, costs};
pub(crate) use self::distributions::distributions;
pub use self::load::LoadCurve;
pub(crate) use self::load::load;
pub(crate) use self::ranks::ranks;
pub use self::samples::PodsPanel;
pub(crate) use self::samples::samples;
pub use self::startups::{StartupBar, StartupDensity};
pub(crate) use self::startups::{density, timelines};
pub(crate) use self::tails::tails;
use crate::table::{printable, shortened};

// Okabe and Ito's colours, which stay apart for colour-blind readers.
const BLUE: RGBColor = RGBColor(0, 114, 178);
const VERMILION: RGBColor = RGBColor(213, 94, 0);
const GREEN: RGBColor = RGBColor(0, 158, 115);
const INK: RGBColor = RGBColor(27, 31, 36);
const GREY: RGBColor = RGBColor(140, 149, 159);
const FAINT: RGBColor = RGBColor(234, 238, 242);

const HEADER_HEIGHT: u32 = 52;
const MIN_WIDTH: u32 = 800;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn<T = ()> = std::result::Result<T, DrawingAreaErrorKind<std::io::Error>>;

pub(crate) struct Figure {
    /// The end of its file's name.
    pub name: &'static str,
    pub heading: &'static str,
    pub caption: String,
    pub svg: String,
}

fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

/// A title and a legend, over an area of this size that `draw` fills.
fn canvas(
    title: &str,
    legend: &[(&str, RGBAColor)],
    (width, height): (u32, u32),
    draw: impl FnOnce(&Area<'_>) -> Drawn,
) -> Result<String> {
    let mut svg = String::new();
    let paint = |root: Area<'_>| {
        root.fill(&WHITE)?;
        root.draw_text(&printable(title), &font(20), (10, 8))?;
        let mut left = 10;
        for (name, colour) in legend {
            root.draw(&Rectangle::new([(left, 35), (left + 18, 43)], colour.filled()))?;
            root.draw_text(name, &font(15), (left + 24, 34))?;
            left += 44 + 7 * name.len() as i32;
        }
        draw(&root.split_vertically(HEADER_HEIGHT).1)?;
        root.present()
    };
    paint(SVGBackend::with_string(&mut svg, (width.max(MIN_WIDTH), HEADER_HEIGHT + height)).into_drawing_area())
        .map_err(|error| Error::input("drawing a figure", error))?;
    Ok(svg)
}

/// One panel, with no axes drawn yet.
fn panel<'a, 'b>(area: &'a Area<'b>, caption: &str, x: Range<f64>, y: Range<f64>) -> Drawn<Chart<'a, 'b>> {
    area.draw_text(&shortened(caption, 52), &font(16), (62, 8))?;
    ChartBuilder::on(area)
        .margin(6)
        .margin_top(26)
        .margin_right(14)
        .x_label_area_size(38)
        .y_label_area_size(56)
        .build_cartesian_2d(x, y)
}

/// Draws the axes. `x_ticks` is 0 where the caller labels that axis itself.
fn axes(chart: &mut Chart<'_, '_>, x_name: &str, y_name: &str, x_ticks: usize) -> Drawn {
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .bold_line_style(FAINT)
        .axis_style(GREY)
        .x_labels(x_ticks)
        .y_labels(5)
        .x_label_formatter(&tick)
        .y_label_formatter(&tick)
        .label_style(font(14))
        .x_desc(printable(x_name))
        .y_desc(printable(y_name))
        .draw()
}

/// The seconds in the unit that suits a span of time, and its name.
fn time_unit(span: f64) -> (f64, &'static str) {
    let units = [(86_400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
    units.into_iter().find(|(unit, _)| span >= 3.0 * unit).unwrap_or((1.0, "seconds"))
}

fn tick(value: &f64) -> String {
    let (scale, unit) = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(scale, _)| value.abs() >= 10.0 * scale)
        .unwrap_or((1.0, ""));
    format!("{}{unit}", (value / scale * 1e6).round() / 1e6 + 0.0)
}

/// A range around the values that is never empty, nor too narrow for its ticks to be told apart.
fn around(values: impl Iterator<Item = f64>) -> Range<f64> {
    let bounds = values
        .filter(|value| value.is_finite())
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let (low, high) = bounds.unwrap_or((0.0, 1.0));
    let (low, high) = (low.clamp(-1e100, 1e100), high.clamp(-1e100, 1e100));
    let margin = (0.07 * (high - low)).max(1e-3 * high.abs()).max(1e-4);
    low - margin..high + margin
}

//! Pods' start-ups: a timeline each, and the density of their latencies.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use skx_core::Result;

use super::{BLUE, Figure, GREEN, GREY, VERMILION, axes, canvas, font, panel};
use crate::table::shortened;

const COLOURS: [RGBColor; 5] = [GREY, RGBColor(230, 159, 0), BLUE, GREEN, VERMILION];
/// These two are in pixels.
const ROW: u32 = 18;
const NAMES_WIDTH: u32 = 320;
/// A few screens of them.
const MAX_BARS: usize = 200;

/// One pod's timeline.
#[derive(Debug)]
pub struct StartupBar {
    /// The pod.
    pub name: String,
    /// Each stretch: the index of its phase, and its start and end in seconds from the pod's creation.
    pub spans: Vec<(usize, i64, i64)>,
}

/// The distribution of latencies.
#[derive(Debug)]
pub struct StartupDensity {
    /// Each bin's start and end in seconds, and its density.
    pub bins: Vec<(i64, i64, f64)>,
    /// Where the slow pods begin.
    pub slow_after: f64,
}

pub(crate) fn timelines(phases: [&str; 5], all: &[StartupBar]) -> Result<Figure> {
    let length = |bar: &StartupBar| bar.spans.last().map_or(0, |span| span.2);
    let mut bars: Vec<&StartupBar> = all.iter().collect();
    bars.sort_by_key(|bar| std::cmp::Reverse(length(bar)));
    bars.truncate(MAX_BARS);
    // One pod that backs off for an hour would flatten all others.
    let longest = bars
        .first()
        .map_or(0, |bar| length(bar))
        .min(10 * bars.get(bars.len() / 2).map_or(0, |bar| length(bar)).max(3))
        .max(1);
    let (legend, rows) = (phases.into_iter().zip(COLOURS.map(Into::into)).collect::<Vec<_>>(), bars.len() as f64);
    let svg = canvas("Start-up of each pod", &legend, (1200, ROW * bars.len() as u32 + 60), |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(8)
            .margin_left(NAMES_WIDTH)
            .margin_right(20)
            .x_label_area_size(38)
            .build_cartesian_2d(0.0..longest as f64, 0.0..rows)?;
        axes(&mut chart, "seconds since its creation", "", 10)?;
        for (bar, index) in bars.iter().zip(0..) {
            let middle = rows - 0.5 - f64::from(index);
            let block = |&(phase, start, end): &(usize, i64, i64)| {
                Rectangle::new(
                    [(start.min(longest) as f64, middle - 0.35), (end.min(longest) as f64, middle + 0.35)],
                    COLOURS[phase % COLOURS.len()].filled(),
                )
            };
            chart.draw_series(bar.spans.iter().filter(|span| span.1 < longest).map(block))?;
            let top = chart.backend_coord(&(0.0, middle)).1 - area.get_base_pixel().1;
            area.draw_text(
                &shortened(&bar.name, 46),
                &font(14).pos(Pos::new(HPos::Right, VPos::Center)),
                (NAMES_WIDTH as i32 - 8, top),
            )?;
        }
        Ok(())
    })?;
    let caption = format!("The {} longest of {}. A bar that reaches the right edge may go on.", bars.len(), all.len());
    Ok(Figure { name: "timelines", heading: "Timelines", caption, svg, pdf: None })
}

pub(crate) fn density(density: &StartupDensity) -> Result<Option<Figure>> {
    let Some(&(_, end, _)) = density.bins.last() else { return Ok(None) };
    let top = 1.05 * density.bins.iter().map(|bin| bin.2).fold(0.0, f64::max);
    let svg = canvas(
        "Latency from creation to ready",
        &[("usual", BLUE.into()), ("slow", VERMILION.into())],
        (800, 280),
        |area| {
            let mut chart = panel(area, "", 0.0..end as f64, 0.0..top)?;
            axes(&mut chart, "seconds", "density", 10)?;
            let bar = |&(from, to, height): &(i64, i64, f64)| {
                let colour = if from as f64 > density.slow_after { VERMILION } else { BLUE };
                Rectangle::new([(from as f64, 0.0), (to as f64, height)], colour.filled())
            };
            chart.draw_series(density.bins.iter().filter(|bin| bin.2 > 0.0).map(bar)).map(drop)
        },
    )?;
    Ok(Some(Figure {
        pdf: None,
        name: "density",
        heading: "Latency density",
        caption: "Of the pods whose latency is known.".to_owned(),
        svg,
    }))
}

//! The input beside the band of the traces that were generated from it.

use plotters::prelude::*;
use skx_core::Result;

use super::{Area, BLUE, Backend, Drawn, INK, VERMILION, axes, canvas, panel, time_unit};

const WIDTH: u32 = 1080;
const TOTAL_HEIGHT: u32 = 320;
const WORKLOAD_HEIGHT: u32 = 200;
const COLUMNS: usize = 3;
const BAND_OPACITY: f64 = 0.25;

/// The pods of one workload, or of all, over time. Times are seconds since the samples' start.
#[derive(Debug)]
pub struct PodsPanel {
    /// What is counted.
    pub name: String,
    /// (time, pods) in the input.
    pub input: Vec<(f64, f64)>,
    /// The time, and the samples' 5%, 50% and 95% points.
    pub band: Vec<(f64, [f64; 3])>,
    /// (time, pods) in the first sample.
    pub example: Vec<(f64, f64)>,
}

/// The first panel is wide, and the others stand below it. `input` says what the input is.
pub(crate) fn samples(title: &str, input: &str, panels: &[PodsPanel]) -> Result<String> {
    let rows = panels.len().saturating_sub(1).div_ceil(COLUMNS);
    let legend = [
        (input, INK.into()),
        ("median of the samples", BLUE.into()),
        ("their 90% band", BLUE.mix(BAND_OPACITY)),
        ("the first sample", VERMILION.into()),
    ];
    canvas(title, &legend, (WIDTH, TOTAL_HEIGHT + WORKLOAD_HEIGHT * rows as u32), |area| {
        let (top, bottom) = area.split_vertically(TOTAL_HEIGHT);
        let areas = [top].into_iter().chain(bottom.split_evenly((rows.max(1), COLUMNS)));
        panels.iter().zip(areas).try_for_each(|(own, area)| draw(&area, own))
    })
}

fn draw<B: Backend>(area: &Area<B>, own: &PodsPanel) -> Drawn {
    let band = |place: usize| own.band.iter().map(move |(time, values)| (*time, values[place]));
    let points = || own.input.iter().chain(&own.example).copied().chain(band(2));
    let (first, last) = points().fold((0.0, 1.0), |(first, last), (time, _)| (time.min(first), time.max(last)));
    let most = points().map(|(_, pods)| pods).fold(1.0, f64::max);
    let (unit, unit_name) = time_unit(last - first);
    let mut chart = panel(area, &own.name, first / unit..last / unit, 0.0..1.07 * most)?;
    axes(&mut chart, &format!("{unit_name} since the samples' start"), "pods", 7)?;

    chart.draw_series([Polygon::new(
        [corners(band(0), unit), corners(band(2).rev(), unit)].concat(),
        BLUE.mix(BAND_OPACITY),
    )])?;
    chart.draw_series(LineSeries::new(corners(own.example.iter().copied(), unit), VERMILION.stroke_width(1)))?;
    chart.draw_series(LineSeries::new(corners(band(1), unit), BLUE.stroke_width(2)))?;
    chart.draw_series(LineSeries::new(corners(own.input.iter().copied(), unit), INK.stroke_width(2)))?;
    Ok(())
}

/// The points, with their times in `unit`, less those inside a level stretch, which only make the file larger.
fn corners(points: impl Iterator<Item = (f64, f64)>, unit: f64) -> Vec<(f64, f64)> {
    let points: Vec<_> = points.map(|(time, pods)| (time / unit, pods)).collect();
    let level_stretches = points.chunk_by(|a, b| a.1 == b.1);
    level_stretches.flat_map(|level| level.iter().step_by((level.len() - 1).max(1))).copied().collect()
}

//! The input beside the band of the traces that were generated from it.

use plotters::prelude::*;
use skx_core::Result;
use skx_core::summary::SAMPLES_FOR_A_BAND;

use super::time_axis::TimeAxis;
use super::{Area, BLUE, Backend, Drawn, INK, VERMILION, canvas, panel};

const WIDTH: u32 = 1080;
const TOTAL_HEIGHT: u32 = 240;
const WORKLOAD_HEIGHT: u32 = 200;
const COLUMNS: usize = 3;
const BAND_OPACITY: f64 = 0.25;

/// What `generate --plot` draws.
#[derive(Debug)]
pub struct SamplesPlot {
    /// Its heading.
    pub title: String,
    /// What the input is called, if it is drawn.
    pub input: Option<String>,
    /// How many samples it shows.
    pub samples: usize,
    /// When the samples start, in Unix seconds.
    pub start: i64,
    /// The cluster's totals, each of which gets the whole width.
    pub totals: Vec<SamplesPanel>,
    /// Single workloads, which stand below those.
    pub workloads: Vec<SamplesPanel>,
}

/// The pods or the requests of one workload, or of all, over time. Times are seconds since the samples' start.
#[derive(Debug)]
pub struct SamplesPanel {
    /// What is counted.
    pub name: String,
    /// Such as `cores`.
    pub unit: &'static str,
    /// (time, amount) in the input.
    pub input: Vec<(f64, f64)>,
    /// The time, and the samples' 5%, 50% and 95% points.
    pub band: Vec<(f64, [f64; 3])>,
    /// (time, amount) in the first sample.
    pub example: Vec<(f64, f64)>,
}

pub(crate) fn samples(plot: &SamplesPlot) -> Result<String> {
    let (rows, totals_height) = (plot.workloads.len().div_ceil(COLUMNS), TOTAL_HEIGHT * plot.totals.len() as u32);
    let of_samples = [
        ("median of the samples", BLUE.into()),
        (if plot.samples < SAMPLES_FOR_A_BAND { "their range" } else { "their 90% band" }, BLUE.mix(BAND_OPACITY)),
        ("the first sample", VERMILION.into()),
    ];
    let legend: Vec<_> = plot.input.iter().map(|input| (input.as_str(), INK.into())).chain(of_samples).collect();
    canvas(&plot.title, &legend, (WIDTH, totals_height + WORKLOAD_HEIGHT * rows as u32), |area| {
        let (top, bottom) = area.split_vertically(totals_height);
        let totals = plot.totals.iter().zip(top.split_evenly((plot.totals.len(), 1)));
        let workloads = plot.workloads.iter().zip(bottom.split_evenly((rows.max(1), COLUMNS)));
        totals.chain(workloads).try_for_each(|(own, area)| draw(&area, own, plot.start))
    })
}

fn draw<B: Backend>(area: &Area<B>, own: &SamplesPanel, start: i64) -> Drawn {
    let band = |place: usize| own.band.iter().map(move |(time, values)| (*time, values[place]));
    let points = || own.input.iter().chain(&own.example).copied().chain(band(2));
    let (first, last) = points().fold((0.0, 1.0), |(first, last), (time, _)| (time.min(first), time.max(last)));
    let most = Some(points().map(|(_, amount)| amount).fold(0.0, f64::max)).filter(|most| *most > 0.0).unwrap_or(1.0);
    let axis = TimeAxis::new(first..last, Some(start));
    let (mut chart, unit) = (panel(area, &own.name, axis.range(), 0.0..1.07 * most)?, axis.unit);
    axis.draw(&mut chart, "the samples' start", own.unit)?;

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
    let points: Vec<_> = points.map(|(time, amount)| (time / unit, amount)).collect();
    let level_stretches = points.chunk_by(|a, b| a.1 == b.1);
    level_stretches.flat_map(|level| level.iter().step_by((level.len() - 1).max(1))).copied().collect()
}

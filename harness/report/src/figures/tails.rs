//! The real tail over each ensemble's band.

use plotters::prelude::*;
use skx_core::{Band, FigureData, Measure, Result};

use super::time_axis::TimeAxis;
use super::{Area, BLUE, Backend, Drawn, Figure, GREY, INK, VERMILION, around, canvas, column_page, panel, pdf};

const PANEL: (u32, u32) = (400, 230);
const COLUMN_PANEL_HEIGHT: u32 = 180;
const PANELS_ON_A_PAGE: usize = 3;
const BAND_OPACITY: f64 = 0.25;

/// What is drawn, and whether over dates.
#[derive(Clone, Copy)]
struct Axes {
    measure: Measure,
    is_dated: bool,
}

/// The replicas, over the time since the cut, as a paper has them.
pub(crate) fn tails(title: &str, ensembles: &[(&str, &FigureData)]) -> Result<Option<Figure>> {
    figure(title, ensembles, Axes { measure: Measure::Replicas, is_dated: false })
}

/// A figure of the replicas and one of each resource that is requested, over dates.
pub(crate) fn dated_tails(title: &str, ensembles: &[(&str, &FigureData)]) -> Result<Vec<Figure>> {
    let of_measure = |measure: Measure| {
        let requests = ensembles.iter().flat_map(|(name, all)| all.requests.iter().map(move |own| (*name, own)));
        let requests = requests.filter(|(_, (own, _))| *own == measure).map(|(name, (_, totals))| (name, totals));
        let own = if measure == Measure::Replicas { ensembles.to_vec() } else { requests.collect() };
        figure(title, &own, Axes { measure, is_dated: true }).transpose()
    };
    Measure::ALL.into_iter().filter_map(of_measure).collect()
}

fn figure(title: &str, ensembles: &[(&str, &FigureData)], axes: Axes) -> Result<Option<Figure>> {
    if ensembles.is_empty() {
        return Ok(None);
    }
    let columns = if ensembles.len() == 4 { 2 } else { ensembles.len().min(3) };
    let rows = ensembles.len().div_ceil(columns);
    let legend = [
        ("real", INK.into()),
        ("median of the samples", BLUE.into()),
        ("their 90% band", BLUE.mix(BAND_OPACITY)),
        ("cut", GREY.into()),
        ("divergence point", VERMILION.into()),
    ];
    let svg = canvas(title, &legend, (PANEL.0 * columns as u32, PANEL.1 * rows as u32), |area| {
        let mut panels = ensembles.iter().zip(area.split_evenly((rows, columns)));
        panels.try_for_each(|((name, figure_data), area)| draw(&area, name, figure_data, ensembles, axes))
    })?;
    let page = |own: &[(&str, &FigureData)]| {
        column_page(title, &legend, COLUMN_PANEL_HEIGHT * own.len() as u32, |area| {
            let mut panels = own.iter().zip(area.split_evenly((own.len(), 1)));
            panels.try_for_each(|((name, figure_data), area)| draw(&area, name, figure_data, ensembles, axes))
        })
    };
    let pdf = Some(pdf::document(ensembles.chunks(PANELS_ON_A_PAGE).map(page).collect::<Result<_>>()?));
    let caption = format!(
        "The total {} of the compared workloads. The divergence point is the first of three grid points in a row at which \
         the real total is outside the band.",
        axes.measure.total_name()
    );
    let (name, heading) = match axes.measure {
        Measure::Replicas => ("tail", "The real tail over the samples"),
        Measure::Cpu => ("cpu", "Requested CPU"),
        Measure::Memory => ("memory", "Requested memory"),
        Measure::Gpu => ("gpu", "Requested GPUs"),
    };
    Ok(Some(Figure { name, heading, caption, svg, pdf }))
}

/// Every panel has the scale of `all`.
fn draw<B: Backend>(
    area: &Area<B>,
    name: &str,
    figure_data: &FigureData,
    all: &[(&str, &FigureData)],
    axes: Axes,
) -> Drawn {
    let (first, last) = (
        figure_data.prefix.first().map_or(0.0, |point| point.0),
        figure_data.band.last().map_or(0.0, |point| point.time).max(1.0),
    );
    let axis = TimeAxis::new(first..last, axes.is_dated.then_some(figure_data.start));
    let bands = all.iter().flat_map(|(_, other)| &other.band).flat_map(|point| [point.real, point.low, point.high]);
    let heights = around(bands.chain(figure_data.prefix.iter().map(|point| point.1)));
    let (mut chart, unit) = (panel(area, name, axis.range(), heights.clone())?, axis.unit);
    let since = if figure_data.prefix.is_empty() { "the start" } else { "the cut" };
    axis.draw(&mut chart, since, axes.measure.unit().0)?;

    let line = |value: fn(&Band) -> f64| figure_data.band.iter().map(move |point| (point.time / unit, value(point)));
    let outline: Vec<_> = line(|point| point.low).chain(line(|point| point.high).rev()).collect();
    chart.draw_series([Polygon::new(outline, BLUE.mix(BAND_OPACITY))])?;
    let upright = |time: f64, colour: RGBColor| {
        PathElement::new([(time / unit, heights.start), (time / unit, heights.end)], colour.stroke_width(1))
    };
    chart.draw_series(figure_data.prefix.first().map(|_| upright(0.0, GREY)))?;
    chart.draw_series(LineSeries::new(line(|point| point.median), BLUE.stroke_width(2)))?;
    let prefix = figure_data.prefix.iter().map(|&(time, total)| (time / unit, total));
    chart.draw_series(LineSeries::new(prefix.chain(line(|point| point.real)), INK.stroke_width(1)))?;
    if let Some(point) = figure_data.band.iter().find(|point| Some(point.time) == figure_data.divergence) {
        chart.draw_series([upright(point.time, VERMILION)])?;
        chart.draw_series([Circle::new((point.time / unit, point.real), 4, VERMILION.filled())])?;
    }
    Ok(())
}

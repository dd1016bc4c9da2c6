//! A cluster's utilisation and its waiting pods, over time.

use plotters::prelude::*;
use skx_core::Result;

use super::{BLUE, Figure, GREEN, INK, VERMILION, axes, canvas, panel, time_unit};

const PANEL: (u32, u32) = (560, 210);
const COLOURS: [(&str, RGBColor); 3] = [("CPU", BLUE), ("memory", VERMILION), ("GPU", GREEN)];

/// One replay over time.
#[derive(Debug)]
pub struct LoadCurve {
    /// What was replayed, and on what.
    pub name: String,
    /// How long it lasted.
    pub seconds: f64,
    /// For each of some equal steps: the shares of CPU, memory and GPU in use, and the pods that wait.
    pub steps: Vec<[f64; 4]>,
}

pub(crate) fn load(curves: &[LoadCurve]) -> Result<Figure> {
    let legend = COLOURS.map(|(name, colour)| (name, colour.into()));
    let svg = canvas("Requests over capacity", &legend, (2 * PANEL.0, PANEL.1 * curves.len() as u32), |area| {
        for (curve, areas) in curves.iter().zip(area.split_evenly((curves.len(), 2)).chunks(2)) {
            let (unit, name) = time_unit(curve.seconds);
            let (span, count) = (curve.seconds.max(1.0) / unit, curve.steps.len() as f64);
            let stairs = |value: &dyn Fn(&[f64; 4]) -> f64| {
                let ends = |(step, index): (&[f64; 4], u32)| {
                    [index, index + 1].map(|at| (span * f64::from(at) / count, value(step)))
                };
                curve.steps.iter().zip(0..).flat_map(ends).collect::<Vec<_>>()
            };
            let mut chart = panel(&areas[0], &curve.name, 0.0..span, 0.0..102.0)?;
            axes(&mut chart, name, "%", 8)?;
            for (index, (_, colour)) in
                COLOURS.iter().enumerate().filter(|(index, _)| curve.steps.iter().any(|step| step[*index] > 0.0))
            {
                chart.draw_series(LineSeries::new(stairs(&|step| 100.0 * step[index]), colour.stroke_width(2)))?;
            }
            let most = curve.steps.iter().map(|step| step[3]).fold(1.0, f64::max);
            let mut chart = panel(&areas[1], "", 0.0..span, 0.0..1.05 * most)?;
            axes(&mut chart, name, "pods waiting", 8)?;
            chart.draw_series(LineSeries::new(stairs(&|step| step[3]), INK.stroke_width(2)))?;
        }
        Ok(())
    })?;
    Ok(Figure {
        pdf: None,
        name: "load",
        heading: "Utilisation over time",
        caption: "Each step is a mean over its time.".to_owned(),
        svg,
    })
}

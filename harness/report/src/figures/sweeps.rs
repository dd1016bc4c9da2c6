//! Each score against each swept number, with a line for each combination of the other swept keys.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use skx_core::Result;
use skx_core::summary::sorted;

use super::markers::{draw_marker, marker_colour};
use super::{Area, Backend, Drawn, Figure, around, axes, canvas, font, panel, tick};
use crate::table::shortened;

const PANEL: (u32, u32) = (300, 230);
const COLUMNS: usize = 4;
const LABEL_WIDTH: i32 = 26;
const KEY_LINE: u32 = 16;

/// One swept number.
pub(crate) struct Sweep {
    /// The entry's name, if it has one, and the key.
    pub heading: String,
    pub key: String,
    pub lines: Vec<Line>,
}

pub(crate) struct Line {
    pub name: String,
    /// The number, with the mean of each score there, from the lowest number up.
    pub points: Vec<(f64, Vec<Option<f64>>)>,
}

impl Sweep {
    fn key_height(&self) -> u32 {
        KEY_LINE * (self.lines.len().div_ceil(COLUMNS) as u32 + 2)
    }
}

pub(crate) fn sweeps(title: &str, scores: &[&str], sweeps: &[Sweep]) -> Result<Option<Figure>> {
    if sweeps.is_empty() || scores.is_empty() {
        return Ok(None);
    }
    let rows = scores.len().div_ceil(COLUMNS);
    let height = |sweep: &Sweep| sweep.key_height() + PANEL.1 * rows as u32;
    let svg = canvas(title, &[], (PANEL.0 * COLUMNS as u32, sweeps.iter().map(height).sum()), |area| {
        let mut rest = area.clone();
        for sweep in sweeps {
            let (own, below) = rest.split_vertically(height(sweep));
            let (key, panels) = own.split_vertically(sweep.key_height());
            draw_key(&key, sweep)?;
            for ((score, name), area) in scores.iter().enumerate().zip(panels.split_evenly((rows, COLUMNS))) {
                draw(&area, sweep, score, name)?;
            }
            rest = below;
        }
        Ok(())
    })?;
    let caption =
        "The mean of each score against each swept number. A line holds the other swept keys fixed.".to_owned();
    Ok(Some(Figure { name: "sweeps", heading: "Scores against the swept numbers", caption, svg, pdf: None }))
}

fn draw_key<B: Backend>(area: &Area<B>, sweep: &Sweep) -> Drawn {
    area.draw_text(&shortened(&sweep.heading, 120), &font(17), (10, 4))?;
    for (index, line) in sweep.lines.iter().enumerate().filter(|(_, line)| !line.name.is_empty()) {
        let (x, y) = (16 + (index % COLUMNS) as i32 * PANEL.0 as i32, (2 + index / COLUMNS) as i32 * KEY_LINE as i32);
        draw_marker(area, (x, y), Some(index))?;
        area.draw_text(&shortened(&line.name, 44), &font(14).pos(Pos::new(HPos::Left, VPos::Center)), (x + 10, y))?;
    }
    Ok(())
}

fn draw<B: Backend>(area: &Area<B>, sweep: &Sweep, score: usize, name: &str) -> Drawn {
    let all = || sweep.lines.iter().flat_map(|line| &line.points);
    let numbers = sorted(all().map(|(number, _)| *number));
    // Counts are mostly swept by doubling, and shares by adding.
    let x = |number: f64| if numbers[0] >= 1.0 { number.ln() } else { number };
    let heights = around(all().filter_map(|(_, means)| means[score]));
    let mut chart = panel(area, name, around(numbers.iter().copied().map(x)), heights.clone())?;
    axes(&mut chart, &sweep.key, "", 0)?;
    let ((left, top), mut last_label) = (area.get_base_pixel(), i32::MIN);
    for number in &numbers {
        let (x, y) = chart.backend_coord(&(x(*number), heights.start));
        if x >= last_label + LABEL_WIDTH {
            area.draw_text(&tick(number), &font(14).pos(Pos::new(HPos::Center, VPos::Top)), (x - left, y - top + 8))?;
            last_label = x;
        }
    }
    for (index, line) in sweep.lines.iter().enumerate() {
        let points: Vec<(f64, f64)> =
            line.points.iter().filter_map(|(number, means)| Some((x(*number), means[score]?))).collect();
        chart.draw_series(LineSeries::new(points.iter().copied(), marker_colour(Some(index))))?;
        for point in &points {
            let (x, y) = chart.backend_coord(point);
            draw_marker(area, (x - left, y - top), Some(index))?;
        }
    }
    Ok(())
}

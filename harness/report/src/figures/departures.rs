//! Workloads against time: where each one's real replicas leave their band.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use skx_core::{FigureData, Result};

use super::{Area, BLUE, Backend, Drawn, FAINT, Figure, GREY, INK, VERMILION, canvas, font, tick, time_unit};
use crate::table::shortened;

const PANEL_WIDTH: u32 = 560;
const NAME_WIDTH: u32 = 230;
const ROW_HEIGHT: u32 = 16;
/// For a panel's caption and its axis.
const MARGINS: u32 = 70;

pub(crate) fn departures(title: &str, ensembles: &[(&str, &FigureData)]) -> Result<Option<Figure>> {
    let ensembles: Vec<_> = ensembles.iter().filter(|(_, own)| !own.workloads.is_empty()).collect();
    let Some(rows) = ensembles.iter().map(|(_, own)| own.workloads.len()).max() else { return Ok(None) };
    let all = ensembles.iter().flat_map(|(_, own)| &own.workloads).flat_map(|own| &own.beyond);
    let furthest = all.fold(1.0, |most, replicas| replicas.abs().max(most));
    let grid = (ensembles.len().div_ceil(2), ensembles.len().min(2));
    let size = (PANEL_WIDTH * grid.1 as u32, (MARGINS + ROW_HEIGHT * rows as u32) * grid.0 as u32);
    let legend = [
        ("real above the band", VERMILION.into()),
        ("within it", FAINT.into()),
        ("below it", BLUE.into()),
        ("divergence point", INK.into()),
    ];
    let svg = canvas(title, &legend, size, |area| {
        let mut panels = ensembles.iter().zip(area.split_evenly(grid));
        panels.try_for_each(|((name, own), area)| draw(&area, name, own, rows, furthest))
    })?;
    let caption = format!(
        "Each workload's real replicas against the 90% band of its own in the samples. The worst workloads are shown, and \
         the worst of all is on top. The darkest colour is {furthest:.0} replicas outside the band."
    );
    Ok(Some(Figure { name: "workloads", heading: "Where each workload departs", caption, svg, pdf: None }))
}

fn draw<B: Backend>(area: &Area<B>, name: &str, data: &FigureData, rows: usize, furthest: f32) -> Drawn {
    let span = data.band.last().map_or(1.0, |point| point.time.max(1.0));
    let (unit, unit_name) = time_unit(span);
    area.draw_text(&shortened(name, 70), &font(16), (10, 8))?;
    let mut chart = ChartBuilder::on(area)
        .margin_top(28)
        .margin_left(NAME_WIDTH)
        .margin_right(14)
        .x_label_area_size(38)
        .build_cartesian_2d(0.0..span / unit, 0.0..rows as f64)?;
    let mut mesh = chart.configure_mesh();
    mesh.disable_mesh()
        .axis_style(GREY)
        .x_labels(6)
        .x_label_formatter(&tick)
        .label_style(font(14))
        .x_desc(unit_name)
        .draw()?;
    for (row, own) in data.workloads.iter().enumerate() {
        let (top, width) = ((rows - row) as f64, span / unit / own.beyond.len() as f64);
        let mut left = 0.0;
        for alike in own.beyond.chunk_by(|a, b| a == b) {
            let (darkness, right) =
                (0.3 + 0.7 * f64::from(alike[0].abs() / furthest), left + width * alike.len() as f64);
            let colour = match alike[0] {
                0.0 => FAINT.into(),
                replicas => if replicas > 0.0 { VERMILION } else { BLUE }.mix(darkness),
            };
            chart.draw_series([Rectangle::new([(left, top - 0.08), (right, top - 0.92)], colour.filled())])?;
            left = right;
        }
        let mark = |time: f64| Circle::new((time / unit - width / 2.0, top - 0.5), 3, INK.filled());
        chart.draw_series(own.divergence.map(mark))?;
        let ((x, y), (left, upper)) = (chart.backend_coord(&(0.0, top - 0.5)), area.get_base_pixel());
        let style = font(14).pos(Pos::new(HPos::Right, VPos::Center));
        area.draw_text(&shortened(&own.workload, 36), &style, (x - left - 6, y - upper))?;
    }
    Ok(())
}

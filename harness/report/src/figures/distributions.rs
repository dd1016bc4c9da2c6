//! Real and synthetic distributions, side by side.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use skx_core::{FigureData, Histogram, Result};

use super::{Area, BLUE, Backend, Drawn, Figure, INK, axes, canvas, column_page, font, panel, pdf};

const PANEL: (u32, u32) = (400, 170);

pub(crate) fn distributions(title: &str, ensembles: &[(&str, &FigureData)]) -> Result<Option<Figure>> {
    let rows: Vec<_> = ensembles.iter().filter(|(_, figure_data)| !figure_data.histograms.is_empty()).collect();
    let Some(columns) = rows.iter().map(|(_, figure_data)| figure_data.histograms.len()).max() else { return Ok(None) };
    let legend = [("real", INK.into()), ("synthetic", BLUE.into())];
    let top = |column: usize| {
        let alike = rows.iter().filter_map(|(_, other)| other.histograms.get(column));
        alike.flat_map(percentages).flatten().fold(1.0, f64::max)
    };
    let tops: Vec<f64> = (0..columns).map(top).collect();
    let svg = canvas(title, &legend, (PANEL.0 * columns as u32, PANEL.1 * rows.len() as u32), |area| {
        let areas = area.split_evenly((rows.len(), columns));
        rows.iter().zip(areas.chunks(columns)).try_for_each(|(row, areas)| draw_each(areas, row, &tops))
    })?;
    let page = |row: &&(&str, &FigureData)| {
        column_page(title, &legend, PANEL.1 * columns as u32, |area| {
            draw_each(&area.split_evenly((columns, 1)), row, &tops)
        })
    };
    let pdf = Some(pdf::document(rows.iter().map(page).collect::<Result<_>>()?));
    let caption = "Changes of replicas in the real tail, and in all samples together.".to_owned();
    Ok(Some(Figure { name: "distributions", heading: "Distributions", caption, svg, pdf }))
}

/// The histograms of one ensemble.
fn draw_each<B: Backend>(areas: &[Area<B>], (name, figure_data): &(&str, &FigureData), tops: &[f64]) -> Drawn {
    let mut panels = figure_data.histograms.iter().zip(areas).enumerate();
    panels.try_for_each(|(column, (histogram, area))| {
        draw(area, if column == 0 { name } else { "" }, histogram, tops[column])
    })
}

/// Each bin's share of the real count, and of the synthetic one.
fn percentages(histogram: &Histogram) -> Vec<[f64; 2]> {
    let counts = || histogram.bins.iter().map(|(_, real, synthetic)| [*real as f64, *synthetic as f64]);
    let totals = [0, 1].map(|side| counts().map(|pair| pair[side]).sum::<f64>().max(1.0));
    counts().map(|pair| [0, 1].map(|side| 100.0 * pair[side] / totals[side])).collect()
}

fn draw<B: Backend>(area: &Area<B>, name: &str, histogram: &Histogram, top: f64) -> Drawn {
    let mut chart = panel(area, name, 0.0..histogram.bins.len().max(1) as f64, 0.0..1.05 * top)?;
    axes(&mut chart, &histogram.name, "%", 0)?;
    let is_crowded = area.dim_in_pixel().0 < PANEL.0 && histogram.bins.len() > 9;
    let label_style = font(12).pos(Pos::new(HPos::Center, VPos::Top));
    for (index, (shares, (label, ..))) in percentages(histogram).into_iter().zip(&histogram.bins).enumerate() {
        let middle = index as f64 + 0.5;
        let bars = shares.into_iter().zip([(-0.38, INK), (0.38, BLUE)]).filter(|(share, _)| *share > 0.0);
        chart.draw_series(
            bars.map(|(share, (side, colour))| {
                Rectangle::new([(middle, 0.0), (middle + side, share)], colour.filled())
            }),
        )?;
        let ((x, y), (left, upper)) = (chart.backend_coord(&(middle, 0.0)), area.get_base_pixel());
        let is_lowered = is_crowded && index % 2 == 1;
        area.draw_text(label, &label_style, (x - left, y - upper + if is_lowered { 14 } else { 5 }))?;
    }
    Ok(())
}

//! Cost against fidelity: one numbered point for each variant.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use skx_core::Result;

use super::{Area, BLUE, Drawn, Figure, GREY, around, axes, canvas, font, panel};
use crate::table::shortened;

const PANEL: (u32, u32) = (440, 340);
const KEY_WIDTH: u32 = 320;
const KEY_LINE: u32 = 16;

pub(crate) struct Scatter {
    pub cost: String,
    pub fidelity: String,
    pub points: Vec<Point>,
}

pub(crate) struct Point {
    /// An index into the names.
    pub variant: usize,
    pub cost: f64,
    pub fidelity: f64,
    pub interval: Option<(f64, f64)>,
}

pub(crate) fn costs(title: &str, names: &[&str], scatters: &[Scatter]) -> Result<Option<Figure>> {
    let scatters: Vec<_> = scatters.iter().filter(|scatter| !scatter.points.is_empty()).collect();
    let Some(first) = scatters.first() else { return Ok(None) };
    let (width, height) = (PANEL.0 * scatters.len() as u32, PANEL.1.max(KEY_LINE * (names.len() as u32 + 2)));
    let svg = canvas(title, &[], (width + KEY_WIDTH, height), |area| {
        let (plots, key) = area.split_horizontally(width);
        for (name, index) in names.iter().zip(0..) {
            key.draw_text(
                &format!("{}: {}", index + 1, shortened(name, 44)),
                &font(15),
                (10, ((index + 1) * KEY_LINE) as i32),
            )?;
        }
        scatters
            .iter()
            .zip(plots.split_evenly((1, scatters.len())))
            .try_for_each(|(scatter, area)| draw(&area, scatter))
    })?;
    let costs: Vec<&str> = scatters.iter().map(|scatter| scatter.cost.as_str()).collect();
    let bars = if first.points.iter().any(|point| point.interval.is_some()) { ", with 95% intervals" } else { "" };
    let caption = format!("{}{bars}, against {}.", first.fidelity, costs.join(" and "));
    Ok(Some(Figure { name: "cost", heading: "Cost against fidelity", caption, svg }))
}

fn draw(area: &Area<'_>, scatter: &Scatter) -> Drawn {
    let points = &scatter.points;
    let (least, most) =
        points.iter().fold((f64::MAX, 0f64), |(least, most), point| (least.min(point.cost), most.max(point.cost)));
    // Costs that differ many times over would otherwise hide each other. A count may be 0, so 1 is added to it.
    let offset = if most > 1000.0 { 1.0 } else { 0.0 };
    let is_wide = least + offset > 0.0 && most > 20.0 * (least + offset);
    let x = |point: &Point| if is_wide { (point.cost + offset).log10() } else { point.cost };
    let x_name = match (is_wide, offset > 0.0) {
        (false, _) => scatter.cost.clone(),
        (true, false) => format!("log10({})", scatter.cost),
        (true, true) => format!("log10(1 + {})", scatter.cost),
    };
    let ends = |point: &Point| point.interval.unwrap_or((point.fidelity, point.fidelity));
    let mut chart = panel(
        area,
        "",
        around(points.iter().map(x)),
        around(points.iter().flat_map(|point| <[f64; 2]>::from(ends(point)))),
    )?;
    axes(&mut chart, &x_name, &scatter.fidelity, 6)?;
    chart.draw_series(
        points
            .iter()
            .map(|point| PathElement::new([(x(point), ends(point).0), (x(point), ends(point).1)], BLUE.mix(0.45))),
    )?;
    chart.draw_series(points.iter().map(|point| Circle::new((x(point), point.fidelity), 4, BLUE.filled())))?;
    let origin = area.get_base_pixel();
    let pixel = |point: &Point| chart.backend_coord(&(x(point), point.fidelity));
    let mut taken: Vec<_> = points.iter().map(pixel).map(|(x, y)| (x - origin.0, y - origin.1)).collect();
    for (index, point) in points.iter().enumerate() {
        let (own, label) = (taken[index], free_place(taken[index], &taken));
        let near_label = (label.0 - (label.0 - own.0).clamp(-8, 8), label.1 - (label.1 - own.1).clamp(-6, 6));
        area.draw(&PathElement::new([own, near_label], GREY))?;
        area.draw_text(&(point.variant + 1).to_string(), &font(14).pos(Pos::new(HPos::Center, VPos::Center)), label)?;
        taken.push(label);
    }
    Ok(())
}

/// The first place on a spiral around a point at which a number covers no other number or point.
fn free_place((x, y): (i32, i32), taken: &[(i32, i32)]) -> (i32, i32) {
    let spiral = (0..200).map(f64::from).map(|turn| (14.0 + turn / 3.0, 0.7 * turn - 0.6));
    let mut places =
        spiral.map(|(radius, angle)| (x + (radius * angle.cos()) as i32, y + (radius * angle.sin()) as i32));
    let is_free =
        |place: &(i32, i32)| taken.iter().all(|other| (place.0 - other.0).abs() > 15 || (place.1 - other.1).abs() > 10);
    places.find(is_free).unwrap_or((x + 12, y - 8))
}

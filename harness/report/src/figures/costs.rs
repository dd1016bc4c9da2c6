//! Cost against fidelity: one point for each variant. Colour and marker show its order, and a number the rest.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use skx_core::Result;

use super::log_axis::LogAxis;
use super::markers::{draw_marker, marker_colour};
use super::{Area, Backend, Drawn, Figure, GREY, around, axes, canvas, column_page, font, panel, pdf};
use crate::table::shortened;

const PANEL: (u32, u32) = (440, 340);
const COLUMN_PANEL_HEIGHT: u32 = 300;
const KEY_WIDTH: u32 = 320;
const KEY_LINE: u32 = 16;
/// The longest name that fits half a column.
const HALF_COLUMN_CHARACTERS: usize = 27;

pub(crate) struct Scatter {
    pub cost: String,
    pub fidelity: String,
    pub points: Vec<Point>,
    /// Whether costs are compared by their ratios, so that the axis is logarithmic where it can be.
    pub is_ratio_scale: bool,
}

pub(crate) struct Point {
    /// An index into the names.
    pub variant: usize,
    pub cost: f64,
    pub fidelity: f64,
    pub interval: Option<(f64, f64)>,
}

/// A variant's name, and the part of it that is a swept ordering.
pub(crate) type Named<'a> = (&'a str, Option<&'a str>);

#[derive(Default)]
struct Key {
    orders: Vec<String>,
    /// The names without their orders.
    settings: Vec<String>,
    /// Each variant's place in both lists.
    places: Vec<(Option<usize>, usize)>,
}

impl Key {
    fn of(names: &[Named<'_>]) -> Self {
        let place = |list: &mut Vec<String>, name: String| {
            list.iter().position(|known| *known == name).unwrap_or_else(|| {
                list.push(name);
                list.len() - 1
            })
        };
        let mut key = Self::default();
        for &(name, order) in names {
            let setting = name.split('/').filter(|part| Some(*part) != order).collect::<Vec<_>>().join("/");
            let setting = if setting.is_empty() { "each order".to_owned() } else { setting };
            key.places
                .push((order.map(|order| place(&mut key.orders, order.to_owned())), place(&mut key.settings, setting)));
        }
        key
    }

    /// The orders and then the settings, in `columns` columns.
    fn draw<B: Backend>(&self, area: &Area<B>, columns: usize) -> Drawn {
        let width = area.dim_in_pixel().0 as usize / columns;
        let at = |entry: usize| {
            (
                (10 + entry / self.lines(columns) * width) as i32,
                (entry % self.lines(columns) + 1) as i32 * KEY_LINE as i32,
            )
        };
        let style = font(14).pos(Pos::new(HPos::Left, VPos::Center));
        for (index, order) in self.orders.iter().enumerate() {
            let (x, y) = at(index);
            draw_marker(area, (x + 5, y), Some(index))?;
            area.draw_text(&shortened(order, 44), &style, (x + 15, y))?;
        }
        for (index, setting) in self.settings.iter().enumerate() {
            area.draw_text(
                &format!("{}: {}", index + 1, shortened(setting, 44)),
                &style,
                at(self.orders.len() + index),
            )?;
        }
        Ok(())
    }

    fn lines(&self, columns: usize) -> usize {
        let lines = (self.orders.len() + self.settings.len()).div_ceil(columns);
        lines.max(self.orders.len())
    }

    fn height(&self, columns: usize) -> u32 {
        KEY_LINE * (self.lines(columns) as u32 + 1)
    }
}

pub(crate) fn costs(title: &str, names: &[Named<'_>], scatters: &[Scatter]) -> Result<Option<Figure>> {
    let scatters: Vec<_> = scatters.iter().filter(|scatter| !scatter.points.is_empty()).collect();
    let Some(first) = scatters.first() else { return Ok(None) };
    let (key, width) = (Key::of(names), PANEL.0 * scatters.len() as u32);
    let svg = canvas(title, &[], (width + KEY_WIDTH, PANEL.1.max(key.height(1))), |area| {
        let (plots, right) = area.split_horizontally(width);
        key.draw(&right, 1)?;
        scatters
            .iter()
            .zip(plots.split_evenly((1, scatters.len())))
            .try_for_each(|(scatter, area)| draw(&area, scatter, &key))
    })?;
    let is_short = |name: &String| name.chars().count() <= HALF_COLUMN_CHARACTERS;
    let columns = if key.orders.iter().chain(&key.settings).all(is_short) { 2 } else { 1 };
    // A long key would push the figure off a paper's page, so it gets a page of its own.
    let is_key_apart = key.height(columns) > 3 * COLUMN_PANEL_HEIGHT / 2;
    let page = |scatter: &&Scatter| {
        column_page(title, &[], COLUMN_PANEL_HEIGHT + if is_key_apart { 0 } else { key.height(columns) }, |area| {
            let (plot, below) = area.split_vertically(COLUMN_PANEL_HEIGHT);
            draw(&plot, scatter, &key)?;
            if is_key_apart { Ok(()) } else { key.draw(&below, columns) }
        })
    };
    let key_page = is_key_apart.then(|| column_page(title, &[], key.height(columns), |area| key.draw(area, columns)));
    let pdf = Some(pdf::document(scatters.iter().map(page).chain(key_page).collect::<Result<_>>()?));
    let costs: Vec<&str> = scatters.iter().map(|scatter| scatter.cost.as_str()).collect();
    let bars = if first.points.iter().any(|point| point.interval.is_some()) { ", with 95% intervals" } else { "" };
    let caption = format!("{}{bars}, against {}.", first.fidelity, costs.join(" and "));
    Ok(Some(Figure { name: "cost", heading: "Cost against fidelity", caption, svg, pdf }))
}

fn draw<B: Backend>(area: &Area<B>, scatter: &Scatter, key: &Key) -> Drawn {
    let points = &scatter.points;
    let log_axis = LogAxis::over(points.iter().map(|point| point.cost), scatter.is_ratio_scale);
    let x = |point: &Point| log_axis.map_or(point.cost, |axis| axis.position(point.cost));
    let ends = |point: &Point| point.interval.unwrap_or((point.fidelity, point.fidelity));
    let heights = around(points.iter().flat_map(|point| <[f64; 2]>::from(ends(point))));
    let mut chart = panel(area, "", around(points.iter().map(x)), heights)?;
    match log_axis {
        Some(axis) => {
            axes(&mut chart, &format!("{} (logarithmic)", scatter.cost), &scatter.fidelity, 0)?;
            axis.draw_ticks(area, &chart)?;
        }
        None => axes(&mut chart, &scatter.cost, &scatter.fidelity, 6)?,
    }
    let order = |point: &Point| key.places[point.variant].0;
    let bar = |point: &Point| {
        PathElement::new([(x(point), ends(point).0), (x(point), ends(point).1)], marker_colour(order(point)).mix(0.45))
    };
    chart.draw_series(points.iter().map(bar))?;
    let origin = area.get_base_pixel();
    let pixel = |point: &Point| chart.backend_coord(&(x(point), point.fidelity));
    let mut taken: Vec<_> = points.iter().map(pixel).map(|(x, y)| (x - origin.0, y - origin.1)).collect();
    for (index, point) in points.iter().enumerate().filter(|_| key.settings.len() > 1 || key.orders.is_empty()) {
        let (own, label) = (taken[index], free_place(taken[index], &taken));
        let near_label = (label.0 - (label.0 - own.0).clamp(-5, 5), label.1 - (label.1 - own.1).clamp(-5, 5));
        area.draw(&PathElement::new([own, near_label], GREY))?;
        let number = (key.places[point.variant].1 + 1).to_string();
        area.draw_text(&number, &font(14).pos(Pos::new(HPos::Center, VPos::Center)), label)?;
        taken.push(label);
    }
    points.iter().zip(taken).try_for_each(|(point, at)| draw_marker(area, at, order(point)))
}

/// The first place on a spiral around a point at which a number covers no other number or point.
fn free_place((x, y): (i32, i32), taken: &[(i32, i32)]) -> (i32, i32) {
    let spiral = (0..200).map(f64::from).map(|turn| (13.0 + turn / 3.0, 0.7 * turn - 0.6));
    let mut places =
        spiral.map(|(radius, angle)| (x + (radius * angle.cos()) as i32, y + (radius * angle.sin()) as i32));
    let is_free =
        |place: &(i32, i32)| taken.iter().all(|other| (place.0 - other.0).abs() > 11 || (place.1 - other.1).abs() > 10);
    places.find(is_free).unwrap_or((x + 12, y - 8))
}

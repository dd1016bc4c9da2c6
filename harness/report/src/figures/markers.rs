//! A colour and a shape for each order, so that they stay apart in grey print too.

use plotters::prelude::*;

use super::{Area, BLUE, Backend, Drawn, GREEN, INK, VERMILION};

/// The rest of Okabe and Ito's, a brown in place of their yellow, which is lost on white, a violet and a grey.
const COLOURS: [RGBColor; 9] = [
    BLUE,
    VERMILION,
    GREEN,
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(110, 70, 30),
    RGBColor(100, 60, 180),
    RGBColor(110, 110, 110),
];
/// One fewer than the colours, so that no pair repeats within 72 orders.
const SHAPES: [&[(i32, i32)]; 8] = [
    &[(-4, -4), (4, -4), (4, 4), (-4, 4)],
    &[(0, -6), (5, 4), (-5, 4)],
    &[(0, -6), (5, 0), (0, 6), (-5, 0)],
    &[(0, 6), (5, -4), (-5, -4)],
    &[(-2, -5), (2, -5), (2, -2), (5, -2), (5, 2), (2, 2), (2, 5), (-2, 5), (-2, 2), (-5, 2), (-5, -2), (-2, -2)],
    &[(6, 0), (-4, 5), (-4, -5)],
    &[(-5, -5), (5, -5), (-5, 5), (5, 5)],
    &[(-6, 0), (4, 5), (4, -5)],
];

/// `None` is a variant that sweeps no order.
pub(super) fn marker_colour(order: Option<usize>) -> RGBColor {
    order.map_or(INK, |order| COLOURS[order % COLOURS.len()])
}

pub(super) fn draw_marker<B: Backend>(area: &Area<B>, (x, y): (i32, i32), order: Option<usize>) -> Drawn {
    let style = marker_colour(order).filled();
    match order.map(|order| SHAPES[order % SHAPES.len()]) {
        Some(shape) => {
            area.draw(&Polygon::new(shape.iter().map(|(dx, dy)| (x + dx, y + dy)).collect::<Vec<_>>(), style))
        }
        None => area.draw(&Circle::new((x, y), 4, style)),
    }
}

//! Demšar's critical-difference diagram: the levels on an axis of mean ranks, with bars over those that may be alike.

use std::ops::Range;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use skx_core::{MetricRanking, Result};

use super::{Area, BLUE, Backend, Drawn, FAINT, Figure, GREY, INK, canvas, column_page, font, pdf, tick};
use crate::table::shortened;

/// With more levels than this the lines cannot be followed.
const MAX_LEVELS: usize = 60;
const LABEL_WIDTH: i32 = 300;
const AXIS_WIDTH: i32 = 440;
const AXIS_TOP: i32 = 52;
const BAR_SPACING: i32 = 7;
const COLUMN_ROW: u32 = 14;
const LABEL_SPACING: i32 = 20;

pub(crate) fn ranks(title: &str, ranking: &MetricRanking) -> Result<Option<Figure>> {
    let count = ranking.levels.len();
    if count > MAX_LEVELS {
        return Ok(None);
    }
    let ranks: Vec<f64> = ranking.levels.iter().map(|level| level.mean_rank).collect();
    let groups = groups(&ranks, ranking.critical_difference);
    let labels_top = AXIS_TOP + BAR_SPACING * groups.len() as i32 + 26;
    let size = (2 * LABEL_WIDTH + AXIS_WIDTH, labels_top + LABEL_SPACING * count.div_ceil(2) as i32);
    let svg = canvas(title, &[], (size.0 as u32, size.1 as u32), |area| {
        draw_axis(area, ranking)?;
        draw_levels(area, ranking, labels_top)?;
        for (group, row) in groups.iter().zip(0..) {
            let (y, [left, right]) =
                (AXIS_TOP + 12 + BAR_SPACING * row, [group.start, group.end - 1].map(|level| x(ranks[level], count)));
            area.draw(&PathElement::new([(left - 4, y), (right + 4, y)], BLUE.stroke_width(4)))?;
        }
        Ok(())
    })?;
    let legend = [("mean rank; bars that do not overlap differ (Nemenyi, 5%)", BLUE.into())];
    let page = column_page(title, &legend, COLUMN_ROW * count as u32 + 46, |area| draw_in_column(area, ranking))?;
    let pdf = Some(pdf::document(vec![page]));
    let caption = "Mean ranks, with the best on the left. A bar joins levels that are within the critical difference of \
                   Nemenyi's test at 5%. That test compares all pairs, so it often shows fewer differences than the table, \
                   which compares each level with one.";
    Ok(Some(Figure { name: "ranks", heading: "Critical-difference diagram", caption: caption.to_owned(), svg, pdf }))
}

/// A column has no room for names on both sides, so each level has a row, and a bar of the critical difference.
fn draw_in_column<B: Backend>(area: &Area<B>, ranking: &MetricRanking) -> Drawn {
    let (count, half) = (ranking.levels.len(), ranking.critical_difference / 2.0);
    let names: Vec<String> = ranking.levels.iter().map(|level| shortened(&level.level, 36)).collect();
    let name_width = 12 + names.iter().map(|name| name.chars().count()).max().unwrap_or(0) as u32 * 11 / 2;
    let ends = || ranking.levels.iter().flat_map(|level| [level.mean_rank - half, level.mean_rank + half]);
    let (low, high) = (ends().fold(1.0, f64::min), ends().fold(count as f64, f64::max));
    let mut chart = ChartBuilder::on(area)
        .margin(6)
        .margin_left(name_width)
        .x_label_area_size(34)
        .build_cartesian_2d(low..high, 0.0..count as f64)?;
    let mut mesh = chart.configure_mesh();
    mesh.disable_y_mesh().max_light_lines(0).bold_line_style(FAINT).axis_style(GREY).label_style(font(14));
    mesh.x_labels(count.min(7)).x_label_formatter(&tick).x_desc("mean rank (1 is the best)").draw()?;
    for (row, (level, name)) in ranking.levels.iter().zip(&names).enumerate() {
        let (rank, y) = (level.mean_rank, (count - row) as f64 - 0.5);
        chart.draw_series([PathElement::new([(rank - half, y), (rank + half, y)], BLUE)])?;
        chart.draw_series([Circle::new((rank, y), 3, BLUE.filled())])?;
        let at = (4, chart.backend_coord(&(rank, y)).1 - area.get_base_pixel().1);
        area.draw_text(name, &font(14).pos(Pos::new(HPos::Left, VPos::Center)), at)?;
    }
    Ok(())
}

/// The longest stretches of the rising `ranks` that span no more than `critical`, and have two or more.
fn groups(ranks: &[f64], critical: f64) -> Vec<Range<usize>> {
    let mut groups: Vec<Range<usize>> = Vec::new();
    for (start, first) in ranks.iter().enumerate() {
        let end = ranks.partition_point(|rank| rank - first <= critical);
        if end > start + 1 && groups.last().is_none_or(|last| end > last.end) {
            groups.push(start..end);
        }
    }
    groups
}

fn x(rank: f64, count: usize) -> i32 {
    LABEL_WIDTH + ((rank - 1.0) / (count as f64 - 1.0) * f64::from(AXIS_WIDTH)).round() as i32
}

fn draw_axis<B: Backend>(area: &Area<B>, ranking: &MetricRanking) -> Drawn {
    let count = ranking.levels.len();
    area.draw(&PathElement::new([(LABEL_WIDTH, AXIS_TOP), (LABEL_WIDTH + AXIS_WIDTH, AXIS_TOP)], INK))?;
    for rank in (1..=count).step_by(count.div_ceil(15)) {
        let at = x(rank as f64, count);
        area.draw(&PathElement::new([(at, AXIS_TOP - 5), (at, AXIS_TOP)], INK))?;
        area.draw_text(&rank.to_string(), &font(14).pos(Pos::new(HPos::Center, VPos::Bottom)), (at, AXIS_TOP - 8))?;
    }
    let end = x(1.0 + ranking.critical_difference, count);
    area.draw(&PathElement::new([(LABEL_WIDTH, 14), (LABEL_WIDTH, 10), (end, 10), (end, 14)], BLUE.stroke_width(2)))?;
    let label = format!("critical difference: {:.2}", ranking.critical_difference);
    area.draw_text(&label, &font(15).pos(Pos::new(HPos::Right, VPos::Center)), (LABEL_WIDTH - 14, 11))
}

/// The better half is named on the left, and the rest on the right, in an order in which no lines cross.
fn draw_levels<B: Backend>(area: &Area<B>, ranking: &MetricRanking, top: i32) -> Drawn {
    let count = ranking.levels.len();
    for (index, level) in ranking.levels.iter().enumerate() {
        let (row, end, gap, anchor) = if index < count.div_ceil(2) {
            (index, LABEL_WIDTH - 10, -4, HPos::Right)
        } else {
            (count - 1 - index, LABEL_WIDTH + AXIS_WIDTH + 10, 4, HPos::Left)
        };
        let (at, y) = (x(level.mean_rank, count), top + LABEL_SPACING * row as i32);
        area.draw(&PathElement::new([(at, AXIS_TOP), (at, y), (end, y)], GREY))?;
        let label = format!("{} ({:.1})", shortened(&level.level, 36), level.mean_rank);
        area.draw_text(&label, &font(15).pos(Pos::new(anchor, VPos::Center)), (end + gap, y))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_is_drawn_for_each_stretch_that_no_other_holds() {
        assert_eq!(groups(&[1.0, 1.5, 2.0, 2.9, 5.0], 1.0), [0..3, 2..4]);
    }
}

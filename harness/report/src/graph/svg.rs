//! Draws the stages.

use maud::{Markup, html};

use super::layout;
use super::picture::{
    Arrow, ArrowKind, GREY, GraphPicture, INK, Mark, PhasePicture, SEPARATOR, Stage, StageSummary, State,
};
use crate::table::printable;

const CHARACTER_WIDTH: f64 = 6.3;
const LINE_HEIGHT: f64 = 13.0;
const PADDING: f64 = 12.0;
const GAP: (f64, f64) = (46.0, 44.0);
const LEGEND_SIZE: (f64, f64) = (1000.0, 40.0);
const TEXT_LINE: f64 = 20.0;

type Point = (f64, f64);

pub struct Drawing {
    pub markup: Markup,
    size: Point,
}

/// A state's rectangle.
#[derive(Clone, Copy)]
struct Frame {
    centre: Point,
    size: Point,
}

fn svg(size: Point, contents: &Markup) -> Markup {
    let (width, height) = (size.0.ceil(), size.1.ceil());
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
            font-family="sans-serif" font-size="11" { (contents) }
    }
}

pub fn stages<'a>(picture: &'a GraphPicture) -> Vec<(&'a StageSummary, Drawing)> {
    let of_sheet = |sheet: &'a PhasePicture| {
        let PhasePicture { states, stages } = sheet;
        let (frames, size) = frames(sheet);
        let draw = move |stage: &Stage| {
            let shown = states
                .iter()
                .zip(&stage.marks)
                .zip(&frames)
                .filter_map(|((state, mark), frame)| Some((state, (*mark)?, *frame)));
            let contents = html! {
                @for own in &stage.arrows { (arrow(own, frames[own.from], frames[own.to])) }
                @for (own, mark, frame) in shown { (state(own, mark, frame)) }
            };
            Drawing { markup: svg(size, &contents), size }
        };
        stages.iter().map(move |stage| (&stage.summary, draw(stage)))
    };
    picture.phases.iter().flat_map(of_sheet).collect()
}

pub fn whole(picture: &GraphPicture) -> Markup {
    let (mut parts, mut width, mut y) = (Vec::new(), LEGEND_SIZE.0, 8.0);
    let lines = picture.notes.iter().map(|note| (note.clone(), 13, None));
    let stages = stages(picture).into_iter().map(|(summary, drawing)| (summary.describe(), 14, Some(drawing)));
    let legend = (String::new(), 13, Some(Drawing { markup: legend(), size: LEGEND_SIZE }));
    for (line, font_size, drawing) in
        [(picture.title.clone(), 18, None)].into_iter().chain(lines).chain([legend]).chain(stages)
    {
        y += TEXT_LINE;
        width = width.max(20.0 + 0.58 * f64::from(font_size) * line.chars().count() as f64);
        parts.push(html! { text x="10" y=(y) font-size=(font_size) { (printable(&line)) } });
        if let Some(drawing) = drawing {
            parts.push(html! { g transform={ "translate(0 " (y) ")" } { (drawing.markup) } });
            (width, y) = (width.max(drawing.size.0), y + drawing.size.1.ceil() + TEXT_LINE);
        }
    }
    svg((width, y), &html! { rect width="100%" height="100%" fill="white" {} @for part in parts { (part) } })
}

pub fn legend() -> Markup {
    let plain = Mark::default();
    let states = [
        ("observed", true, plain),
        ("expanded", false, plain),
        ("removed", false, Mark { is_removed: true, ..plain }),
        ("separator", false, Mark { is_separator: true, ..plain }),
    ];
    let at = |x: f64, size: Point| Frame { centre: (x, LEGEND_SIZE.1 / 2.0), size };
    let contents = html! {
        @for (index, (name, is_observed, mark)) in states.into_iter().enumerate() {
            @let example = State { differences: vec![name.to_owned()], is_start: false, is_observed };
            (state(&example, mark, at(55.0 + 100.0 * index as f64, (84.0, 24.0))))
        }
        @for (index, kind) in [ArrowKind::Observed, ArrowKind::Expanded, ArrowKind::Shortcut].into_iter().enumerate() {
            @let left = 430.0 + 170.0 * index as f64;
            (arrow(&Arrow { from: 0, to: 0, kind, probability: 0.3, differences: Vec::new() }, at(left, (0.0, 0.0)), at(left + 50.0, (0.0, 0.0))))
            text x=(left + 56.0) y="24" { (kind.name()) " edge" }
        }
    };
    svg(LEGEND_SIZE, &contents)
}

/// Each state's rectangle, and the size of the drawing.
fn frames(sheet: &PhasePicture) -> (Vec<Frame>, Point) {
    let size = |state: &State| {
        let lines = state.label();
        let longest = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
        (PADDING + CHARACTER_WIDTH * longest as f64, PADDING + LINE_HEIGHT * lines.len() as f64)
    };
    let larger = |a: Point, b: Point| (a.0.max(b.0), a.1.max(b.1));
    let largest = sheet.states.iter().map(size).fold((0.0, 0.0), larger);
    let cell = (largest.0 + GAP.0, largest.1 + GAP.1);
    let edges: Vec<_> =
        sheet.stages.iter().flat_map(|stage| &stage.arrows).map(|arrow| (arrow.from, arrow.to)).collect();
    let centres = layout::place(sheet.states.len(), &edges).into_iter().map(|(x, y)| (x * cell.0, y * cell.1));
    let frames: Vec<_> =
        centres.zip(&sheet.states).map(|(centre, state)| Frame { centre, size: size(state) }).collect();
    let corner = frames.iter().map(|frame| frame.centre).fold((0.0, 0.0), larger);
    (frames, (corner.0 + cell.0 / 2.0, corner.1 + cell.1 / 2.0))
}

fn state(state: &State, mark: Mark, Frame { centre, size }: Frame) -> Markup {
    let round = |value: f64| format!("{value:.1}");
    let (lines, top) = (state.label(), centre.1 - size.1 / 2.0);
    let outline = if mark.is_separator {
        SEPARATOR
    } else if mark.is_removed {
        GREY
    } else {
        INK
    };
    let classes = [
        (state.is_observed, "observed"),
        (!state.is_observed, "expanded"),
        (mark.is_removed, "removed"),
        (mark.is_separator, "separator"),
    ];
    html! {
        g class={ "state" @for (_, class) in classes.iter().filter(|(applies, _)| *applies) { " " (class) } } {
            title { (state.differences.join("\n")) }
            rect x=(round(centre.0 - size.0 / 2.0)) y=(round(top)) width=(round(size.0)) height=(round(size.1)) rx="5" fill=(state.fill())
                stroke=(outline) stroke-width=(if mark.is_separator { 4 } else { 1 }) stroke-dasharray=[mark.is_removed.then_some("4 3")] {}
            @for (index, line) in lines.iter().enumerate() {
                text x=(round(centre.0)) y=(round(top + PADDING / 2.0 + LINE_HEIGHT * (index as f64 + 0.8))) text-anchor="middle"
                    fill=(if mark.is_removed { "#6e7781" } else { INK }) font-weight=[state.is_start.then_some("bold")]
                    text-decoration=[mark.is_removed.then_some("line-through")] { (line) }
            }
        }
    }
}

/// It bends to its right, so that the two directions between two states stay apart. A likelier one is thicker.
fn arrow(arrow: &Arrow, from: Frame, to: Frame) -> Markup {
    let (dx, dy) = (to.centre.0 - from.centre.0, to.centre.1 - from.centre.1);
    let bend = (from.centre.0 + dx / 2.0 - 0.16 * dy, from.centre.1 + dy / 2.0 + 0.16 * dx);
    let (start, tip) = (from.border_towards(bend), to.border_towards(bend));
    let length = (tip.0 - bend.0).hypot(tip.1 - bend.1).max(1.0);
    let along = ((tip.0 - bend.0) / length, (tip.1 - bend.1) / length);
    let behind =
        |back: f64, aside: f64| (tip.0 - back * along.0 - aside * along.1, tip.1 - back * along.1 + aside * along.0);
    let spell = |points: &[Point]| points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect::<Vec<_>>().join(" ");
    html! {
        g class={ "edge " (arrow.kind.name()) } {
            title { (arrow.differences.join("\n")) "\np = " (format!("{:.3}", arrow.probability)) }
            path d={ "M" (spell(&[start])) " Q" (spell(&[bend, behind(6.0, 0.0)])) } fill="none" stroke=(arrow.kind.colour())
                stroke-width=(format!("{:.1}", 0.7 + 2.0 * arrow.probability.sqrt()))
                stroke-dasharray=[(arrow.kind == ArrowKind::Shortcut).then_some("7 3")] {}
            polygon points=(spell(&[tip, behind(9.0, 4.0), behind(9.0, -4.0)])) fill=(arrow.kind.colour()) {}
        }
    }
}

impl Frame {
    fn border_towards(self, point: Point) -> Point {
        let (dx, dy) = (point.0 - self.centre.0, point.1 - self.centre.1);
        let share = ((self.size.0 / 2.0 + 4.0) / dx.abs()).min((self.size.1 / 2.0 + 4.0) / dy.abs()).min(1.0);
        (self.centre.0 + share * dx, self.centre.1 + share * dy)
    }
}

//! Each node's pods as blocks of CPU by memory, before and after a repacking.

use plotters::prelude::*;
use skx_core::Result;

use super::{Area, BLUE, Backend, Drawn, FAINT, Figure, GREY, VERMILION, canvas, font};
use crate::table::shortened;

/// These three are in pixels.
const HALF_WIDTH: i32 = 640;
const HEADING: i32 = 24;
const GAP: i32 = 6;
/// With more nodes than this they are drawn small, and without names.
const MAX_NAMED: usize = 120;
/// Keeps the picture small enough for a browser.
const MAX_DRAWN: usize = 5000;

/// A node in a repacking.
#[derive(Debug)]
pub struct NodeBlocks {
    /// Its name.
    pub name: String,
    /// Its pods before the moves.
    pub before: Vec<Block>,
    /// Its pods after them.
    pub after: Vec<Block>,
}

/// A pod on a node.
#[derive(Debug)]
pub struct Block {
    /// Its share of the node's CPU.
    pub cpu: f64,
    /// Its share of the node's memory.
    pub memory: f64,
    /// Whether the plan moves it.
    pub moves: bool,
}

pub(crate) fn blocks(title: &str, all: &[NodeBlocks]) -> Result<Figure> {
    let nodes = &all[..all.len().min(MAX_DRAWN)];
    let (side, label) = if nodes.len() <= MAX_NAMED { (94, 14) } else { (24, 0) };
    let per_row = (HALF_WIDTH - 30) / (side + GAP);
    let height = HEADING + (nodes.len() as u32).div_ceil(per_row as u32) as i32 * (side + label + GAP);
    let legend = [("stays", BLUE.into()), ("moves", VERMILION.into()), ("freed node", FAINT.into())];
    let svg = canvas(title, &legend, (2 * HALF_WIDTH as u32, height as u32), |area| {
        for (half, name) in (0..).zip(["Before", "After"]) {
            area.draw_text(name, &font(16), (10 + half * HALF_WIDTH, 4))?;
            for (node, index) in nodes.iter().zip(0..) {
                let left = 10 + half * HALF_WIDTH + index % per_row * (side + GAP);
                let top = HEADING + index / per_row * (side + label + GAP);
                if label > 0 {
                    area.draw_text(&shortened(&node.name, 17), &font(12), (left, top + 2))?;
                }
                draw_node(area, (left, top + label), side, if half == 0 { &node.before } else { &node.after })?;
            }
        }
        Ok(())
    })?;
    let mut caption =
        "A square is a node that was in use: its CPU across, and its memory upwards. Each block begins where the \
                       one before ends, so a full node's blocks reach its right or upper edge. GPUs are not shown."
            .to_owned();
    if nodes.len() < all.len() {
        caption += &format!(" The first {MAX_DRAWN} of {} nodes are drawn.", all.len());
    }
    Ok(Figure { name: "blocks", heading: "Nodes before and after", caption, svg, pdf: None })
}

fn draw_node<B: Backend>(area: &Area<B>, (left, top): (i32, i32), side: i32, blocks: &[Block]) -> Drawn {
    let corners = [(left, top), (left + side, top + side)];
    if blocks.is_empty() {
        return area.draw(&Rectangle::new(corners, FAINT.filled()));
    }
    area.draw(&Rectangle::new(corners, GREY))?;
    let pixel = |(cpu, memory): (f64, f64)| {
        (left + (cpu * f64::from(side)).round() as i32, top + side - (memory * f64::from(side)).round() as i32)
    };
    let mut reached = (0.0, 0.0);
    for block in blocks {
        let from = pixel(reached);
        reached = (reached.0 + block.cpu, reached.1 + block.memory);
        // A pod that asks for nothing of one resource is still seen, as a line.
        let to = (pixel(reached).0.max(from.0 + 1), pixel(reached).1.min(from.1 - 1));
        area.draw(&Rectangle::new(
            [(from.0, to.1), (to.0, from.1)],
            if block.moves { VERMILION } else { BLUE }.filled(),
        ))?;
    }
    Ok(())
}

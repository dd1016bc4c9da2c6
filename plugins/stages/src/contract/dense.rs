//! Removes many states at once from a graph that has filled in, as a dense matrix.
//!
//! The states are numbered in their order of removal, and taken in blocks that stay in the cache while every later row
//! is updated. The result and the counts of edges are those of removing them one by one.

use skx_core::{Edge, Fill, Node, WorkGraph};

use crate::witness::TIE;

const BLOCK: usize = 16;
/// `sum_paths` takes this many removed states in one pass over a row.
const FUSED: usize = 4;
/// `best_paths` looks for an improvement in this many edges at a time.
const CHUNK: usize = 16;

/// What happens where several paths join two states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Paths {
    /// Their probabilities add, as in `exact`.
    Sum,
    /// The most probable one stays, as in `shortcut` when only a direct edge is a witness.
    Best,
}

/// Times are mean waits under [`Paths::Best`], and mean waits times probabilities under [`Paths::Sum`].
#[derive(Clone)]
struct Row {
    probabilities: Vec<f64>,
    times: Vec<f64>,
}

/// An edge into a removed state, and that state's row from some column on.
#[derive(Clone, Copy)]
struct Detour<'a> {
    probability: f64,
    time: f64,
    onward: &'a Row,
}

/// Whether the matrix is faster than the rows. It pays from about one edge in 25 pairs.
pub fn pays_off(graph: &WorkGraph) -> bool {
    let states = graph.state_count();
    states >= 64 && 25 * graph.edge_count() >= states * states
}

/// Removes the states of `order` up to the first that has no exit when its turn comes.
pub fn remove_in_order(graph: &mut WorkGraph, order: &[Node], paths: Paths) -> Fill {
    let mut places = vec![None; graph.remaining().last().map_or(0, |last| last as usize + 1)];
    let mut nodes = Vec::new();
    for node in order.iter().copied().chain(graph.remaining()) {
        places[node as usize].get_or_insert_with(|| {
            nodes.push(node);
            nodes.len() - 1
        });
    }
    let empty = Row { probabilities: vec![0.0; nodes.len()], times: vec![0.0; nodes.len()] };
    let mut rows = vec![empty; nodes.len()];
    for (row, &node) in rows.iter_mut().zip(&nodes) {
        for (edge, place) in graph.row(node).iter().filter_map(|edge| Some((edge, places[edge.target as usize]?))) {
            row.probabilities[place] = edge.probability;
            row.times[place] = if paths == Paths::Sum { edge.probability * edge.mean_wait } else { edge.mean_wait };
        }
    }
    let fill = count_fill(&rows, order.len(), paths);
    eliminate(&mut rows, fill.removed, paths);

    let mut kept: Vec<(Node, usize)> = nodes.iter().copied().zip(0..).skip(fill.removed).collect();
    kept.sort_unstable();
    let rebuilt = |&(node, place): &(Node, usize)| {
        let edge = |&(target, column): &(Node, usize)| {
            // `shortcut` adds no self-loop.
            if paths == Paths::Best && target == node {
                return graph.edge(node, node);
            }
            let (probability, time) = (rows[place].probabilities[column], rows[place].times[column]);
            let mean_wait = if paths == Paths::Sum { time / probability } else { time };
            (probability >= f64::MIN_POSITIVE).then_some(Edge { target, probability, mean_wait })
        };
        (node, kept.iter().filter_map(edge).collect())
    };
    let rebuilt = kept.iter().map(rebuilt).collect();
    graph.keep_only(rebuilt);
    fill
}

/// Removes the first `count` states from the pattern of edges alone, 64 edges at a time.
fn count_fill(rows: &[Row], count: usize, paths: Paths) -> Fill {
    let word =
        |chunk: &[f64]| chunk.iter().rev().fold(0u64, |bits, probability| bits << 1 | u64::from(*probability > 0.0));
    let mut patterns: Vec<Vec<u64>> = rows.iter().map(|row| row.probabilities.chunks(64).map(word).collect()).collect();
    let size = |pattern: &[u64]| pattern.iter().map(|bits| bits.count_ones() as usize).sum::<usize>();
    let take = |pattern: &mut [u64], column: usize| {
        let was_set = pattern[column / 64] >> (column % 64) & 1 == 1;
        pattern[column / 64] &= !(1 << (column % 64));
        was_set
    };
    let mut edges: usize = patterns.iter().map(|pattern| size(pattern)).sum();
    let mut fill = Fill { removed: 0, edges_added: 0, peak_edges: edges };
    for pivot in 0..count {
        let mut onward = std::mem::take(&mut patterns[pivot]);
        edges -= size(&onward);
        take(&mut onward, pivot);
        if size(&onward) == 0 {
            break;
        }
        for (index, pattern) in patterns.iter_mut().enumerate().skip(pivot + 1) {
            if take(pattern, pivot) {
                let had_loop = pattern[index / 64] >> (index % 64) & 1 == 1;
                let mut added = 0;
                for (bits, new) in pattern.iter_mut().zip(&onward).filter(|(bits, new)| **new & !**bits != 0) {
                    added += (new & !*bits).count_ones() as usize;
                    *bits |= new;
                }
                added -= usize::from(paths == Paths::Best && !had_loop && take(pattern, index));
                fill.edges_added += added;
                edges = edges + added - 1;
            }
        }
        fill.removed += 1;
        fill.peak_edges = fill.peak_edges.max(edges);
    }
    fill
}

fn eliminate(rows: &mut [Row], count: usize, paths: Paths) {
    for first in (0..count).step_by(BLOCK) {
        let end = count.min(first + BLOCK);
        for index in first..rows.len() {
            let (before, rest) = rows.split_at_mut(index);
            update(&mut rest[0], &before[first..end.min(index)], first, paths);
            if index < end && paths == Paths::Sum {
                leave_out_self_loop(&mut rest[0], index);
            }
        }
    }
}

/// Makes the row that of the state's exits, given that it is left.
fn leave_out_self_loop(row: &mut Row, own: usize) {
    let leaving = row.probabilities[own + 1..].iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let looping = row.times[own] / leaving;
    for (probability, time) in row.probabilities.iter_mut().zip(&mut row.times).skip(own + 1) {
        *probability /= leaving;
        *time = *time / leaving + *probability * looping;
    }
}

/// Reroutes a row past `removed`, the states from `first` on.
fn update(row: &mut Row, removed: &[Row], first: usize, paths: Paths) {
    let reroute = if paths == Paths::Sum { sum_paths } else { best_paths };
    let end = first + removed.len();
    let mut detours = Vec::with_capacity(BLOCK);
    for (onward, column) in removed.iter().zip(first..) {
        let detour = Detour { probability: row.probabilities[column], time: row.times[column], onward };
        if detour.probability > 0.0 {
            reroute(row, &[detour], column + 1..end);
            detours.push(detour);
        }
    }
    reroute(row, &detours, end..row.probabilities.len());
}

fn sum_paths(row: &mut Row, detours: &[Detour<'_>], columns: std::ops::Range<usize>) {
    let (probabilities, times) = (&mut row.probabilities[columns.clone()], &mut row.times[columns.clone()]);
    let (fused, rest) = detours.as_chunks::<FUSED>();
    fused.iter().for_each(|detours| add_detours(probabilities, times, detours, columns.start));
    rest.iter().for_each(|detour| add_detours(probabilities, times, &[*detour], columns.start));
}

fn add_detours<const N: usize>(probabilities: &mut [f64], times: &mut [f64], detours: &[Detour<'_>; N], start: usize) {
    let width = probabilities.len();
    let times = &mut times[..width];
    let onward =
        detours.map(|detour| (&detour.onward.probabilities[start..][..width], &detour.onward.times[start..][..width]));
    for column in 0..width {
        let (mut probability, mut time) = (probabilities[column], times[column]);
        for (detour, (next_probabilities, next_times)) in detours.iter().zip(onward) {
            probability += detour.probability * next_probabilities[column];
            time += detour.time * next_probabilities[column] + detour.probability * next_times[column];
        }
        (probabilities[column], times[column]) = (probability, time);
    }
}

fn best_paths(row: &mut Row, detours: &[Detour<'_>], columns: std::ops::Range<usize>) {
    for detour in detours {
        let beats = |next: f64, direct: f64| detour.probability * next * TIE > direct;
        let mut start = columns.start;
        while start < columns.end {
            let whole = (start + CHUNK <= columns.end).then(|| start..start + CHUNK);
            let may_improve = whole.is_none_or(|chunk| {
                let pairs = detour.onward.probabilities[chunk.clone()].iter().zip(&row.probabilities[chunk]);
                pairs.fold(false, |any, (next, direct)| any | beats(*next, *direct))
            });
            for column in (start..columns.end.min(start + CHUNK)).take_while(|_| may_improve) {
                if beats(detour.onward.probabilities[column], row.probabilities[column]) {
                    row.probabilities[column] = detour.probability * detour.onward.probabilities[column];
                    row.times[column] = detour.time + detour.onward.times[column];
                }
            }
            start += CHUNK;
        }
    }
}

//! Removes many states at once from a graph that has filled in, as a dense matrix.
//!
//! The states are numbered in their order of removal, and taken in blocks that stay in the cache while every later row
//! is updated. The result and the counts of edges are those of removing them one by one.

use rayon::prelude::*;
use skx_core::{Edge, Fill, Node, WorkGraph};

use crate::witness::TIE;

/// Rows and columns that are worked on together: 16 x 512 doubles are 64 KiB, which stay in the cache.
const BLOCK: usize = 16;
/// How many columns are summed, or searched for an improvement, at a time.
const CHUNK: usize = 16;
/// A task takes this many rows, this many columns at a time, so that both they and the block stay in the cache.
const ROWS_A_TASK: usize = 16;
const TILE: usize = 512;

/// What happens where several paths join two states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Paths {
    /// Their probabilities add, as in `exact`.
    Sum,
    /// The same, but removed states take no time, as in `vanishing`.
    Instant,
    /// The most probable one stays, as in `shortcut` when only a direct edge is a witness.
    Best,
}

/// Times are mean waits under [`Paths::Best`], and mean waits times probabilities under the others.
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
            row.times[place] = if paths != Paths::Best { edge.probability * edge.mean_wait } else { edge.mean_wait };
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
            let mean_wait = if paths != Paths::Best { time / probability } else { time };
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
        let (block, later) = rows[first..].split_at_mut(end - first);
        for index in 0..block.len() {
            let (before, rest) = block.split_at_mut(index);
            update(&mut rest[..1], before, first, paths);
            if paths != Paths::Best {
                leave_out_self_loop(&mut rest[0], first + index);
            }
            if paths == Paths::Instant {
                rest[0].times.fill(0.0);
            }
        }
        later.par_chunks_mut(ROWS_A_TASK).for_each(|rows| update(rows, block, first, paths));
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

/// Reroutes rows past `removed`, the states from `first` on.
#[cfg_attr(
    target_arch = "x86_64",
    expect(unsafe_code, reason = "this loop is most of the time of a dense contraction, and AVX2 doubles its width")
)]
fn update(rows: &mut [Row], removed: &[Row], first: usize, paths: Paths) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // Wider vectors do the same operations in the same order, so the result has the same bits.
        #[target_feature(enable = "avx2")]
        fn with_avx2(rows: &mut [Row], removed: &[Row], first: usize, paths: Paths) {
            update_inline(rows, removed, first, paths);
        }
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(rows, removed, first, paths) };
    }
    update_inline(rows, removed, first, paths);
}

#[inline(always)]
fn reroute(row: &mut Row, detours: &[Detour<'_>], columns: std::ops::Range<usize>, paths: Paths) {
    if paths != Paths::Best { sum_paths(row, detours, columns) } else { best_paths(row, detours, columns) }
}

#[inline(always)]
fn update_inline(rows: &mut [Row], removed: &[Row], first: usize, paths: Paths) {
    let (end, width) = (first + removed.len(), rows[0].probabilities.len());
    let (mut detours, mut ends) = (Vec::with_capacity(rows.len() * removed.len()), vec![0]);
    for row in rows.iter_mut() {
        for (onward, column) in removed.iter().zip(first..) {
            let detour = Detour { probability: row.probabilities[column], time: row.times[column], onward };
            if detour.probability > 0.0 {
                reroute(row, &[detour], column + 1..end, paths);
                detours.push(detour);
            }
        }
        ends.push(detours.len());
    }
    for start in (end..width).step_by(TILE) {
        for (row, own) in rows.iter_mut().zip(ends.windows(2)).filter(|(_, own)| own[0] < own[1]) {
            reroute(row, &detours[own[0]..own[1]], start..width.min(start + TILE), paths);
        }
    }
}

#[inline(always)]
fn sum_paths(row: &mut Row, detours: &[Detour<'_>], columns: std::ops::Range<usize>) {
    let whole = columns.start..columns.end - columns.len() % CHUNK;
    for start in whole.clone().step_by(CHUNK) {
        add_detours::<CHUNK>(row, detours, start);
    }
    for column in whole.end..columns.end {
        add_detours::<1>(row, detours, column);
    }
}

/// Works on copies of `N` columns, which the compiler keeps in vector registers for all the detours.
#[inline(always)]
fn add_detours<const N: usize>(row: &mut Row, detours: &[Detour<'_>], start: usize) {
    #[inline(always)]
    fn copy<const N: usize>(values: &[f64], start: usize) -> [f64; N] {
        let mut copy = [0.0; N];
        copy.copy_from_slice(&values[start..start + N]);
        copy
    }
    let (mut probabilities, mut times) = (copy::<N>(&row.probabilities, start), copy::<N>(&row.times, start));
    for detour in detours {
        let (next, next_times) =
            (copy::<N>(&detour.onward.probabilities, start), copy::<N>(&detour.onward.times, start));
        for column in 0..N {
            probabilities[column] += detour.probability * next[column];
            times[column] += detour.time * next[column] + detour.probability * next_times[column];
        }
    }
    row.probabilities[start..start + N].copy_from_slice(&probabilities);
    row.times[start..start + N].copy_from_slice(&times);
}

#[inline(always)]
fn best_paths(row: &mut Row, detours: &[Detour<'_>], columns: std::ops::Range<usize>) {
    let (probabilities, times) = (&mut row.probabilities[columns.clone()], &mut row.times[columns.clone()]);
    for detour in detours {
        let onward = detour.onward.probabilities[columns.clone()]
            .chunks(CHUNK)
            .zip(detour.onward.times[columns.clone()].chunks(CHUNK));
        for ((next, next_times), (direct, times)) in
            onward.zip(probabilities.chunks_mut(CHUNK).zip(times.chunks_mut(CHUNK)))
        {
            let beats = |next: f64, direct: f64| detour.probability * next * TIE > direct;
            if let (Some(next), Some(direct)) = (next.first_chunk::<CHUNK>(), direct.first_chunk::<CHUNK>()) {
                let mut improves = false;
                for column in 0..CHUNK {
                    improves |= beats(next[column], direct[column]);
                }
                if !improves {
                    continue;
                }
            }
            for ((next, next_time), (direct, time)) in next.iter().zip(next_times).zip(direct.iter_mut().zip(times)) {
                let better = (detour.probability * next, detour.time + next_time);
                (*direct, *time) = if beats(*next, *direct) { better } else { (*direct, *time) };
            }
        }
    }
}

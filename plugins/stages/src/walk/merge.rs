//! Walks every scope by one clock, and merges their steps in time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use skx_core::{Clock, Move, Node, ScopeGraph, Statistics, Step, Stream, Walk};

/// More turns of a self-loop than this take their mean time together, instead of a draw each.
const MAX_DRAWN_LOOPS: f64 = 32.0;
/// How often to try for a first wait that outlasts the time already spent.
const FIRST_WAIT_TRIES: usize = 64;
/// A walk whose contexts all stay still for this many times the length of the input is over.
const MAX_SILENCE: i64 = 1000;

pub fn walk_all(walk: &Walk<'_>, clock: &mut dyn Clock, emit: &mut dyn FnMut(Step) -> ControlFlow<()>) {
    let mut streams: Vec<Stream> =
        (0..walk.graphs.len()).map(|scope| walk.seed.derive("scope", scope).stream()).collect();
    let mut contexts: Vec<_> = walk.graphs.iter().map(|graph| walk.statistics.context(graph, &walk.start)).collect();
    let mut plan = |scope: usize, node: Node, now: i64, still_for: i64| {
        let stream = &mut streams[scope];
        let next = match &mut contexts[scope] {
            Some(context) => context.next(node, now, clock, stream),
            None => draw_after(walk.graphs[scope], walk.statistics, node, still_for as f64, stream)
                .map(|next| Move { wait: clock.stretch(now, next.wait), ..next }),
        }?;
        let time = now.saturating_add((next.wait.round() as i64).max(1));
        Some(Reverse((Step { time, scope, node: next.target }, next.target != node)))
    };
    let start = walk.start;
    let first = |(scope, graph)| plan(scope, start.node(graph), start.time, start.still_for(graph));
    let mut upcoming: BinaryHeap<_> = walk.graphs.iter().copied().enumerate().filter_map(first).collect();
    let (patience, mut last_move) = (MAX_SILENCE * walk.observed.duration(), start.time);
    while let Some(Reverse((step, moves))) = upcoming.pop() {
        let is_over = if moves { emit(step).is_break() } else { step.time - last_move > patience };
        if is_over {
            return;
        }
        last_move = if moves { step.time } else { last_move };
        upcoming.extend(plan(step.scope, step.node, step.time, 0));
    }
}

/// The next move, given that none has come for `still_for` seconds.
fn draw_after(
    graph: &ScopeGraph,
    statistics: &dyn Statistics,
    node: Node,
    still_for: f64,
    stream: &mut Stream,
) -> Option<Move> {
    for _ in 0..FIRST_WAIT_TRIES {
        let next = draw(graph, statistics, node, stream)?;
        if next.wait >= still_for {
            return Some(Move { wait: next.wait - still_for, ..next });
        }
    }
    // No wait is known to be this long, so the time spent says nothing.
    draw(graph, statistics, node, stream)
}

fn draw(graph: &ScopeGraph, statistics: &dyn Statistics, node: Node, stream: &mut Stream) -> Option<Move> {
    let (scope, row) = (graph.scope(), graph.chain().row(node));
    let exits = row.iter().map(|edge| if edge.target == node { 0.0 } else { edge.probability });
    let exit = row[stream.choose(exits.clone())?];
    let mut wait = statistics.draw_wait(scope, exit.mean_wait, stream);
    if let Some(self_loop) = row.iter().find(|edge| edge.target == node) {
        // The number of turns is geometric, and is drawn at once because a loop may be all but certain.
        let turns = (stream.exponential() / (exits.sum::<f64>() / self_loop.probability).ln_1p()).floor();
        wait += if turns > MAX_DRAWN_LOOPS {
            turns * self_loop.mean_wait
        } else {
            (0..turns as u32).map(|_| statistics.draw_wait(scope, self_loop.mean_wait, stream)).sum()
        };
    }
    Some(Move { target: exit.target, wait })
}

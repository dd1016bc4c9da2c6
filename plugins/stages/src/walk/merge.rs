//! Walks every scope by one clock, and merges their steps in time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::ControlFlow;

use skx_core::{Clock, Context, Move, Node, Scope, Statistics, Step, Stream, Walk};

use super::alias::AliasRows;

/// More turns of a self-loop than this take their mean time together, instead of a draw each.
const MAX_DRAWN_LOOPS: f64 = 32.0;
/// How often to try for a first wait that outlasts the time already spent.
const FIRST_WAIT_TRIES: usize = 64;
/// A walk whose contexts all stay still for this many times the length of the input is over.
const MAX_SILENCE: i64 = 1000;

pub fn walk_all(walk: &Walk<'_>, clock: &mut impl Clock, emit: &mut dyn FnMut(Step) -> ControlFlow<()>) {
    let (start, mut walkers, mut upcoming) = (walk.start, Vec::new(), BinaryHeap::new());
    for (scope, graph) in walk.graphs.iter().enumerate() {
        let mut walker = ScopeWalker {
            scope: graph.scope(),
            statistics: walk.statistics,
            context: walk.statistics.context(graph, &start),
            rows: AliasRows::new(graph.chain()),
            stream: walk.seed.derive("scope", scope).stream(),
            node: start.node(graph),
        };
        upcoming.extend(walker.plan(scope, start.time, start.still_for(graph), clock).map(Reverse));
        walkers.push(walker);
    }
    let (patience, mut last_move) = (MAX_SILENCE * walk.observed.duration(), start.time);
    while let Some(mut first) = upcoming.peek_mut() {
        let step = first.0;
        let walker = &mut walkers[step.scope];
        if std::mem::replace(&mut walker.node, step.node) != step.node {
            last_move = step.time;
            if emit(step).is_break() {
                return;
            }
        } else if step.time - last_move > patience {
            return;
        }
        match walker.plan(step.scope, step.time, 0, clock) {
            Some(next) => first.0 = next,
            None => _ = PeekMut::pop(first),
        }
    }
}

struct ScopeWalker<'a> {
    scope: &'a Scope,
    statistics: &'a dyn Statistics,
    context: Option<Box<dyn Context + 'a>>,
    rows: AliasRows<'a>,
    stream: Stream,
    node: Node,
}

impl ScopeWalker<'_> {
    #[inline(always)]
    fn plan(&mut self, scope: usize, now: i64, still_for: i64, clock: &mut impl Clock) -> Option<Step> {
        let Move { target, wait } = match &mut self.context {
            Some(context) => context.next(self.node, now, clock, &mut self.stream)?,
            None => {
                let next = if still_for == 0 { self.draw() } else { self.draw_after(still_for as f64) }?;
                Move { wait: clock.stretch(now, next.wait), ..next }
            }
        };
        Some(Step { time: now.saturating_add(((wait + 0.5) as i64).max(1)), scope, node: target })
    }

    /// The next move, given that none has come for `still_for` seconds.
    fn draw_after(&mut self, still_for: f64) -> Option<Move> {
        for _ in 0..FIRST_WAIT_TRIES {
            let next = self.draw()?;
            if next.wait >= still_for {
                return Some(Move { wait: next.wait - still_for, ..next });
            }
        }
        // No wait is known to be this long, so the time spent says nothing.
        self.draw()
    }

    #[inline(always)]
    fn draw(&mut self) -> Option<Move> {
        let Self { scope, statistics, stream, .. } = self;
        let (target, mean_wait, self_loop) = self.rows.draw(self.node, stream)?;
        let mut wait = statistics.draw_wait(scope, mean_wait, stream);
        if let Some(self_loop) = self_loop {
            // The number of turns is geometric, and is drawn at once because a loop may be all but certain.
            let turns = (stream.exponential() / self_loop.rate).floor();
            wait += if turns > MAX_DRAWN_LOOPS {
                turns * self_loop.mean_wait
            } else {
                (0..turns as u32).map(|_| statistics.draw_wait(scope, self_loop.mean_wait, stream)).sum()
            };
        }
        Some(Move { target, wait })
    }
}

//! Draws the steps of one scope.

use skx_core::{Clock, Context, Move, Node, Scope, Statistics, Step, Stream, Walk};

use super::alias::AliasRows;

/// More turns of a self-loop than this take their mean time together, instead of a draw each.
const MAX_DRAWN_LOOPS: f64 = 32.0;
/// How often to try for a first wait that outlasts the time already spent.
const FIRST_WAIT_TRIES: usize = 64;

pub struct ScopeWalker<'a> {
    /// Its place among the walk's graphs.
    index: usize,
    scope: &'a Scope,
    statistics: &'a dyn Statistics,
    context: Option<Box<dyn Context + 'a>>,
    rows: AliasRows<'a>,
    stream: Stream,
    node: Node,
}

impl<'a> ScopeWalker<'a> {
    pub fn new(walk: &Walk<'a>, index: usize) -> Self {
        let graph = walk.graphs[index];
        Self {
            index,
            scope: graph.scope(),
            statistics: walk.statistics,
            context: walk.statistics.context(graph, &walk.start),
            rows: AliasRows::new(graph.chain()),
            stream: walk.seed.derive("scope", index).stream(),
            node: walk.start.node(graph),
        }
    }

    /// The step after `now`. One that stays in the same state only lets time pass.
    #[inline(always)]
    pub fn step(&mut self, now: i64, still_for: i64, clock: &mut impl Clock) -> Option<Step> {
        let Move { target, wait } = match &mut self.context {
            Some(context) => context.next(self.node, now, clock, &mut self.stream)?,
            None => {
                let next = if still_for == 0 { self.draw() } else { self.draw_after(still_for as f64) }?;
                Move { wait: clock.stretch(now, next.wait), ..next }
            }
        };
        self.node = target;
        Some(Step { time: now.saturating_add(((wait + 0.5) as i64).max(1)), scope: self.index, node: target })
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

//! Turns a walk's steps into the events of a trace.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Model, Origin, ScopeGraph};
use crate::chain::Node;
use crate::error::{Error, Result};
use crate::options::Seconds;
use crate::trace::{Catalog, Change, Ending, EventSink, EventSource};
use crate::traits::{Step, Walk, WalkStart};

/// How long a synthetic trace is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// As long as the input trace that it starts from.
    AsInput,
    /// Exactly this long.
    Duration(Seconds),
    /// This many change events, or fewer if nothing can move or ten years have passed.
    Events(u64),
}

/// One synthetic trace of a [`Model`].
pub struct Sample<'a> {
    model: &'a Model,
    walk: Walk<'a>,
    length: Length,
}

impl<'a> Sample<'a> {
    pub(super) fn new(model: &'a Model, index: usize, length: Length) -> Self {
        let trace = index % model.observed.traces.len();
        let input = &model.observed.traces[trace];
        let time = if model.origin == Origin::FirstState { input.start() } else { input.end() };
        let start = WalkStart { trace, origin: model.origin, time };
        let seed = model.seed.derive("sample", index);
        Self { model, walk: Walk { graphs: &model.graphs, statistics: &*model.statistics, start, seed }, length }
    }
}

impl EventSource for Sample<'_> {
    fn catalog(&self) -> &Arc<Catalog> {
        &self.model.observed.catalog
    }

    fn stream(&self, sink: &mut EventSink<'_>) -> Result<Ending> {
        let start = self.walk.start;
        let (input, backdrop) = (&self.model.observed.traces[start.trace], &self.model.backdrops[start.trace]);
        let mut cursors: Vec<Cursor> = self.walk.graphs.iter().map(|graph| Cursor::new(graph, start)).collect();
        let mut opening = backdrop.opening.clone();
        cursors.iter().for_each(|cursor| cursor.open(&mut opening));
        sink(start.time, &opening)?;

        let (duration, max_events) = match self.length {
            Length::AsInput => (input.duration(), u64::MAX),
            Length::Duration(duration) => (duration.0, u64::MAX),
            Length::Events(events) => (Seconds::MAX.0, events),
        };
        let end = start.time + duration;
        let mut events =
            Events { sink, backdrop: &backdrop.later, changes: Vec::new(), now: start.time, count: 0, max_events, end };
        let (walker, mut fault, mut scratch) = (&self.model.config.walker, Ok(()), Vec::new());
        let mut take = |step: Step| {
            let cursor = cursors.get_mut(step.scope).filter(|cursor| step.time >= events.now && cursor.allows(step));
            let cursor =
                cursor.ok_or_else(|| Error::plugin(walker.typetag_name(), format!("it took the invalid {step:?}")))?;
            let goes_on = events.advance(step.time)?;
            if goes_on {
                cursor.step(step, &mut scratch, &mut events.changes);
            }
            Ok(goes_on)
        };
        walker.walk(&self.walk, &mut |step| match take(step) {
            Ok(true) => ControlFlow::Continue(()),
            stopped => {
                fault = stopped.map(|_| ());
                ControlFlow::Break(())
            }
        })?;
        fault?;
        events.advance(i64::MAX)?;
        events.flush()?;
        // With nothing left to happen, a trace that counts events ends just after its last.
        let ran_dry = matches!(self.length, Length::Events(_)) && events.end == end;
        Ok(Ending {
            end: if ran_dry { events.now + 1 } else { events.end },
            lifecycles: input.lifecycles().clone(),
            events: events.count,
            held_scopes: cursors.iter().filter(|cursor| !cursor.graph.chain.has_exit(cursor.node)).count(),
        })
    }
}

/// Gathers changes into one event a second, and knows when the trace is over.
struct Events<'a, 'b> {
    sink: &'a mut EventSink<'b>,
    backdrop: &'a [Change],
    changes: Vec<Change>,
    now: i64,
    count: u64,
    max_events: u64,
    end: i64,
}

impl Events<'_, '_> {
    /// Moves to `time`, past the backdrop's changes up to it. Says whether the trace lasts that long.
    fn advance(&mut self, time: i64) -> Result<bool> {
        while let Some((change, rest)) = self.backdrop.split_first().filter(|(change, _)| change.time <= time) {
            if !self.open(change.time)? {
                return Ok(false);
            }
            self.changes.push(change.clone());
            self.backdrop = rest;
        }
        self.open(time)
    }

    fn open(&mut self, time: i64) -> Result<bool> {
        if time > self.end {
            return Ok(false);
        }
        if time > self.now {
            self.flush()?;
            if self.count == self.max_events {
                // The last state lasts as long as it would have.
                self.end = time;
                return Ok(false);
            }
            self.now = time;
            self.count += 1;
        }
        Ok(true)
    }

    fn flush(&mut self) -> Result<()> {
        if !self.changes.is_empty() {
            (self.sink)(self.now, &self.changes)?;
            self.changes.clear();
        }
        Ok(())
    }
}

/// Where one scope is.
struct Cursor<'a> {
    graph: &'a ScopeGraph,
    node: Node,
    state: Vec<i64>,
    since: i64,
}

impl<'a> Cursor<'a> {
    fn new(graph: &'a ScopeGraph, start: WalkStart) -> Self {
        let mut cursor = Self { graph, node: start.node(graph), state: Vec::new(), since: start.time };
        graph.read_state(cursor.node, &mut cursor.state);
        cursor
    }

    fn open(&self, out: &mut Vec<Change>) {
        let scope = self.graph.scope();
        let live = scope.members.iter().filter(|member| member.exists(&self.state));
        out.extend(live.map(|member| Change {
            time: self.since,
            object: member.object,
            to: scope.spec(member, &self.state),
        }));
    }

    fn allows(&self, step: Step) -> bool {
        step.time > self.since && step.node != self.node && self.graph.chain.nodes().contains(&step.node)
    }

    fn step(&mut self, step: Step, next: &mut Vec<i64>, out: &mut Vec<Change>) {
        let scope = self.graph.scope();
        self.graph.read_state(step.node, next);
        for member in
            scope.members.iter().filter(|member| self.state[member.fields.clone()] != next[member.fields.clone()])
        {
            out.push(Change { time: step.time, object: member.object, to: scope.spec(member, next) });
        }
        std::mem::swap(&mut self.state, next);
        (self.node, self.since) = (step.node, step.time);
    }
}

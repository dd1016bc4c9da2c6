//! Turns a walk's steps into the events of a trace.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::Model;
use super::arrivals::ArrivalSpan;
use super::ceilings::HELD_SHARE;
use super::lead_in::{LeadIn, Opening};
use super::passthrough::Background;
use super::scaling::ScopeCopy;
use super::what_if::Autoscaled;
use crate::error::{Error, Result, catching};
use crate::graph::{Node, ScopeGraph};
use crate::model::Origin;
use crate::random::Seed;
use crate::settings::Seconds;
use crate::trace::{Catalog, Change, Ending, EventSink, EventSource, ObjectId};
use crate::traits::{Statistics, Step, Walk, WalkStart};

/// How long a synthetic trace is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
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
    /// Where the trace opens, and where its walk begins, which is earlier if it has a lead-in.
    start: WalkStart,
    walk_start: WalkStart,
    seed: Seed,
    max_events: Option<u64>,
    catalog: Arc<Catalog>,
    background: Background,
    highest_factor: f64,
    threads: usize,
}

impl Model {
    /// The synthetic trace with this number. It is made when it is streamed, and is the same each time.
    pub fn sample(&self, index: usize, length: Length) -> Result<Sample<'_>> {
        Sample::new(self, index, length)
    }
}

impl<'a> Sample<'a> {
    fn new(model: &'a Model, index: usize, length: Length) -> Result<Self> {
        let (trace, origin) = (index % model.observed.traces.len(), model.observed.origin);
        let input = &model.observed.traces[trace];
        let (duration, max_events) = match length {
            Length::AsInput => (input.duration(), None),
            Length::Duration(duration) => (duration.0, None),
            Length::Events(events) => (Seconds::MAX.0, Some(events)),
        };
        if duration > Seconds::MAX.0 {
            return Err(Error::Limit(format!(
                "a trace of {duration} s is over the limit of ten years; pass --duration"
            )));
        }
        let opening = Opening::new(input, origin, model.date);
        let at_origin = WalkStart { trace, origin, time: origin.time(input), end: opening.time + duration, lead_in: 0 };
        // Only a continuation opens as the recording ended. Any other trace opens at the scenario's load.
        let is_continuation = model.continues && opening.time == at_origin.time;
        let origin = if is_continuation { Origin::LastState } else { Origin::FirstState };
        let start = WalkStart { origin, time: opening.time, ..at_origin };
        let has_memory = || model.graphs.iter().take(1).any(|own| model.statistics.context(own, &at_origin).is_some());
        let walk_start = catching(|| Ok(opening.walk_start(at_origin, has_memory)))?;
        let seed = model.seed.derive("sample", index);
        let (mut catalog, mut background) = (model.scaling.catalog.clone(), model.backgrounds[trace].clone());
        let what_if = model.what_if.as_ref();
        if what_if.is_some() && max_events.is_some() {
            return Err(Error::Input(
                "a scenario is laid out in time, so it needs a duration and no count of events".into(),
            ));
        }
        let highest_factor = what_if.map_or(Ok(1.0), |what_if| what_if.highest_factor(&start))?;
        let rates = what_if.map(|what_if| what_if.arrival_rates(&start));
        let arrivals_seed = seed.derive("arrivals", 0);
        let span = ArrivalSpan { start: at_origin, opens: start.time, max_events };
        model.arrivals.add(&span, rates.as_ref(), arrivals_seed, &mut catalog, &mut background)?;
        if start.time > at_origin.time {
            background.skip(at_origin.time, start.time, &catalog);
        }
        Ok(Self { model, start, walk_start, seed, max_events, catalog, background, highest_factor, threads: 1 })
    }

    /// Lets its walk use this many threads, which pays where there are fewer samples than cores. The trace is the same.
    #[must_use]
    pub fn on_threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// When it begins, in Unix seconds.
    pub fn start(&self) -> i64 {
        self.start.time
    }

    /// The highest load that the scenario gives any object, as a multiple of the recorded one. 1 with no scenario.
    pub fn highest_factor(&self) -> f64 {
        self.highest_factor
    }
}

impl EventSource for Sample<'_> {
    fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    fn stream(&self, sink: &mut EventSink<'_>) -> Result<Ending> {
        let Self { model, start, walk_start, seed, .. } = self;
        let own_statistics = catching(|| Ok(model.statistics.for_walk(walk_start, seed.derive("shared", 0))))?;
        let statistics = own_statistics.as_deref().unwrap_or(&*model.statistics);
        let Some(what_if) = &model.what_if else { return self.walk(statistics, sink) };
        let (curves, copies) = (what_if.curves(start), model.scaling.copies(&model.observed));
        let seed = seed.derive("scenario", 0);
        let mut cluster = Autoscaled::new((what_if, &curves), copies, statistics, *start, seed, sink);
        catching(|| {
            let ending = self.walk(statistics, &mut |time, changes| cluster.take(time, changes))?;
            cluster.finish(ending)
        })
    }
}

impl Sample<'_> {
    /// The events at the recorded load.
    fn walk(&self, statistics: &dyn Statistics, sink: &mut EventSink<'_>) -> Result<Ending> {
        if self.walk_start.time == self.start.time {
            return self.walk_with_lead_in(statistics, sink);
        }
        let mut lead_in = LeadIn::new(self.start.time, sink);
        let ending = self.walk_with_lead_in(statistics, &mut |time, changes| lead_in.take(time, changes))?;
        lead_in.send_opening().map(|()| ending)
    }

    fn walk_with_lead_in(&self, statistics: &dyn Statistics, sink: &mut EventSink<'_>) -> Result<Ending> {
        let Self { model, walk_start: start, seed, background, .. } = self;
        let graphs: Vec<&ScopeGraph> = model.scaling.scopes.iter().map(|copy| &model.graphs[copy.scope]).collect();
        let walk = Walk { threads: self.threads, ..Walk::new(&graphs, &model.observed, statistics, *start, *seed) };
        let mut cursors: Vec<Cursor> = graphs
            .iter()
            .zip(&model.scaling.scopes)
            .map(|(graph, copy)| Cursor::new(graph, copy, &model.ceilings[copy.scope], start))
            .collect();
        let mut opening = background.opening.clone();
        cursors.iter().for_each(|cursor| cursor.open(&mut opening));
        sink(start.time, &opening)?;

        let (end, max_events) = (start.end, self.max_events.unwrap_or(u64::MAX));
        let mut events = Events {
            sink,
            background: &background.later,
            changes: Vec::new(),
            now: start.time,
            opens: self.start.time,
            count: 0,
            max_events,
            end,
        };
        let mut changes = Vec::new();
        let (walker, mut fault, mut scratch) = (&self.model.config.walker, Ok(()), Vec::new());
        let mut take = |step: Step| {
            let cursor = cursors.get_mut(step.scope).filter(|cursor| step.time >= events.now && cursor.allows(step));
            let cursor =
                cursor.ok_or_else(|| Error::plugin(walker.typetag_name(), format!("it took the invalid {step:?}")))?;
            cursor.stay_until(step.time.min(events.end));
            cursor.step(step, &mut scratch, &mut changes);
            // A step may change only workloads that a smaller scale leaves out.
            let goes_on = if changes.is_empty() { step.time <= events.end } else { events.advance(step.time)? };
            if goes_on {
                events.changes.append(&mut changes);
                cursor.is_held = !cursor.graph.chain.has_exit(step.node);
            }
            Ok(goes_on)
        };
        let mut emit = |step| match take(step) {
            Ok(true) => ControlFlow::Continue(()),
            stopped => {
                fault = stopped.map(|_| ());
                ControlFlow::Break(())
            }
        };
        // A walker that goes on after the break must not undo it.
        let mut flow = ControlFlow::Continue(());
        let mut emit_until_break = |step| {
            flow = if flow.is_continue() { emit(step) } else { flow };
            flow
        };
        catching(|| model.walks.walk(&walk, &mut emit_until_break))?;
        fault?;
        events.advance(i64::MAX)?;
        events.flush()?;
        // With nothing left to happen, a trace that counts events ends just after its last.
        let ran_dry = self.max_events.is_some() && events.end == end;
        let end = if ran_dry { events.now.max(events.opens) + 1 } else { events.end };
        cursors.iter_mut().for_each(|cursor| cursor.stay_until(end));
        Ok(Ending {
            end,
            at_ceiling: cursors.iter().flat_map(|cursor| cursor.held_at_ceiling(end - start.time)).collect(),
            lifecycles: background.lifecycles.clone(),
            events: events.count,
            held_scopes: cursors.iter().filter(|cursor| cursor.is_held).count(),
            ..Ending::default()
        })
    }
}

/// Gathers changes into one event a second, and knows when the trace is over.
struct Events<'a, 'b> {
    sink: &'a mut EventSink<'b>,
    background: &'a [Change],
    changes: Vec<Change>,
    now: i64,
    /// Events count from this time on.
    opens: i64,
    count: u64,
    max_events: u64,
    end: i64,
}

impl Events<'_, '_> {
    /// Moves to `time`, past the background's changes up to it. Says whether the trace lasts that long.
    fn advance(&mut self, time: i64) -> Result<bool> {
        while let Some((change, rest)) = self.background.split_first().filter(|(change, _)| change.time <= time) {
            if !self.open(change.time)? {
                return Ok(false);
            }
            self.changes.push(change.clone());
            self.background = rest;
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
            self.count += u64::from(time > self.opens);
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

/// Where one walk of one scope is.
struct Cursor<'a> {
    graph: &'a ScopeGraph,
    copy: &'a ScopeCopy,
    node: Node,
    state: Vec<i64>,
    since: i64,
    is_held: bool,
    /// By member: the most replicas of its graph, and the seconds that it has had them.
    ceilings: &'a [Option<i64>],
    at_ceiling: Vec<i64>,
}

impl<'a> Cursor<'a> {
    fn new(graph: &'a ScopeGraph, copy: &'a ScopeCopy, ceilings: &'a [Option<i64>], start: &WalkStart) -> Self {
        let (node, mut state) = (start.node(graph), Vec::new());
        graph.read_state(node, &mut state);
        Self {
            graph,
            copy,
            node,
            state,
            since: start.time,
            is_held: !graph.chain.has_exit(node),
            ceilings,
            at_ceiling: vec![0; ceilings.len()],
        }
    }

    fn stay_until(&mut self, time: i64) {
        for ((member, ceiling), seconds) in
            self.graph.scope().members.iter().zip(self.ceilings).zip(&mut self.at_ceiling)
        {
            if *ceiling == Some(self.state[member.replicas_field()]) {
                *seconds += (time - self.since).max(0);
            }
        }
    }

    fn held_at_ceiling(&self, duration: i64) -> impl Iterator<Item = ObjectId> {
        let members = self.graph.scope().members.iter().zip(&self.at_ceiling);
        members
            .filter(move |(_, seconds)| **seconds as f64 > HELD_SHARE * duration as f64)
            .map(|(member, _)| member.object)
    }

    fn open(&self, out: &mut Vec<Change>) {
        let members = 0..self.graph.scope().members.len();
        out.extend(members.filter_map(|member| self.change(member)).filter(|change| change.to.is_some()));
    }

    fn change(&self, member: usize) -> Option<Change> {
        let scope = self.graph.scope();
        self.copy.change(member, self.since, scope.spec(&scope.members[member], &self.state))
    }

    fn allows(&self, step: Step) -> bool {
        step.time > self.since && step.node != self.node && self.graph.chain.nodes().contains(&step.node)
    }

    fn step(&mut self, step: Step, before: &mut Vec<i64>, out: &mut Vec<Change>) {
        std::mem::swap(&mut self.state, before);
        self.graph.read_state(step.node, &mut self.state);
        (self.node, self.since) = (step.node, step.time);
        let members = self.graph.scope().members.iter().enumerate();
        let changed = members.filter(|(_, member)| self.state[member.fields.clone()] != before[member.fields.clone()]);
        out.extend(changed.filter_map(|(member, _)| self.change(member)));
    }
}

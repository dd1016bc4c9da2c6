//! One synthetic trace: the walk of the chain, with the autoscalers and the arrivals.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::Model;
use super::arrivals::ArrivalSpan;
use super::autoscaling::Autoscaling;
use super::ceilings::HELD_SHARE;
use super::opening::Opening;
use super::options::Length;
use super::passthrough::Background;
use super::scaling::ScopeCopy;
use super::timeline::Timeline;
use super::what_if::Factors;
use crate::error::{Error, Result, catching};
use crate::graph::{Node, ScopeGraph};
use crate::model::Origin;
use crate::random::Seed;
use crate::scenario::Scenario;
use crate::settings::Seconds;
use crate::trace::{Catalog, Change, Ending, EventSink, EventSource, ObjectId};
use crate::traits::{Step, Walk, WalkStart};

/// A trace that counts events is over if none has come for this many times the length of the input.
const MAX_SILENCE: i64 = 1000;

/// One synthetic trace of a [`Model`].
pub struct Sample<'a> {
    model: &'a Model,
    index: usize,
    /// Where the trace opens, and where its walk begins, which is earlier if it has a lead-in.
    start: WalkStart,
    walk_start: WalkStart,
    seed: Seed,
    max_events: Option<u64>,
    catalog: Arc<Catalog>,
    background: Background,
    factors: Factors<'a>,
    threads: usize,
    keeps_demand: bool,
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
        let walk_start = opening.walk_start(at_origin, model.date.is_some() && !model.walks_by_edges()?);
        let seed = model.seed.derive("sample", index);
        let (mut catalog, mut background) = (model.scaling.catalog.clone(), model.backgrounds[trace].clone());
        if *model.what_if.scenario() != Scenario::default() && max_events.is_some() {
            return Err(Error::Input(
                "a scenario is laid out in time, so it needs a duration and no count of events".into(),
            ));
        }
        let (factors, span) =
            (model.what_if.factors(&start)?, ArrivalSpan { start: at_origin, opening: start, max_events });
        model.arrivals.add(&span, &factors, seed.derive("arrivals", 0), &mut catalog, &mut background)?;
        if start.time > at_origin.time {
            background.skip(at_origin.time, start.time, &catalog);
        }
        Ok(Self {
            model,
            index,
            start,
            walk_start,
            seed,
            max_events,
            catalog,
            background,
            factors,
            threads: 1,
            keeps_demand: true,
        })
    }

    /// Lets its walk use this many threads, which pays where there are fewer samples than cores. The trace is the same.
    #[must_use]
    pub fn on_threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// The same trace with no [gauges](crate::Trace::gauges), which may be most of its memory.
    #[must_use]
    pub fn without_demand(self) -> Self {
        Self { keeps_demand: false, ..self }
    }

    /// When it begins, in Unix seconds.
    pub fn start(&self) -> i64 {
        self.start.time
    }

    /// The highest load that the scenario gives any object, as a multiple of the recorded one. 1 with no scenario.
    pub fn highest_factor(&self) -> f64 {
        self.factors.highest()
    }
}

impl EventSource for Sample<'_> {
    fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    fn stream(&self, sink: &mut EventSink<'_>) -> Result<Ending> {
        catching(|| {
            let Self { model, start, walk_start, background, .. } = self;
            let autoscaling = Autoscaling::new(
                model,
                &self.factors,
                [walk_start, start],
                self.index,
                self.keeps_demand,
                self.seed.derive("autoscaling", 0),
            );
            let limits = self.max_events.map(|events| (events, MAX_SILENCE * model.observed.duration()));
            let mut timeline = Timeline::new(sink, &background.later, autoscaling, (walk_start.time, *start), limits);
            let mut cursors: Vec<_> =
                model.scaling.scopes.iter().map(|copy| Cursor::new(model, copy, walk_start)).collect();
            timeline.changes.clone_from(&background.opening);
            cursors.iter().for_each(|cursor| cursor.open(&mut timeline.changes));
            cursors.retain(|cursor| cursor.graph.is_walked());
            self.walk(&mut cursors, &mut timeline)?;

            let ending = timeline.finish()?;
            cursors.iter_mut().for_each(|cursor| cursor.stay_until(ending.end));
            Ok(Ending {
                at_ceiling: cursors.iter().flat_map(|own| own.held_at_ceiling(ending.end - walk_start.time)).collect(),
                lifecycles: background.lifecycles.clone(),
                held_scopes: cursors.iter().filter(|cursor| cursor.is_held && !cursor.graph.has_follower()).count(),
                ..ending
            })
        })
    }
}

impl Sample<'_> {
    /// Has the walker move the cursors, and gives their changes to the timeline.
    fn walk(&self, cursors: &mut [Cursor<'_>], timeline: &mut Timeline<'_, '_>) -> Result<()> {
        let Self { model, walk_start: start, seed, .. } = self;
        let own_statistics = model.statistics.for_walk(start, seed.derive("shared", 0));
        let statistics = own_statistics.as_deref().unwrap_or(&*model.statistics);
        let graphs: Vec<&ScopeGraph> = cursors.iter().map(|cursor| cursor.graph).collect();
        let walk = Walk { threads: self.threads, ..Walk::new(&graphs, &model.of_chain, statistics, *start, *seed) };
        let mut scratch = Vec::new();
        let mut take = |step: Step| {
            let invalid = || Error::plugin(model.config.walker.typetag_name(), format!("it took the invalid {step:?}"));
            let cursor =
                cursors.get_mut(step.scope).filter(|cursor| step.time >= timeline.now() && cursor.allows(step));
            let cursor = cursor.ok_or_else(invalid)?;
            let goes_on = timeline.advance(step.time)?;
            if goes_on {
                cursor.stay_until(step.time);
                cursor.step(step, &mut scratch, &mut timeline.changes);
            }
            Ok(goes_on)
        };
        // A walker that goes on after the break must not undo it.
        let mut goes_on = Ok(true);
        model.walks.walk(&walk, &mut |step| {
            if goes_on == Ok(true) {
                goes_on = take(step);
            }
            if goes_on == Ok(true) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        goes_on.map(|_| ())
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
    fn new(model: &'a Model, copy: &'a ScopeCopy, start: &WalkStart) -> Self {
        let (graph, ceilings) = (&model.graphs[copy.scope], &model.ceilings[copy.scope]);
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
        (self.node, self.since, self.is_held) = (step.node, step.time, !self.graph.chain.has_exit(step.node));
        let members = self.graph.scope().members.iter().enumerate();
        let changed = members.filter(|(_, member)| self.state[member.fields.clone()] != before[member.fields.clone()]);
        out.extend(changed.filter_map(|(member, _)| self.change(member)));
    }
}

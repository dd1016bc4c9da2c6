//! The discrete-event scheduler.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use skx_core::{
    Amounts, Cluster, ClusterNode, NodeSpec, NonNegative, Placement, PlacementTask, Placer, Result, Seed, Slot,
    catching, place_checked,
};

use crate::outcome::{Fate, Moment, Outcome, Stay};
use crate::waiting::Waiting;
use crate::workload::{Millis, Workload};

/// The time from a pod's binding until it runs: log-normal, or fixed if `sigma` is 0.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct StartupDelay {
    /// Half of the delays are shorter.
    pub median_seconds: NonNegative,
    /// The standard deviation of their natural logarithms.
    pub sigma: NonNegative,
}

impl StartupDelay {
    /// A pod's delay is the same whatever the cluster and the placement are.
    fn of_pod(self, pod: usize, seed: Seed) -> Millis {
        const A_YEAR: f64 = 365.0 * 86_400.0;
        let factor = (self.sigma.0 * seed.derive("startup", pod).stream().normal()).min(700.0).exp();
        ((self.median_seconds.0 * factor).min(A_YEAR) * 1e3).round() as Millis
    }
}

/// How to replay.
#[derive(Clone, Copy)]
pub struct Replay<'a> {
    /// Chooses each pod's node.
    pub placement: &'a dyn Placement,
    /// For the placement and the delays.
    pub seed: Seed,
    /// None unless it is set.
    pub startup: Option<StartupDelay>,
}

impl<'a> Replay<'a> {
    /// A replay in which pods run as soon as they are bound.
    pub fn new(placement: &'a dyn Placement, seed: Seed) -> Self {
        Self { placement, seed, startup: None }
    }

    /// Replays `workload` on `nodes`.
    pub fn run(&self, workload: &Workload, nodes: &[NodeSpec]) -> Result<Outcome> {
        let task =
            PlacementTask::new(nodes, workload.pods.iter().map(|pod| pod.size), self.seed.derive("placement", 0));
        let kinds: HashSet<ClusterNode> = nodes.iter().map(|spec| workload.idle_node(spec)).collect();
        let fits_at_all: HashMap<Amounts, bool> =
            task.mix.iter().map(|&(size, _)| (size, kinds.iter().any(|node| node.fits(size)))).collect();
        let mut run = Run {
            replay: self,
            workload,
            placer: catching(|| self.placement.start(&task))?,
            cluster: Cluster::new(nodes),
            tenants: vec![Vec::new(); nodes.len()],
            states: vec![PodState::default(); workload.pods.len()],
            waiting: Waiting::default(),
            events: BinaryHeap::new(),
            now: Moment::default(),
            outcome: Outcome::new(workload, nodes),
        };
        if !workload.daemons.is_empty() {
            for (index, spec) in nodes.iter().enumerate() {
                run.change(index, |node| *node = workload.idle_node(spec));
            }
            run.outcome.record(run.now);
        }
        let mut arrivals = workload.pods.iter().enumerate().peekable();
        while let Some(time) = run.next_event().into_iter().chain(arrivals.peek().map(|(_, pod)| pod.arrival)).min() {
            run.now.time = time;
            run.handle_events();
            while let Some((index, pod)) = arrivals.next_if(|(_, pod)| pod.arrival == time) {
                if fits_at_all[&pod.size] {
                    run.enqueue(index);
                    run.events.extend(pod.deletion.map(|time| Reverse((time, Event::Delete, index, 0))));
                }
            }
            run.schedule()?;
        }
        Ok(run.finish())
    }
}

/// At one time, pods leave before others grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Finish,
    Delete,
    /// To the sample of usage with this index.
    Resize(usize),
}

#[derive(Clone, Default)]
struct PodState {
    waiting_since: Option<Millis>,
    /// An index into the outcome's stays, while it is bound.
    stay: Option<usize>,
    held: Amounts,
    /// When it would have started, had it never been evicted.
    origin: Millis,
    /// How long it had run when it was last evicted.
    progress: Millis,
    /// Events from before its last unbinding are void.
    unbindings: u32,
}

struct Run<'a> {
    replay: &'a Replay<'a>,
    workload: &'a Workload,
    placer: Box<dyn Placer>,
    cluster: Cluster,
    /// Each node's pods, in the order of their binding.
    tenants: Vec<Vec<usize>>,
    states: Vec<PodState>,
    waiting: Waiting,
    /// The time, the event, its pod, and that pod's unbindings when the event was made.
    events: BinaryHeap<Reverse<(Millis, Event, usize, u32)>>,
    now: Moment,
    outcome: Outcome,
}

impl Run<'_> {
    fn next_event(&mut self) -> Option<Millis> {
        loop {
            let Reverse((time, event, pod, unbindings)) = *self.events.peek()?;
            if event == Event::Delete || unbindings == self.states[pod].unbindings {
                return Some(time);
            }
            self.events.pop();
        }
    }

    fn handle_events(&mut self) {
        let mut resized = Vec::new();
        while self.next_event().is_some_and(|time| time <= self.now.time) {
            let Some(Reverse((_, event, pod, _))) = self.events.pop() else { break };
            match event {
                Event::Finish => self.unbind(pod),
                Event::Delete => {
                    self.unbind(pod);
                    self.waiting.remove(pod, self.workload.pods[pod].size);
                    self.end_wait(pod, Fate::DeletedWaiting);
                }
                Event::Resize(sample) => resized.extend(self.resize(pod, sample)),
            }
        }
        // CPU is throttled, but memory cannot be: the newest pods are evicted, and wait again.
        for node in resized {
            while let (true, Some(&pod)) = (self.cluster.nodes()[node].free().memory < 0, self.tenants[node].last()) {
                self.states[pod].progress = (self.now.time - self.states[pod].origin).max(self.states[pod].progress);
                self.unbind(pod);
                self.enqueue(pod);
                self.outcome.evictions += 1;
            }
        }
    }

    fn enqueue(&mut self, pod: usize) {
        self.waiting.add(pod, self.workload.pods[pod].size);
        self.states[pod].waiting_since = Some(self.now.time);
    }

    /// `fate` is that of a pod that has never been bound.
    fn end_wait(&mut self, pod: usize, fate: Fate) {
        if let Some(since) = self.states[pod].waiting_since.take() {
            let (own_fate, wait) = &mut self.outcome.pods[pod];
            *wait += self.now.time - since;
            *own_fate = if *own_fate == Fate::Placed { Fate::Placed } else { fate };
        }
    }

    fn schedule(&mut self) -> Result<()> {
        self.waiting.begin_round(&self.cluster);
        while let Some(pod) = self.waiting.next_that_fits(&self.cluster) {
            let (name, size) = (self.replay.placement.typetag_name(), self.workload.pods[pod].size);
            self.cluster.assumed = Some(self.workload.pods[pod].assumed(size));
            let slot = place_checked(name, &mut *self.placer, size, &self.cluster)?;
            self.bind(pod, slot);
        }
        self.now.waiting = self.waiting.count();
        self.outcome.record(self.now);
        Ok(())
    }

    fn bind(&mut self, index: usize, slot: Slot) {
        self.end_wait(index, Fate::Placed);
        let (pod, state, time) = (&self.workload.pods[index], &mut self.states[index], self.now.time);
        let delay = self.replay.startup.map_or(0, |startup| startup.of_pod(index, self.replay.seed));
        self.outcome.pods[index].1 += pod.deletion.map_or(delay, |deletion| delay.min(deletion - time));
        let samples_begun = pod.usage.partition_point(|(offset, _)| *offset <= state.progress);
        state.held = samples_begun.checked_sub(1).map_or(pod.size, |sample| pod.usage[sample].1);
        (state.origin, state.stay) = (time + delay - state.progress, Some(self.outcome.stays.len()));
        self.outcome.stays.push(Stay { pod: index, slot, from: time, until: None });
        let (held, assumed) = (state.held, pod.assumed(state.held));
        self.plan(index, pod.run_time, Event::Finish);
        self.plan(index, pod.usage.get(samples_begun).map(|sample| sample.0), Event::Resize(samples_begun));
        self.now.busy_nodes += usize::from(self.tenants[slot.node].is_empty());
        self.tenants[slot.node].push(index);
        self.change(slot.node, |node| node.bind_assuming(held, assumed, slot.gpu));
    }

    /// Plans an event at a point of a pod's run time.
    fn plan(&mut self, pod: usize, offset: Option<Millis>, event: Event) {
        let PodState { origin, unbindings, .. } = self.states[pod];
        self.events.extend(offset.map(|offset| Reverse((origin.saturating_add(offset), event, pod, unbindings))));
    }

    fn unbind(&mut self, pod: usize) {
        let state = &mut self.states[pod];
        let Some(stay) = state.stay.take().map(|stay| &mut self.outcome.stays[stay]) else { return };
        let (slot, held) = (stay.slot, state.held);
        (stay.until, state.unbindings) = (Some(self.now.time), state.unbindings + 1);
        let tenants = &mut self.tenants[slot.node];
        if let Some(place) = tenants.iter().rposition(|tenant| *tenant == pod) {
            tenants.remove(place);
            self.now.busy_nodes -= usize::from(tenants.is_empty());
        }
        let assumed = self.workload.pods[pod].assumed(held);
        self.change(slot.node, |node| node.release_assuming(held, assumed, slot.gpu));
        self.waiting.note_freed(slot.node);
    }

    /// Gives the pod's node.
    fn resize(&mut self, pod: usize, sample: usize) -> Option<usize> {
        let (usage, slot) = (&self.workload.pods[pod].usage, self.outcome.stays[self.states[pod].stay?].slot);
        let before = std::mem::replace(&mut self.states[pod].held, usage[sample].1);
        self.change(slot.node, |node| {
            node.release(before, slot.gpu);
            node.bind(usage[sample].1, slot.gpu);
        });
        self.waiting.note_freed(slot.node);
        self.plan(pod, usage.get(sample + 1).map(|next| next.0), Event::Resize(sample + 1));
        Some(slot.node)
    }

    /// Changes a node, and keeps the cluster's totals.
    fn change(&mut self, index: usize, edit: impl FnOnce(&mut ClusterNode)) {
        let in_use = |node: &ClusterNode| node.capacity() - Amounts::from_fn(|resource| node.free()[resource].max(0));
        let node = self.cluster.change(index);
        let used = in_use(node);
        edit(node);
        self.now.used = self.now.used - used + in_use(node);
    }

    fn finish(mut self) -> Outcome {
        self.now.time = self.now.time.max(self.workload.duration);
        (0..self.states.len()).for_each(|pod| self.end_wait(pod, Fate::StillWaiting));
        self.outcome.end = self.now.time;
        self.outcome
    }
}

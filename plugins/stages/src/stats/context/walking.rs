//! One walk of one scope: each workload draws what it does next, and the nearest edge is taken.

use skx_core::{Clock, Context, Move, Node, ScopeGraph, Stream, WalkStart};

use super::forest::Leaves;
use super::learned::Learned;
use super::memory::Memory;
use super::shift::Shift;

/// How often to draw for a first wait that outlasts the time already spent.
const FIRST_WAIT_TRIES: usize = 32;
/// A still scope then hands back to the walker, which may have all the events that it needs.
const DRAWS_AT_A_TIME: usize = 64;
/// A resting workload follows the example of a far livelier one only now and then. Without this, every still workload
/// would wake sooner or later in a long walk, and then be as busy as the rest. The input can speak for a short walk, so
/// the bound starts loose and tightens to this as the walk outlasts it.
const MAX_LIVELIER: f64 = 2.0;

/// What a workload does next, at `time`: a shift, or another draw.
#[derive(Clone, Copy)]
struct Plan {
    time: i64,
    shift: Option<Shift>,
}

pub struct ScopeWalk<'a> {
    learned: &'a Learned,
    graph: &'a ScopeGraph,
    start: WalkStart,
    memories: Vec<Memory>,
    leaves: Vec<Leaves>,
    plans: Vec<Option<Plan>>,
    state: Vec<i64>,
    target: Vec<i64>,
}

impl<'a> ScopeWalk<'a> {
    pub fn new(learned: &'a Learned, graph: &'a ScopeGraph, memories: Vec<Memory>, start: WalkStart) -> Self {
        Self {
            learned,
            graph,
            start,
            plans: vec![None; memories.len()],
            memories,
            leaves: graph.scope().members.iter().map(|member| Leaves::of(member.object)).collect(),
            state: Vec::new(),
            target: Vec::new(),
        }
    }

    fn plan(&mut self, member: usize, clock: &mut dyn Clock, stream: &mut Stream) -> Plan {
        let (memory, scales) = (&self.memories[member], &self.learned.scales);
        let (now, slot, tick) = (memory.now(), scales.tempo.slot, scales.tempo.tick);
        let (mut features, leaves) = (memory.features(scales), &mut self.leaves[member]);
        // The slot that follows a change is one episode with it: it keeps real time, and may have begun before the walk.
        let spent = Some(memory.still_for()).filter(|spent| *spent < slot);
        features[0] = if spent.is_some() { 0.0 } else { features[0] };
        self.learned.forest.locate(&features, leaves);
        let Some(spent) = spent else {
            let slack = 1.0 + scales.tempo.duration as f64 / (now - self.start.time + slot) as f64;
            let liveliest = MAX_LIVELIER * slack * memory.liveliness(scales);
            let outcome =
                self.learned.draw(leaves, stream).filter(|outcome| stream.uniform() * outcome.liveliness <= liveliest);
            let ticks = clock.stretch(now, outcome.map_or(slot, |outcome| outcome.wait) as f64) / tick as f64;
            let ticks = ((ticks + stream.uniform()) as i64).max(1);
            return Plan {
                time: now.saturating_add(ticks.saturating_mul(tick)),
                shift: outcome.map(|outcome| outcome.shift),
            };
        };
        let mut draws = (0..FIRST_WAIT_TRIES).map(|_| self.learned.draw(leaves, stream));
        let outcome = draws.find(|outcome| outcome.is_none_or(|outcome| outcome.wait > spent)).flatten();
        Plan {
            time: now - spent + outcome.map_or(slot, |outcome| outcome.wait),
            shift: outcome.map(|outcome| outcome.shift),
        }
    }

    /// The exit that does most nearly `wanted` to a member. Among equals, the edges' probabilities decide.
    fn nearest(&mut self, node: Node, member: usize, wanted: &Shift, stream: &mut Stream) -> Option<Node> {
        let members = &self.graph.scope().members;
        let (mut chosen, mut least, mut weight) = (None, f64::INFINITY, 0.0);
        for edge in self.graph.chain().row(node) {
            self.graph.read_state(edge.target, &mut self.target);
            let offered = Shift::between(&members[member], &self.state, &self.target);
            let Some(distance) =
                offered.and_then(|offered| wanted.distance(&offered)).filter(|distance| *distance <= least)
            else {
                continue;
            };
            weight = edge.probability + if distance < least { 0.0 } else { weight };
            least = distance;
            if stream.uniform() * weight <= edge.probability {
                chosen = Some(edge.target);
            }
        }
        chosen
    }
}

impl Context for ScopeWalk<'_> {
    fn next(&mut self, node: Node, now: i64, clock: &mut dyn Clock, stream: &mut Stream) -> Option<Move> {
        let (members, scales) = (&self.graph.scope().members, &self.learned.scales);
        if !self.learned.has_changes || !self.graph.chain().has_exit(node) {
            return None;
        }
        self.graph.read_state(node, &mut self.state);
        let mut time = now;
        for _ in 0..DRAWS_AT_A_TIME {
            for member in 0..members.len() {
                if self.plans[member].is_none() {
                    self.plans[member] = Some(self.plan(member, clock, stream));
                }
            }
            let (member, plan) = self.plans.iter().flatten().copied().enumerate().min_by_key(|(_, plan)| plan.time)?;
            // A scope takes one step a second.
            time = plan.time.max(now + 1);
            if time > self.start.end {
                return None;
            }
            self.memories[member].advance(scales, time);
            self.plans[member] = None;
            let Some(target) = plan.shift.and_then(|wanted| self.nearest(node, member, &wanted, stream)) else {
                continue;
            };
            self.graph.read_state(target, &mut self.target);
            let shifts = || {
                members
                    .iter()
                    .enumerate()
                    .filter_map(|(index, own)| Some((index, Shift::between(own, &self.state, &self.target)?)))
            };
            // Each workload of a joint change could have set it off, which would multiply its rate.
            if stream.below(shifts().count()) == 0 {
                for (index, shift) in shifts() {
                    self.memories[index].advance(scales, time);
                    self.memories[index].record(&shift);
                    self.plans[index] = None;
                }
                return Some(Move { target, wait: (time - now) as f64 });
            }
        }
        Some(Move { target: node, wait: (time - now) as f64 })
    }
}

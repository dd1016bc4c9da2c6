//! One walk of one scope: each workload plans what it does next, and the nearest edge is taken.

use skx_core::{Clock, Context, Move, Node, Role, Scope, ScopeGraph, Seed, Statistics, Stream, Transition, WalkStart};

use super::action::{Action, Kind};
use super::eras::Eras;
use super::learned::Learned;
use super::planning::{Plan, Planner};
use super::resizing::Resizer;

/// A still scope then hands back to the walker, which may have all the events that it needs.
const DRAWS_AT_A_TIME: usize = 64;

impl Statistics for Learned {
    fn weight(&self, scope: &Scope, transition: &Transition<'_>) -> f64 {
        let steps = transition.edits.iter().filter(|edit| scope.fields[edit.field].role == Role::Replicas);
        self.frequencies.weight(scope, transition)
            / steps.map(|edit| (edit.to - edit.from).abs()).max().unwrap_or(1) as f64
    }

    fn mean_wait(&self, scope: &Scope, transition: &Transition<'_>) -> f64 {
        self.frequencies.mean_wait(scope, transition)
    }

    fn context<'a>(&'a self, graph: &'a ScopeGraph, start: &WalkStart) -> Option<Box<dyn Context + 'a>> {
        Some(Box::new(ScopeWalk::new(self, graph, self.eras, *start)))
    }

    fn for_walk<'a>(&'a self, _: &WalkStart, seed: Seed) -> Option<Box<dyn Statistics + 'a>> {
        let mut eras = self.eras;
        eras.seed = seed;
        Some(Box::new(InSample { learned: self, eras }))
    }
}

/// What was learned, with what the workloads of one sample share.
struct InSample<'a> {
    learned: &'a Learned,
    eras: Eras,
}

impl Statistics for InSample<'_> {
    fn weight(&self, scope: &Scope, transition: &Transition<'_>) -> f64 {
        self.learned.weight(scope, transition)
    }

    fn mean_wait(&self, scope: &Scope, transition: &Transition<'_>) -> f64 {
        self.learned.mean_wait(scope, transition)
    }

    fn context<'a>(&'a self, graph: &'a ScopeGraph, start: &WalkStart) -> Option<Box<dyn Context + 'a>> {
        Some(Box::new(ScopeWalk::new(self.learned, graph, self.eras, *start)))
    }

    fn has_independent_contexts(&self) -> bool {
        true
    }
}

struct ScopeWalk<'a> {
    graph: &'a ScopeGraph,
    may_change: bool,
    end: i64,
    /// By member.
    planners: Vec<Planner<'a>>,
    plans: Vec<Option<Plan>>,
    resizers: Vec<Resizer<'a>>,
    state: Vec<i64>,
    target: Vec<i64>,
}

impl<'a> ScopeWalk<'a> {
    fn new(learned: &'a Learned, graph: &'a ScopeGraph, eras: Eras, start: WalkStart) -> Self {
        let members = graph.scope().members.iter().zip(&learned.starts[graph.scope().index][start.trace]);
        let planners: Vec<Planner<'a>> =
            members.map(|(member, memory)| Planner::new(learned, eras, member.object, memory.clone(), start)).collect();
        let histories = graph.scope().members.iter().zip(&learned.requests[graph.scope().index][start.trace]);
        let resizers: Vec<Resizer<'a>> =
            histories.map(|(member, history)| Resizer::new(member, history, &start)).collect();
        Self {
            graph,
            may_change: learned.changes > 0 || resizers.iter().any(Resizer::resizes),
            end: start.end,
            plans: vec![None; planners.len()],
            planners,
            resizers,
            state: Vec::new(),
            target: Vec::new(),
        }
    }

    /// What going from the state to the target does to each member that it changes.
    fn actions(&self) -> impl Iterator<Item = (usize, Action)> + '_ {
        let members = self.graph.scope().members.iter().enumerate();
        members.filter_map(|(index, member)| Some((index, Action::between(member, &self.state, &self.target)?)))
    }

    /// Whether going to the target at `time` keeps the rules of every member that it changes.
    fn is_allowed(&self, time: i64) -> bool {
        self.actions().all(|(index, action)| {
            match action.kind {
                Kind::Resize => return false,
                Kind::Create => return self.resizers[index].may_start_as(&self.target),
                _ if action.replicas == 0 => return true,
                _ => {}
            }
            let allowed = self.planners[index].allowed_replicas(time);
            let replicas = self.target[self.graph.scope().members[index].replicas_field()];
            // A step towards the allowed replicas need not reach them.
            if action.replicas > 0 { replicas <= *allowed.end() } else { replicas >= *allowed.start() }
        })
    }

    /// The exit that does most nearly `wanted` to a member. Among equals, the edges' probabilities decide.
    fn nearest(&mut self, node: Node, member: usize, wanted: &Action, time: i64, stream: &mut Stream) -> Option<Node> {
        let member = &self.graph.scope().members[member];
        let (mut chosen, mut least, mut weight) = (None, f64::INFINITY, 0.0);
        for edge in self.graph.chain().row(node) {
            self.graph.read_state(edge.target, &mut self.target);
            let offered = Action::between(member, &self.state, &self.target);
            let Some(distance) = offered.and_then(|offered| wanted.distance(&offered)) else { continue };
            if distance > least || !self.is_allowed(time) {
                continue;
            }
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
        if !self.may_change || !self.graph.chain().has_exit(node) {
            return None;
        }
        self.graph.read_state(node, &mut self.state);
        let mut time = now;
        for _ in 0..DRAWS_AT_A_TIME {
            for (plan, planner) in self.plans.iter_mut().zip(&mut self.planners) {
                plan.get_or_insert_with(|| planner.plan(clock, stream));
            }
            let (member, plan) = self.plans.iter().flatten().copied().enumerate().min_by_key(|(_, plan)| plan.time)?;
            let resizes = self.resizers.iter_mut().filter_map(|own| Some((own.due(&self.state, stream)?, own)));
            let resize = resizes.min_by_key(|(due, _)| *due).filter(|(due, _)| *due < plan.time);
            // A scope takes one step a second.
            time = resize.as_ref().map_or(plan.time, |(due, _)| *due).max(now + 1);
            if time > self.end {
                return None;
            }
            if let Some((_, resizer)) = resize {
                match resizer.resize(self.graph, node, &self.state, time) {
                    Some(target) => return Some(Move { target, wait: (time - now) as f64 }),
                    None => continue,
                }
            }
            self.planners[member].advance(time, None);
            self.plans[member] = None;
            let Some(target) = plan.action.and_then(|wanted| self.nearest(node, member, &wanted, time, stream)) else {
                continue;
            };
            self.graph.read_state(target, &mut self.target);
            let actions: Vec<(usize, Action)> = self.actions().collect();
            // Each workload of a joint change could have set it off, which would multiply its rate.
            if stream.below(actions.len()) == 0 {
                for (index, action) in actions {
                    self.planners[index].advance(time, Some(&action));
                    self.plans[index] = None;
                    if matches!(action.kind, Kind::Create | Kind::Delete) {
                        self.resizers[index].restart(time);
                    }
                }
                return Some(Move { target, wait: (time - now) as f64 });
            }
        }
        Some(Move { target: node, wait: (time - now) as f64 })
    }
}

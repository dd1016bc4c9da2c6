//! One workload's requests in one walk. They change apart from its replicas, as its own history has them do.

use skx_core::{Member, Node, ScopeGraph, Stream, WalkStart};

use super::action::{Action, Kind};
use crate::request_history::{RequestHistory, distance, sizes};

pub struct Resizer<'a> {
    member: &'a Member,
    history: &'a RequestHistory,
    /// When its requests were last set, or may be from. And for how long it had had them by then.
    since: i64,
    age: i64,
    /// The time and the requests of its next resize, once those are drawn.
    next: Option<(i64, &'a [i64])>,
}

impl<'a> Resizer<'a> {
    pub fn new(member: &'a Member, history: &'a RequestHistory, start: &WalkStart) -> Self {
        Self { member, history, since: start.time + start.lead_in, age: history.age, next: None }
    }

    pub fn resizes(&self) -> bool {
        self.history.resizes()
    }

    /// Whether it may be created with the requests that it has in `state`. Those that it left behind do not come back.
    pub fn may_start_as(&self, state: &[i64]) -> bool {
        self.resizes() || self.history.choices.iter().all(|only| only == self.member.requests(state))
    }

    /// When it next resizes, if ever.
    pub fn due(&mut self, state: &[i64], stream: &mut Stream) -> Option<i64> {
        if self.next.is_none() && self.resizes() && self.member.exists(state) {
            let drawn = self.history.draw(self.member.requests(state), self.age, stream);
            self.next = drawn.map(|(wait, requests)| (self.since + wait, requests));
        }
        self.next.map(|(time, _)| time)
    }

    /// Counts its next stay from `time`.
    pub fn restart(&mut self, time: i64) {
        (self.since, self.age, self.next) = (time, 0, None);
    }

    /// Takes the resize that is due: the exit that comes nearest to its requests, and changes nothing else if it can.
    pub fn resize(&mut self, graph: &ScopeGraph, node: Node, state: &[i64], time: i64) -> Option<Node> {
        let (member, (_, wanted)) = (self.member, self.next?);
        self.restart(time);
        if wanted == member.requests(state) {
            return None;
        }
        let (mut target, wanted) = (Vec::new(), Vec::from_iter(sizes(wanted)));
        let offers = graph.chain().row(node).iter().filter_map(|edge| {
            graph.read_state(edge.target, &mut target);
            let is_resize = Action::between(member, state, &target) == Some(Action { kind: Kind::Resize, replicas: 0 });
            let is_alone =
                (0..state.len()).all(|field| member.fields.contains(&field) || state[field] == target[field]);
            let requests = member.requests(&target);
            let rolls_out = state[member.fields.start] != target[member.fields.start];
            (is_resize && is_alone && self.history.allows(member.requests(state), requests))
                .then(|| (distance(sizes(requests), &wanted), rolls_out, edge.target))
        });
        offers.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map(|(.., node)| node)
    }
}

//! Notices the workloads that a walk holds at the most replicas that their graph has.

use crate::graph::ScopeGraph;
use crate::model::{Member, Observations};

/// Reading every state of a graph of more workloads would take long, and its edge is its depth, which is reported.
const MAX_MEMBERS: usize = 4;
/// A workload that spends this share of a trace at its ceiling was held there, and did not just touch it.
pub(super) const HELD_SHARE: f64 = 0.1;

/// By scope and member: the most replicas of any state, if that limit is the graph's own. It is not where the input
/// reached it too, or where an autoscaler allows no more.
pub(super) fn ceilings(observed: &Observations, graphs: &[ScopeGraph]) -> Vec<Vec<Option<i64>>> {
    let hpas: Vec<_> = observed.traces.iter().map(|trace| trace.hpas()).collect();
    let of_graph = |graph: &ScopeGraph| {
        let members = &graph.scope().members;
        if members.len() > MAX_MEMBERS {
            return Vec::new();
        }
        let (mut most, mut state) = (vec![0; members.len()], Vec::new());
        for node in graph.chain().nodes() {
            graph.read_state(node, &mut state);
            most.iter_mut().zip(members).for_each(|(most, member)| *most = state[member.replicas_field()].max(*most));
        }
        let recorded = graph.scope().observed_values();
        let own_limit = |(member, most): (&Member, i64)| {
            let histories = hpas.iter().filter_map(|all| all.get(&member.object)).flat_map(|own| own.points());
            let is_bounded = observed.is_follower(member.object)
                || histories.filter_map(|(_, hpa)| hpa.as_ref()).any(|hpa| hpa.max <= most);
            (recorded[member.replicas_field()].last() < Some(&most) && !is_bounded).then_some(most)
        };
        members.iter().zip(most).map(own_limit).collect()
    };
    graphs.iter().map(of_graph).collect()
}

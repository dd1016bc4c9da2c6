//! The input as examples: what a workload's memory held at some moment, and what it did within the next slot.

use skx_core::{Member, ObjectId, Observations, ObservedPath, Origin, Scope};

use super::memory::{Features, Memory, Scales};
use super::shift::Shift;

#[derive(Debug, Clone, Copy)]
pub struct Outcome {
    pub wait: i64,
    pub shift: Shift,
    /// That of the workload that did it.
    pub liveliness: f64,
}

pub struct Example {
    pub features: Features,
    /// `None` if it stayed still for the slot.
    pub outcome: Option<Outcome>,
    /// How far through its trace it is, from 0 to 1.
    pub progress: f64,
    /// The workload, unless it is one of a prior trace.
    pub owner: Option<ObjectId>,
}

/// By scope, trace and member: the memory with which a walk begins.
pub type StartMemories = Vec<Vec<Vec<Memory>>>;

/// Replays each workload's past, and hands each example to `keep`.
pub fn replay(
    observed: &Observations,
    scales: &Scales,
    origin: Origin,
    keep: &mut dyn FnMut(Example),
) -> StartMemories {
    let mut of_path = |scope: &Scope, path: &ObservedPath| {
        let members = scope.members.iter().zip(shifts(scope, path));
        members.map(|(member, shifts)| replay_member(member, path, &shifts, scales, origin, keep)).collect()
    };
    observed.scopes.iter().map(|scope| scope.paths.iter().map(|path| of_path(scope, path)).collect()).collect()
}

fn shifts(scope: &Scope, path: &ObservedPath) -> Vec<Vec<(i64, Shift)>> {
    let (mut before, mut after) = (path.opening.clone(), path.opening.clone());
    let mut shifts = vec![Vec::new(); scope.members.len()];
    for step in &path.steps {
        step.edits.iter().for_each(|edit| after[edit.field] = edit.to);
        for (member, _) in scope.by_member(&step.edits) {
            shifts[member]
                .extend(Shift::between(&scope.members[member], &before, &after).map(|shift| (step.time, shift)));
        }
        step.edits.iter().for_each(|edit| before[edit.field] = edit.to);
    }
    shifts
}

fn replay_member(
    member: &Member,
    path: &ObservedPath,
    shifts: &[(i64, Shift)],
    scales: &Scales,
    origin: Origin,
    keep: &mut dyn FnMut(Example),
) -> Memory {
    let mut first =
        Memory::new(scales, path.start, member.exists(&path.opening), path.opening[member.replicas_field()]);
    if origin == Origin::LastState {
        return live_through(first, member.object, path, shifts, scales, keep);
    }
    first.cast_as(&live_through(first.clone(), member.object, path, shifts, scales, &mut |_| {}));
    live_through(first.clone(), member.object, path, shifts, scales, keep);
    first
}

fn live_through(
    mut memory: Memory,
    owner: ObjectId,
    path: &ObservedPath,
    shifts: &[(i64, Shift)],
    scales: &Scales,
    keep: &mut dyn FnMut(Example),
) -> Memory {
    let mut shifts = shifts.iter().peekable();
    while memory.now() < path.end {
        let (now, slot_end) = (memory.now(), memory.now() + scales.tempo.slot);
        let next = shifts.next_if(|(time, _)| *time <= slot_end);
        // A slot that the end of the trace cuts short would show its changes and hide its stillness.
        if slot_end <= path.end && memory.is_informative() {
            let outcome =
                next.map(|&(time, shift)| Outcome { wait: time - now, shift, liveliness: memory.liveliness(scales) });
            keep(Example {
                features: memory.features(scales),
                outcome,
                owner: Some(owner),
                progress: (now - path.start) as f64 / (path.end - path.start) as f64,
            });
        }
        memory.advance(scales, next.map_or(slot_end.min(path.end), |(time, _)| *time));
        next.into_iter().for_each(|(_, shift)| memory.record(shift));
    }
    memory
}

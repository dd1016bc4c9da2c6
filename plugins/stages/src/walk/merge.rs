//! Walks every scope by one clock, and merges their steps in time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::{ControlFlow, Range};
use std::sync::mpsc::{SyncSender, sync_channel};

use skx_core::{Clock, Node, Step, Walk};

use super::scope_walker::ScopeWalker;

/// A walk whose contexts all stay still for this many times the length of the input is over.
const MAX_SILENCE: i64 = 1000;
/// With fewer scopes than this for each, more threads cost more than they save.
const MIN_SCOPES_A_THREAD: usize = 32;
/// A thread hands over its steps this many at a time, and may be this many batches ahead of the merge. More would
/// waste work where a walk is stopped early, and less would keep the threads waiting for each other.
const STEPS_A_BATCH: usize = 1024;
const BATCHES_AHEAD: usize = 8;

/// Every copy of `clock` must keep the same time, whatever it is asked. The steps are then the same on any threads.
pub fn walk_all(walk: &Walk<'_>, clock: impl Clock + Clone + Send, emit: &mut dyn FnMut(Step) -> ControlFlow<()>) {
    let mut nodes: Vec<Node> = walk.graphs.iter().map(|graph| walk.start.node(graph)).collect();
    let (patience, mut last_move) = (MAX_SILENCE * walk.observed.duration(), walk.start.time);
    let take = |step: Step| {
        if std::mem::replace(&mut nodes[step.scope], step.node) != step.node {
            last_move = step.time;
            emit(step)
        } else if step.time - last_move > patience {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let threads = walk.threads.min(walk.graphs.len() / MIN_SCOPES_A_THREAD);
    if threads > 1 && walk.statistics.has_independent_contexts() {
        walk_on_threads(walk, threads, clock, take);
    } else {
        walk_scopes(walk, 0..walk.graphs.len(), clock, take);
    }
}

/// Gives `take` the steps of these scopes, in the order of time and then of scope.
fn walk_scopes(
    walk: &Walk<'_>,
    scopes: Range<usize>,
    mut clock: impl Clock,
    mut take: impl FnMut(Step) -> ControlFlow<()>,
) {
    let (mut walkers, mut upcoming) = (Vec::new(), BinaryHeap::new());
    for scope in scopes.clone() {
        let mut walker = ScopeWalker::new(walk, scope);
        let still_for = walk.start.still_for(walk.graphs[scope]);
        upcoming.extend(walker.step(walk.start.time, still_for, &mut clock).map(Reverse));
        walkers.push(walker);
    }
    while let Some(mut first) = upcoming.peek_mut() {
        let step = first.0;
        if take(step).is_break() {
            return;
        }
        match walkers[step.scope - scopes.start].step(step.time, 0, &mut clock) {
            Some(next) => first.0 = next,
            None => _ = PeekMut::pop(first),
        }
    }
}

/// The same for all scopes. A context cannot move between threads, so these are not rayon's tasks: each thread keeps
/// its own scopes for the whole walk.
fn walk_on_threads(
    walk: &Walk<'_>,
    threads: usize,
    clock: impl Clock + Clone + Send,
    mut take: impl FnMut(Step) -> ControlFlow<()>,
) {
    std::thread::scope(|running| {
        let mut sources = Vec::new();
        for thread in 0..threads {
            let [first, end] = [thread, thread + 1].map(|part| part * walk.graphs.len() / threads);
            let ((sender, receiver), clock) = (sync_channel(BATCHES_AHEAD), clock.clone());
            running.spawn(move || send_steps(walk, first..end, clock, &sender));
            sources.push(receiver.into_iter().flatten());
        }
        let mut upcoming: BinaryHeap<Reverse<(Step, usize)>> =
            (0..threads).filter_map(|thread| Some(Reverse((sources[thread].next()?, thread)))).collect();
        while let Some(Reverse((step, thread))) = upcoming.pop() {
            if take(step).is_break() {
                return;
            }
            upcoming.extend(sources[thread].next().map(|next| Reverse((next, thread))));
        }
    });
}

/// It stops when the receiver has gone, since the walk is then over.
fn send_steps(walk: &Walk<'_>, scopes: Range<usize>, clock: impl Clock, sender: &SyncSender<Vec<Step>>) {
    let mut batch = Vec::new();
    walk_scopes(walk, scopes, clock, |step| {
        batch.push(step);
        if batch.len() == STEPS_A_BATCH && sender.send(std::mem::take(&mut batch)).is_err() {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    });
    _ = sender.send(batch);
}

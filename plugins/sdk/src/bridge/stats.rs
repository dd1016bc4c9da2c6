//! Statistics cross both ways: from a library's extractor to skx, and from skx to a library's walker.

use std::sync::{Arc, OnceLock};

use skx_core::{
    Clock, Context, Edit, GraphRecord, Move, Node, Observations, Result, Scope, ScopeGraph, Seed, Statistics,
    StatsExtractor, Stream, Transition, WalkStart,
};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Call, Object, Service, Shared};

pub fn serve(plugin: Box<dyn StatsExtractor>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "extract" => {
            let graphs = GraphCopies::new(call.arguments()?);
            Answer::lasting(&(), Object::serving(Learned { statistics: plugin.extract(&graphs.observed)?, graphs }))
        }
        _ => Err(call.unknown()),
    })
}

/// The library's copy of the input, and of each scope's graph once it has been needed.
pub struct GraphCopies {
    pub observed: Arc<Observations>,
    graphs: Vec<OnceLock<ScopeGraph>>,
}

impl GraphCopies {
    pub fn new(observed: Observations) -> Self {
        Self { graphs: observed.scopes.iter().map(|_| OnceLock::new()).collect(), observed: Arc::new(observed) }
    }

    /// `supplier` comes from [`supply`].
    pub fn get(&self, scope: usize, supplier: &Object<'_>) -> &ScopeGraph {
        let fetch = || supplier.insist::<GraphRecord>("graph", &scope, &[], &[]).restore(self.observed.clone());
        self.graphs[scope].get_or_init(fetch)
    }

    fn answer<'s>(&'s self, statistics: &'s dyn Statistics, call: &Call<'_>) -> Result<Answer<'s>> {
        answer(statistics, &self.observed.scopes, call, |scope| Ok(self.get(scope, &call.lent(0)?)))
    }
}

/// An object that sends any of `graphs` when it is asked.
pub fn supply<'a>(graphs: &'a [&'a ScopeGraph]) -> Object<'a> {
    Object::local(move |call| Answer::of(&GraphRecord::of(find(graphs, call.arguments()?, call)?)))
}

fn find<'a>(graphs: &[&'a ScopeGraph], scope: usize, call: &Call<'_>) -> Result<&'a ScopeGraph> {
    // Graphs are mostly listed in the order of their scopes.
    let mut candidates = graphs.get(scope).into_iter().chain(graphs).copied();
    candidates.find(|graph| graph.scope().index == scope).ok_or_else(|| call.unknown())
}

struct Learned {
    statistics: Box<dyn Statistics>,
    graphs: GraphCopies,
}

impl Service for Learned {
    fn answer<'s>(&'s self, call: &Call<'_>) -> Result<Answer<'s>> {
        if call.method != "for_walk" {
            return self.graphs.answer(&*self.statistics, call);
        }
        let (start, seed) = call.arguments()?;
        let statistics = self.statistics.for_walk(&start, seed);
        Answer::borrowing(statistics.map(|statistics| Object::serving(OfOneWalk { statistics, graphs: &self.graphs })))
    }
}

struct OfOneWalk<'a> {
    statistics: Box<dyn Statistics + 'a>,
    graphs: &'a GraphCopies,
}

impl Service for OfOneWalk<'_> {
    fn answer<'s>(&'s self, call: &Call<'_>) -> Result<Answer<'s>> {
        self.graphs.answer(&*self.statistics, call)
    }
}

/// The statistics of a walk, for a library's walker.
pub struct Lent<'a>(pub skx_core::Walk<'a>);

impl Service for Lent<'_> {
    fn answer<'s>(&'s self, call: &Call<'_>) -> Result<Answer<'s>> {
        answer(self.0.statistics, &self.0.observed.scopes, call, |scope| find(self.0.graphs, scope, call))
    }
}

fn answer<'s>(
    statistics: &'s dyn Statistics,
    scopes: &[Scope],
    call: &Call<'_>,
    graph_of: impl FnOnce(usize) -> Result<&'s ScopeGraph>,
) -> Result<Answer<'s>> {
    match call.method {
        "weight" | "mean_wait" => {
            let (scope, edits, times_seen, proposed): (usize, Vec<Edit>, _, _) = call.arguments()?;
            let measure = if call.method == "weight" { Statistics::weight } else { Statistics::mean_wait };
            Answer::of(&measure(statistics, &scopes[scope], &Transition::new(call.state, &edits, times_seen, proposed)))
        }
        "draw_wait" => {
            let (scope, mean, mut stream): (usize, _, _) = call.arguments()?;
            Answer::of(&(statistics.draw_wait(&scopes[scope], mean, &mut stream), stream))
        }
        "context" => {
            let (scope, start) = call.arguments()?;
            Answer::borrowing(statistics.context(graph_of(scope)?, &start).map(serve_context))
        }
        _ => Err(call.unknown()),
    }
}

fn serve_context<'a>(mut context: Box<dyn Context + 'a>) -> Object<'a> {
    Object::local(move |call| match call.method {
        "next" => {
            let (node, now, mut stream) = call.arguments()?;
            Answer::of(&(context.next(node, now, &mut RemoteClock(call.lent(0)?), &mut stream), stream))
        }
        _ => Err(call.unknown()),
    })
}

impl StatsExtractor for Loaded {
    named_at_run_time!();

    fn extract(&self, observed: &Observations) -> Result<Box<dyn Statistics>> {
        Ok(Box::new(RemoteStatistics(self.object.make("extract", observed)?)))
    }
}

pub struct RemoteStatistics<'a>(pub Shared<'a>);

impl RemoteStatistics<'_> {
    fn measure(&self, method: &str, scope: &Scope, transition: &Transition<'_>) -> f64 {
        let Transition { state, edits, times_seen, proposed, .. } = *transition;
        self.0.insist(method, &(scope.index, edits, times_seen, proposed), state, &[])
    }
}

impl Statistics for RemoteStatistics<'_> {
    fn weight(&self, scope: &Scope, transition: &Transition<'_>) -> f64 {
        self.measure("weight", scope, transition)
    }

    fn mean_wait(&self, scope: &Scope, transition: &Transition<'_>) -> f64 {
        self.measure("mean_wait", scope, transition)
    }

    fn draw_wait(&self, scope: &Scope, mean: f64, stream: &mut Stream) -> f64 {
        let wait: f64;
        (wait, *stream) = self.0.insist("draw_wait", &(scope.index, mean, &*stream), &[], &[]);
        if wait >= 0.0 { wait } else { self.0.fault(format!("it drew the wait {wait}")).raise() }
    }

    fn context<'a>(&'a self, graph: &'a ScopeGraph, start: &WalkStart) -> Option<Box<dyn Context + 'a>> {
        let answer = self.0.call("context", &(graph.scope().index, start), &[], &[&supply(&[graph])]);
        let object = answer.unwrap_or_else(|error| error.raise()).into_object()?;
        Some(Box::new(RemoteContext { object, graph }))
    }

    fn for_walk<'a>(&'a self, start: &WalkStart, seed: Seed) -> Option<Box<dyn Statistics + 'a>> {
        let object =
            self.0.call("for_walk", &(start, seed), &[], &[]).unwrap_or_else(|error| error.raise()).into_object()?;
        Some(Box::new(RemoteStatistics(object.into_shared().unwrap_or_else(|error| error.raise()))))
    }
}

struct RemoteContext<'a> {
    object: Object<'a>,
    graph: &'a ScopeGraph,
}

impl Context for RemoteContext<'_> {
    fn next(&mut self, node: Node, now: i64, clock: &mut dyn Clock, stream: &mut Stream) -> Option<Move> {
        let clock = Object::local(|call| {
            let (now, seconds) = call.arguments()?;
            Answer::of(&clock.stretch(now, seconds))
        });
        let next: Option<Move>;
        (next, *stream) = self.object.insist("next", &(node, now, &*stream), &[], &[&clock]);
        next.inspect(|next| {
            if !(next.wait >= 0.0 && self.graph.chain().nodes().contains(&next.target)) {
                self.object.fault(format!("its context drew the invalid {next:?}")).raise();
            }
        })
    }
}

struct RemoteClock<'a>(Object<'a>);

impl Clock for RemoteClock<'_> {
    fn stretch(&mut self, now: i64, seconds: f64) -> f64 {
        self.0.insist("stretch", &(now, seconds), &[], &[])
    }
}

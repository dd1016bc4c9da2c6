//! The trait and the methods that the second release added for plugins.

use skx_core::*;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Released {}

register!(Resampler, Released);
#[typetag::serde(name = "released-0-1-2")]
impl Resampler for Released {
    fn continuation(&self, prefix: &Trace, seconds: i64, seed: Seed) -> Result<Trace> {
        let built_in: Box<dyn Resampler> = serde_json::from_str(r#"{ "type": "last-window" }"#).unwrap();
        built_in.continuation(prefix, seconds, seed)
    }
}

register!(StatsExtractor, Released);
#[typetag::serde(name = "released-0-1-2")]
impl StatsExtractor for Released {
    fn extract(&self, _: &Observations) -> Result<Box<dyn Statistics>> {
        Ok(Box::new(self.clone()))
    }
}

impl Statistics for Released {
    fn mean_wait(&self, _: &Scope, _: &Transition<'_>) -> f64 {
        60.0
    }

    fn weight(&self, _: &Scope, transition: &Transition<'_>) -> f64 {
        f64::from(transition.times_seen + 1)
    }

    fn for_walk<'a>(&'a self, _: &WalkStart, _: Seed) -> Option<Box<dyn Statistics + 'a>> {
        Some(Box::new(self.clone()))
    }

    fn has_independent_contexts(&self) -> bool {
        true
    }

    fn responses(&self, observed: &Observations) -> Option<Vec<Response>> {
        Some(vec![Response::default(); observed.catalog.objects().len()])
    }

    fn demand(&self, _: ObjectId, _: i64) -> Option<f64> {
        None
    }
}

register!(Metric, Released);
#[typetag::serde(name = "released-0-1-2")]
impl Metric for Released {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        vec![Score::new("prior_traces", Ok(comparison.prior.len() as f64))]
    }

    fn needs_nodes(&self) -> bool {
        false
    }

    fn goal(&self, _: &str) -> Option<Goal> {
        Some(Goal::Near(1.0))
    }
}

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{ArrivalModel, ArrivalStream, Arrivals, Result, Stream, WalkStart};

use super::bins::{BinnedBatch, Bins};
use super::resample::Gaps;

/// New Jobs and Pods arrive with the recorded time of day, day of the week, slow changes of rate, and bursts.
///
/// Each hour is made from a like recorded one. An arrival's lifetime is near that of the object that it is like, so a
/// burst of short Jobs is a burst of short Jobs again. A stream that is too small to show a pattern is drawn as by
/// `resample`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patterns {}

skx_core::register!(ArrivalModel, Patterns);

#[typetag::serde(name = "patterns")]
impl ArrivalModel for Patterns {
    fn fit(&self, stream: &ArrivalStream) -> Result<Option<Box<dyn Arrivals>>> {
        let (gaps, mut by_trace) = (Gaps::of(stream), vec![Vec::new(); stream.spans.len()]);
        for (id, batch) in gaps.batches.iter().enumerate() {
            let kind = gaps.lifetimes.kind(batch.objects.start);
            by_trace[batch.trace].push(BinnedBatch { id, time: batch.time, size: batch.objects.len(), kind });
        }
        let bins = by_trace
            .into_iter()
            .zip(&stream.spans)
            .map(|(batches, span)| Bins::learn(batches, *span, stream.timezone.clone()))
            .collect();
        Ok(Some(Box::new(Learned { gaps, bins })))
    }
}

struct Learned {
    gaps: Gaps,
    /// By input trace, where it has enough arrivals to show a pattern.
    bins: Vec<Option<Bins>>,
}

impl Arrivals for Learned {
    fn draw(
        &self,
        start: &WalkStart,
        rate: f64,
        random: &mut Stream,
        emit: &mut dyn FnMut(i64, usize) -> ControlFlow<()>,
    ) {
        let Some(bins) = &self.bins[start.trace] else { return self.gaps.draw(start, rate, random, emit) };
        let mut walk = bins.walk(start, rate, random);
        while let Some((time, batch)) = walk.next(random) {
            if self.gaps.batches[batch].objects.clone().try_for_each(|object| emit(time, object)).is_break() {
                return;
            }
        }
    }

    fn draw_life(&self, object: usize, age: i64, start: &WalkStart, random: &mut Stream) -> usize {
        self.gaps.lifetimes.draw(object, age, self.bins[start.trace].is_some(), random)
    }
}

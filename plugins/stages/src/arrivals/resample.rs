use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{ArrivalModel, ArrivalStream, Arrivals, Result, Stream, WalkStart};

use super::batches::{Batch, batches};
use super::lifetimes::Lifetimes;

/// New Jobs and Pods arrive after gaps that are drawn independently from the recorded ones.
///
/// Each has the spec of a recorded object, and the lifetime of another with the same requests.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resample {}

skx_core::register!(ArrivalModel, Resample);

#[typetag::serde(name = "resample")]
impl ArrivalModel for Resample {
    fn fit(&self, stream: &ArrivalStream) -> Result<Option<Box<dyn Arrivals>>> {
        Ok(Some(Box::new(Gaps::of(stream))))
    }
}

pub struct Gaps {
    pub batches: Vec<Batch>,
    pub lifetimes: Lifetimes,
    gaps: Vec<f64>,
}

impl Gaps {
    pub fn of(stream: &ArrivalStream) -> Self {
        let (batches, mut gaps) = (batches(stream), Vec::new());
        for own in batches.chunk_by(|a, b| a.trace == b.trace) {
            // The time before a trace's first arrival and after its last make one gap, so that the rate is the input's.
            let (start, end) = stream.spans[own[0].trace];
            let next = own[1..].iter().map(|batch| batch.time).chain([own[0].time + end - start]);
            gaps.extend(own.iter().zip(next).map(|(batch, next)| (next - batch.time) as f64));
        }
        Self { batches, lifetimes: Lifetimes::of(stream), gaps }
    }
}

impl Arrivals for Gaps {
    fn draw(
        &self,
        start: &WalkStart,
        rate: f64,
        random: &mut Stream,
        emit: &mut dyn FnMut(i64, usize) -> ControlFlow<()>,
    ) {
        let (mut clock, mean_gap) = (start.time as f64, mean(self.gaps.iter().copied()));
        while let Some(batch) = self.batches.get(random.below(self.batches.len())) {
            // With few recorded gaps, an exponential now and then keeps the samples from being alike.
            let gap = self.gaps.get(random.below(self.gaps.len() + 1)).copied();
            clock += gap.unwrap_or_else(|| random.exponential() * mean_gap) / rate;
            let time = (clock.round() as i64).max(start.time + 1);
            if time > start.end || batch.objects.clone().try_for_each(|object| emit(time, object)).is_break() {
                return;
            }
        }
    }

    fn draw_life(&self, object: usize, age: i64, _: &WalkStart, random: &mut Stream) -> usize {
        self.lifetimes.draw(object, age, false, random)
    }
}

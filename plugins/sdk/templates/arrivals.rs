use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{ArrivalModel, ArrivalStream, Arrivals, Result, Stream, WalkStart};

/// Jobs and Pods arrive one by one, as a Poisson process with the recorded mean rate.
///
/// `skx plugin show` prints this comment, and those of any options that you add as fields.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {}

skx_core::register!(ArrivalModel, Plugin);

#[typetag::serde(name = "example-arrivals")]
impl ArrivalModel for Plugin {
    fn fit(&self, stream: &ArrivalStream) -> Result<Option<Box<dyn Arrivals>>> {
        let arrived = (0..stream.objects.len()).filter(|object| !stream.objects[*object].is_of_opening).collect();
        let seconds = stream.spans.iter().map(|(start, end)| end - start).sum::<i64>() as f64;
        Ok(Some(Box::new(Poisson { arrived, seconds })))
    }
}

struct Poisson {
    /// The objects that arrived, and in how many seconds.
    arrived: Vec<usize>,
    seconds: f64,
}

impl Arrivals for Poisson {
    fn draw(
        &self,
        start: &WalkStart,
        rate: f64,
        random: &mut Stream,
        emit: &mut dyn FnMut(i64, usize) -> ControlFlow<()>,
    ) {
        let (mean_gap, mut clock) = (self.seconds / (rate * self.arrived.len() as f64), start.time as f64);
        while let Some(&object) = self.arrived.get(random.below(self.arrived.len())) {
            clock += mean_gap * random.exponential();
            if clock >= start.end as f64 || emit(clock.floor() as i64 + 1, object).is_break() {
                return;
            }
        }
    }

    // Each lives for as long as the object that it is like.
    fn draw_life(&self, object: usize, _age: i64, _: &WalkStart, _: &mut Stream) -> usize {
        object
    }
}

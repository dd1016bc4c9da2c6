use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Forecaster, LoadHistory, Seed};

/// A load goes a tenth of the way to its mean at each step, and then takes one of its recorded steps.
///
/// `skx plugin show` prints this comment, and those of any options that you add as fields.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {}

skx_core::register!(Forecaster, Plugin);

#[typetag::serde(name = "example-forecaster")]
impl Forecaster for Plugin {
    fn draw(&self, history: LoadHistory, seed: Seed) -> Box<dyn Iterator<Item = f64>> {
        let recorded = &history.runs[history.run];
        let mean = recorded.iter().sum::<f64>() / recorded.len() as f64;
        let steps: Vec<f64> = recorded.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let (mut load, mut random) = (history.present(), seed.stream());
        Box::new(std::iter::repeat_with(move || {
            load += 0.1 * (mean - load) + steps.get(random.below(steps.len())).unwrap_or(&0.0);
            load
        }))
    }
}

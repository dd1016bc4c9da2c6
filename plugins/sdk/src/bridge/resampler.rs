use skx_core::{Resampler, Result, Seed, Trace};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Object};

pub fn serve(plugin: Box<dyn Resampler>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "continuation_given" => {
            let (prefix, prior, seconds, seed): (Trace, Vec<Trace>, i64, Seed) = call.arguments()?;
            Answer::of(&plugin.continuation_given(&prefix, &prior, seconds, seed)?)
        }
        "needs_prior" => Answer::of(&plugin.needs_prior()),
        _ => Err(call.unknown()),
    })
}

impl Resampler for Loaded {
    named_at_run_time!();

    fn continuation(&self, prefix: &Trace, seconds: i64, seed: Seed) -> Result<Trace> {
        self.continuation_given(prefix, &[], seconds, seed)
    }

    fn needs_prior(&self) -> bool {
        self.object.insist("needs_prior", &(), &[], &[])
    }

    fn continuation_given(&self, prefix: &Trace, prior: &[Trace], seconds: i64, seed: Seed) -> Result<Trace> {
        let sample: Trace = self.object.ask("continuation_given", &(prefix, prior, seconds, seed), &[], &[])?;
        if (sample.start(), sample.duration()) != (prefix.end(), seconds) {
            return Err(self.object.fault("a continuation must start at the prefix's end, and last as long as asked"));
        }
        Ok(sample)
    }
}

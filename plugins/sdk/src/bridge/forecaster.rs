use skx_core::{Forecaster, LoadHistory, Result, Seed};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Call, Object, Service};

pub fn serve(plugin: Box<dyn Forecaster>) -> Object<'static> {
    Object::serving(plugin)
}

impl Service for Box<dyn Forecaster> {
    fn answer<'s>(&'s self, call: &Call<'_>) -> Result<Answer<'s>> {
        match call.method {
            "draw" => {
                let (history, seed) = call.arguments()?;
                let mut future = self.draw(history, seed);
                Answer::borrowing(Some(Object::local(move |_| Answer::of(&future.next()))))
            }
            _ => Err(call.unknown()),
        }
    }
}

impl Forecaster for Loaded {
    named_at_run_time!();

    fn draw(&self, history: LoadHistory, seed: Seed) -> Box<dyn Iterator<Item = f64> + '_> {
        let future = self.object.borrow("draw", &(history, seed));
        Box::new(std::iter::from_fn(move || future.insist("next", &(), &[], &[])))
    }
}

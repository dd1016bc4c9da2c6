use skx_core::{
    Backtest, DemandRecord, Demands, Load, LoadModel, Loads, ObjectId, Observations, Result, Scenario, Seed, WalkStart,
};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Call, Object, Service, Shared};

pub fn serve(plugin: Box<dyn LoadModel>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "fit" => {
            let (observed, scenario): (Observations, Scenario) = call.arguments()?;
            Answer::lasting(&(), Object::serving(plugin.fit(&observed, &scenario)?))
        }
        _ => Err(call.unknown()),
    })
}

impl Service for Box<dyn Loads> {
    fn answer<'s>(&'s self, call: &Call<'_>) -> Result<Answer<'s>> {
        match call.method {
            "list" => Answer::of(&self.list()),
            "backtest" => Answer::of(&self.backtest()),
            "recorded" => Answer::of(&self.recorded(call.arguments()?)),
            "draw" => {
                let (start, seed) = call.arguments()?;
                let mut drawn = self.draw(&start, seed);
                Answer::borrowing(Some(Object::local(move |call| {
                    if call.method == "under_load" {
                        let (follower, demand, factor, doubt) = call.arguments()?;
                        return Answer::of(&drawn.under_load(follower, demand, factor, doubt));
                    }
                    let (time, mut demands): (i64, Vec<f64>) = call.arguments()?;
                    Answer::of(&(drawn.advance(time, &mut demands), demands))
                })))
            }
            _ => Err(call.unknown()),
        }
    }
}

impl LoadModel for Loaded {
    named_at_run_time!();

    fn fit(&self, observed: &Observations, scenario: &Scenario) -> Result<Box<dyn Loads>> {
        Ok(Box::new(RemoteLoads(self.object.make("fit", &(observed, scenario))?)))
    }
}

struct RemoteLoads(Shared<'static>);

impl Loads for RemoteLoads {
    fn list(&self) -> Vec<Load> {
        self.0.insist("list", &(), &[], &[])
    }

    fn recorded(&self, follower: ObjectId) -> Vec<DemandRecord> {
        self.0.insist("recorded", &follower, &[], &[])
    }

    fn draw(&self, start: &WalkStart, seed: Seed) -> Box<dyn Demands + '_> {
        Box::new(RemoteDemands(self.0.borrow("draw", &(start, seed))))
    }

    fn backtest(&self) -> Option<Backtest> {
        self.0.insist("backtest", &(), &[], &[])
    }
}

struct RemoteDemands<'a>(Object<'a>);

impl Demands for RemoteDemands<'_> {
    fn advance(&mut self, time: i64, demands: &mut [f64]) -> i64 {
        let (until, drawn): (i64, Vec<f64>) = self.0.insist("advance", &(time, &*demands), &[], &[]);
        demands.iter_mut().zip(drawn).for_each(|(demand, drawn)| *demand = drawn);
        until
    }

    fn under_load(&self, follower: Option<usize>, demand: f64, factor: f64, doubt: f64) -> f64 {
        self.0.insist("under_load", &(follower, demand, factor, doubt), &[], &[])
    }
}

use skx_core::{
    Autoscaler, Controller, ControllerSeeds, Controllers, Decision, Origin, Reading, Result, ScaledWorkload, WalkStart,
};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Call, Object, Service, Shared};

pub fn serve(plugin: Box<dyn Autoscaler>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "fit" => {
            let (workloads, origin): (Vec<ScaledWorkload>, Origin) = call.arguments()?;
            Answer::lasting(&(), Object::serving(plugin.fit(&workloads, origin)?))
        }
        _ => Err(call.unknown()),
    })
}

impl Service for Box<dyn Controllers> {
    fn answer<'s>(&'s self, call: &Call<'_>) -> Result<Answer<'s>> {
        match call.method {
            "describe" => Answer::of(&self.describe(call.arguments()?)),
            "start" => {
                let (workload, start, seeds) = call.arguments()?;
                let mut controller = self.start(workload, &start, seeds);
                Answer::borrowing(Some(Object::local(move |call| Answer::of(&controller.sync(call.arguments()?)))))
            }
            _ => Err(call.unknown()),
        }
    }
}

impl Autoscaler for Loaded {
    named_at_run_time!();

    fn fit(&self, workloads: &[ScaledWorkload], origin: Origin) -> Result<Box<dyn Controllers>> {
        Ok(Box::new(RemoteControllers(self.object.make("fit", &(workloads, origin))?)))
    }
}

struct RemoteControllers(Shared<'static>);

impl Controllers for RemoteControllers {
    fn describe(&self, workload: usize) -> String {
        self.0.insist("describe", &workload, &[], &[])
    }

    fn start(&self, workload: usize, start: &WalkStart, seeds: ControllerSeeds) -> Box<dyn Controller + '_> {
        Box::new(RemoteController(self.0.borrow("start", &(workload, start, seeds))))
    }
}

struct RemoteController<'a>(Object<'a>);

impl Controller for RemoteController<'_> {
    fn sync(&mut self, reading: Reading) -> Decision {
        self.0.insist("sync", &reading, &[], &[])
    }
}

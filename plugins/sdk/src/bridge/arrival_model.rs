use std::ops::ControlFlow;

use skx_core::{ArrivalModel, ArrivalStream, Arrivals, Result, Stream, WalkStart};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Object, Shared};

pub fn serve(plugin: Box<dyn ArrivalModel>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "fit" => match plugin.fit(&call.arguments()?)? {
            Some(arrivals) => Answer::lasting(&true, serve_arrivals(arrivals)),
            None => Answer::of(&false),
        },
        _ => Err(call.unknown()),
    })
}

fn serve_arrivals(arrivals: Box<dyn Arrivals>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "draw" => {
            let ((start, rate, mut random), sink) = (call.arguments()?, call.lent(0)?);
            arrivals.draw(&start, rate, &mut random, &mut |time, object| {
                if sink.insist("emit", &(time, object), &[], &[]) {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            });
            Answer::of(&random)
        }
        "draw_life" => {
            let (object, age, start, mut random) = call.arguments()?;
            Answer::of(&(arrivals.draw_life(object, age, &start, &mut random), random))
        }
        _ => Err(call.unknown()),
    })
}

impl ArrivalModel for Loaded {
    named_at_run_time!();

    fn fit(&self, stream: &ArrivalStream) -> Result<Option<Box<dyn Arrivals>>> {
        let answer = self.object.call("fit", stream, &[], &[])?;
        if !answer.value::<bool>()? {
            return Ok(None);
        }
        Ok(Some(Box::new(RemoteArrivals(answer.into_lasting()?.into_shared()?))))
    }
}

struct RemoteArrivals(Shared<'static>);

impl Arrivals for RemoteArrivals {
    fn draw(
        &self,
        start: &WalkStart,
        rate: f64,
        random: &mut Stream,
        emit: &mut dyn FnMut(i64, usize) -> ControlFlow<()>,
    ) {
        let sink = Object::local(|call| {
            let (time, object) = call.arguments()?;
            Answer::of(&emit(time, object).is_continue())
        });
        *random = self.0.insist("draw", &(start, rate, &*random), &[], &[&sink]);
    }

    fn draw_life(&self, object: usize, age: i64, start: &WalkStart, random: &mut Stream) -> usize {
        let donor;
        (donor, *random) = self.0.insist("draw_life", &(object, age, start, &*random), &[], &[]);
        donor
    }
}

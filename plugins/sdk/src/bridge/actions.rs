use skx_core::{ActionList, ActionSet, Actions, Edit, Observations, Result, Scope};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Object, Shared};

pub fn serve(plugin: Box<dyn ActionSet>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "prepare" => {
            let observed: Observations = call.arguments()?;
            Answer::lasting(&(), serve_actions(plugin.prepare(&observed)?, observed.scopes))
        }
        _ => Err(call.unknown()),
    })
}

fn serve_actions(actions: Box<dyn Actions>, scopes: Vec<Scope>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "list" => {
            let mut list = ActionList::default();
            actions.list(&scopes[call.arguments::<usize>()?], call.state, &mut list);
            Answer::of(&list.iter().collect::<Vec<_>>())
        }
        "further_states" => Answer::of(&actions.further_states(&scopes[call.arguments::<usize>()?])),
        _ => Err(call.unknown()),
    })
}

impl ActionSet for Loaded {
    named_at_run_time!();

    fn prepare(&self, observed: &Observations) -> Result<Box<dyn Actions>> {
        Ok(Box::new(RemoteActions(self.object.make("prepare", observed)?)))
    }
}

struct RemoteActions(Shared<'static>);

impl Actions for RemoteActions {
    fn list(&self, scope: &Scope, state: &[i64], out: &mut ActionList) {
        self.0.insist::<Vec<Vec<Edit>>>("list", &scope.index, state, &[]).iter().for_each(|edits| out.push(edits));
    }

    fn further_states(&self, scope: &Scope) -> Vec<Vec<i64>> {
        self.0.insist("further_states", &scope.index, &[], &[])
    }
}

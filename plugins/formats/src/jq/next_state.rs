//! Turns a state into the objects that a script gets, and the script's answer back into states.

use jaq_json::Val;
use serde_json::Value;
use skx_core::{Manifest, Member, ObjectKey, Resource, Scope, Spec};

/// The workloads that exist in one state.
pub struct Objects<'a> {
    scope: &'a Scope,
    state: &'a [i64],
    /// Each with the index of its member.
    rendered: Vec<(usize, Val)>,
}

impl<'a> Objects<'a> {
    pub fn of(scope: &'a Scope, state: &'a [i64]) -> Result<Self, String> {
        let mut rendered = Vec::new();
        for (index, member) in scope.members.iter().enumerate() {
            if let Some(spec) = scope.spec(member, state) {
                let text = scope.catalog.render(member.object, &spec).to_string();
                rendered
                    .push((index, jaq_json::read::parse_single(text.as_bytes()).map_err(|error| error.to_string())?));
            }
        }
        Ok(Self { scope, state, rendered })
    }

    pub fn as_input(&self) -> Val {
        self.rendered.iter().map(|(_, object)| object.clone()).collect()
    }

    /// The states in a script's answer, without those in which a request has passed its fixed limit.
    pub fn next_states(&self, answer: &Val) -> Result<Vec<Vec<i64>>, String> {
        let misshapen = || "it must return an array of arrays of objects, one for each next state".to_owned();
        let Val::Arr(states) = answer else { return Err(misshapen()) };
        let mut found = Vec::new();
        for objects in states.iter() {
            match objects {
                Val::Arr(objects) => found.extend(self.next_state(objects)?),
                // `try ... catch .` leaves a message where an action does not apply, and sk-gen's scripts do so.
                Val::TStr(_) => {}
                _ => return Err(misshapen()),
            }
        }
        Ok(found)
    }

    fn next_state(&self, objects: &[Val]) -> Result<Option<Vec<i64>>, String> {
        let (members, mut next) = (&self.scope.members, self.state.to_vec());
        let (mut is_listed, mut is_allowed) = (vec![false; members.len()], true);
        for (place, object) in objects.iter().enumerate() {
            let index = match self.rendered.get(place).filter(|(_, before)| before == object) {
                Some((index, _)) => *index,
                None => {
                    let (index, spec) = self.read(object)?;
                    is_allowed &= self.is_within_limits(&members[index], &spec);
                    members[index].encode(Some(&spec), &mut next);
                    index
                }
            };
            if std::mem::replace(&mut is_listed[index], true) {
                return Err(format!("a state has {} twice", self.scope.catalog.key(members[index].object)));
            }
        }
        for (member, _) in members.iter().zip(is_listed).filter(|(_, is_listed)| !is_listed) {
            member.encode(None, &mut next);
        }
        Ok(is_allowed.then_some(next))
    }

    /// Which member an object is, and what it has become.
    fn read(&self, object: &Val) -> Result<(usize, Spec), String> {
        let catalog = &self.scope.catalog;
        let mut object: Value = serde_json::from_str(&object.to_string())
            .map_err(|error| format!("it made an object that is no JSON ({error})"))?;
        // jq has one kind of number, so 4 / 2 is a count.
        if let Some(replicas) = object.pointer_mut("/spec/replicas")
            && let Some(whole) = replicas.as_f64().filter(|count| count.fract() == 0.0)
        {
            *replicas = (whole as i64).into();
        }
        let key = ObjectKey::of(&object)?;
        let index = self.scope.members.iter().position(|member| *catalog.key(member.object) == key);
        let index = index.ok_or_else(|| format!("it made {key}, which the input does not have in this scope"))?;
        let invalid = |cause: String| format!("it made an invalid {key}: {cause}");
        let (made, replicas, requests) = Manifest::split(&key, object).map_err(invalid)?;
        let member = &self.scope.members[index];
        let current = self.scope.spec(member, self.state).map(|spec| spec.manifest);
        let is_like_made = |known: &Manifest| {
            let same_numbers = Manifest::split(&key, known.join(&key, replicas, &requests));
            same_numbers.is_ok_and(|(known, ..)| known.body() == made.body())
        };
        let manifest = current
            .into_iter()
            .chain(catalog.manifests_of(member.object))
            .find(|id| is_like_made(catalog.manifest(*id)));
        let manifest = manifest.ok_or_else(|| format!("it changed more of {key} than replicas and requests"))?;
        Ok((index, Spec { manifest, replicas, requests }))
    }

    fn is_within_limits(&self, member: &Member, spec: &Spec) -> bool {
        let (manifest, before) = (self.scope.catalog.manifest(spec.manifest), self.scope.spec(member, self.state));
        spec.requests.iter().enumerate().all(|(container, requests)| {
            let old = before.as_ref().and_then(|before| before.requests.get(container));
            Resource::ALL.into_iter().all(|resource| {
                let is_kept = old.is_some_and(|old| old[resource] == requests[resource]);
                is_kept || manifest.ceiling(container, resource).is_none_or(|most| requests[resource] <= most)
            })
        })
    }
}

//! The shapes of a trace file. Events are handed on as they are decoded, and never held together.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::assemble::Assembler;
use super::repeats::Repeats;
use super::schema::Event;

/// Events that change nothing count too, so this is above the limit on changes.
const MAX_EVENTS: usize = 100_000_000;

/// A whole file: the map of v2, or the array of v1.
pub struct Document<'a>(pub &'a mut Assembler, pub Option<Repeats<'a>>);

impl<'de> DeserializeSeed<'de> for Document<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Document<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a SimKube trace")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self(assembler, mut repeats) = self;
        let mut missing = vec!["version", "config", "events", "index", "pod_lifecycles"];
        while let Some(key) = map.next_key::<String>()? {
            assembler.place = format!("`{key}`");
            missing.retain(|name| *name != key);
            match key.as_str() {
                "version" => match map.next_value::<u64>()? {
                    2 => {}
                    other => {
                        return Err(A::Error::custom(format!("this is a version {other} trace; skx reads 1 and 2")));
                    }
                },
                "config" => assembler.config(map.next_value()?),
                "events" => map.next_value_seed(Events(assembler, repeats.as_mut()))?,
                "index" => assembler.index(map.next_value()?),
                "pod_lifecycles" => assembler.lifecycles = Some(map.next_value()?),
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
            assembler.place.clear();
        }
        if missing.contains(&"events") {
            return Err(A::Error::custom("there is no `events` key, so this is no SimKube trace"));
        }
        missing.into_iter().for_each(|key| assembler.note_missing_key(key));
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<(), A::Error> {
        let Self(assembler, mut repeats) = self;
        let too_short = || A::Error::custom("the array ends too soon for a version 1 trace");
        assembler.note_layout("version 1");
        assembler.place = "`config`".into();
        assembler.config(parts.next_element()?.ok_or_else(too_short)?);
        parts.next_element_seed(Events(assembler, repeats.as_mut()))?.ok_or_else(too_short)?;
        assembler.place = "`index`".into();
        parts.next_element::<IgnoredAny>()?;
        assembler.place = "`pod_lifecycles`".into();
        assembler.lifecycles = parts.next_element()?;
        assembler.place.clear();
        Ok(())
    }
}

struct Events<'a, 'b>(&'a mut Assembler, Option<&'a mut Repeats<'b>>);

impl<'de> DeserializeSeed<'de> for Events<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Events<'_, '_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of events")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut events: A) -> Result<(), A::Error> {
        for number in 0.. {
            if number + events.size_hint().unwrap_or(0) > MAX_EVENTS {
                return Err(A::Error::custom(format!("there are more events than the limit of {MAX_EVENTS}")));
            }
            self.0.enter_event(number);
            if events.next_element_seed(NextEvent(&mut self, number))?.is_none() {
                break;
            }
        }
        Ok(())
    }
}

/// Reads the event of this number.
struct NextEvent<'a, 'b, 'c>(&'a mut Events<'b, 'c>, usize);

impl<'de> DeserializeSeed<'de> for NextEvent<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        let Self(Events(assembler, repeats), number) = self;
        if let Some((time, objects)) = repeats.as_mut().and_then(|repeats| repeats.take_event()) {
            return assembler.repeat(time, objects).map_err(D::Error::custom);
        }
        let faultless = assembler.event(number, Event::deserialize(deserializer)?).map_err(D::Error::custom)?;
        repeats.iter_mut().for_each(|repeats| repeats.learn(&faultless));
        Ok(())
    }
}

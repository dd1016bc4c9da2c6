//! Reads most events of a long trace without decoding them.
//!
//! Such events apply workloads whose bytes have been seen before, apart from their replicas. An event that is anything
//! else, or is not whole in the input's buffer, is left to the decoder, which alone reports errors.

use std::cell::RefCell;
use std::io::{self, Read};

use hashbrown::HashMap;
use rmp::Marker;
use rmp::decode::{read_array_len, read_int, read_map_len, read_str_from_slice};
use skx_core::{ObjectId, Spec};

use crate::input::Input;

/// Bounds the memory of the cache. It changes no result.
const MAX_KNOWN_BYTES: usize = 32 << 20;

/// The decoder's view of an input from which [`Repeats`] takes events too. rmp-serde reads nothing ahead.
pub struct SharedInput<'a>(pub &'a RefCell<Input<'static>>);

impl Read for SharedInput<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.borrow_mut().read(buffer)
    }
}

pub struct Repeats<'a> {
    input: &'a RefCell<Input<'static>>,
    /// By an object's bytes without the value of its replicas.
    known: HashMap<Vec<u8>, (ObjectId, Spec)>,
    known_bytes: usize,
    key: Vec<u8>,
    /// Of the event that was last looked at: the objects that are known, and the places and keys of the others.
    found: Vec<(ObjectId, Spec)>,
    unknown: Vec<(usize, Vec<u8>)>,
}

impl<'a> Repeats<'a> {
    pub fn new(input: &'a RefCell<Input<'static>>) -> Self {
        Self { input, known: HashMap::new(), known_bytes: 0, key: Vec::new(), found: Vec::new(), unknown: Vec::new() }
    }

    /// Takes the next event from the input, if it only applies known objects, and gives its time and those objects.
    pub fn take_event(&mut self) -> Option<(i64, &[(ObjectId, Spec)])> {
        self.found.clear();
        self.unknown.clear();
        let mut input = self.input.borrow_mut();
        let buffered = input.peek().ok()?;
        let mut rest = buffered;
        let (mut time, mut lists) = (None, [None; 2]);
        for _ in 0..read_map_len(&mut rest).ok().filter(|fields| *fields == 3)? {
            match read_key(&mut rest)? {
                "ts" => time = Some(read_int(&mut rest).ok()?),
                "applied_objs" if lists[0].is_none() => lists[0] = Some(self.look_at_objects(&mut rest)?),
                "deleted_objs" => lists[1] = Some(read_array_len(&mut rest).ok().filter(|count| *count == 0)?),
                _ => return None,
            }
        }
        if lists[0] != Some(self.found.len() as u32) || lists[1].is_none() || self.found.is_empty() {
            return None;
        }
        let time = time?;
        let length = buffered.len() - rest.len();
        input.consume(length);
        Some((time, &self.found))
    }

    /// Gives how many there are.
    fn look_at_objects(&mut self, rest: &mut &[u8]) -> Option<u32> {
        let count = read_array_len(rest).ok()?;
        for place in 0..count as usize {
            let object = *rest;
            let mut replicas = None;
            skip_map(rest, "spec", |spec| {
                skip_map(spec, "replicas", |value| {
                    let from = value.len();
                    let count = read_int::<i32, _>(value).ok()?.try_into().ok()?;
                    replicas.replace((count, from, value.len())).is_none().then_some(())
                })
            })?;
            let Some((replicas, from, to)) = replicas else { continue };
            self.key.clear();
            self.key.extend_from_slice(&object[..object.len() - from]);
            self.key.push(0);
            self.key.extend_from_slice(&object[object.len() - to..object.len() - rest.len()]);
            match self.known.get(&self.key) {
                Some((object, spec)) => self.found.push((*object, Spec { replicas, ..spec.clone() })),
                None => self.unknown.push((place, self.key.clone())),
            }
        }
        Some(count)
    }

    /// Hears what the decoder has made of the objects of the event that was not taken.
    pub fn learn(&mut self, faultless: &[Option<(ObjectId, Spec)>]) {
        for (place, key) in self.unknown.drain(..) {
            let Some(Some(object)) = faultless.get(place) else { continue };
            self.known_bytes += key.len();
            if self.known_bytes > MAX_KNOWN_BYTES {
                self.known.clear();
                self.known_bytes = key.len();
            }
            self.known.insert(key, object.clone());
        }
    }
}

fn read_key<'a>(rest: &mut &'a [u8]) -> Option<&'a str> {
    let key;
    (key, *rest) = read_str_from_slice(*rest).ok()?;
    Some(key)
}

/// Passes over a map, but has `visit` pass over the value of `wanted`, which must not be there twice.
fn skip_map(rest: &mut &[u8], wanted: &str, mut visit: impl FnMut(&mut &[u8]) -> Option<()>) -> Option<()> {
    let mut is_seen = false;
    for _ in 0..read_map_len(rest).ok()? {
        match read_key(rest)? == wanted {
            true if std::mem::replace(&mut is_seen, true) => return None,
            true => visit(rest)?,
            false => skip_value(rest)?,
        }
    }
    Some(())
}

/// Passes over one value of the kinds that JSON has.
fn skip_value(rest: &mut &[u8]) -> Option<()> {
    let mut values = 1u64;
    while values > 0 {
        let marker = Marker::from_u8(*rest.split_off_first()?);
        let mut length =
            |bytes: usize| Some(rest.split_off(..bytes)?.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)));
        let (inner, bytes) = match marker {
            Marker::FixStr(bytes) => (0, bytes.into()),
            Marker::FixMap(pairs) => (2 * u64::from(pairs), 0),
            Marker::FixArray(items) => (items.into(), 0),
            Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => (0, 0),
            Marker::U8 | Marker::I8 => (0, 1),
            Marker::U16 | Marker::I16 => (0, 2),
            Marker::U32 | Marker::I32 | Marker::F32 => (0, 4),
            Marker::U64 | Marker::I64 | Marker::F64 => (0, 8),
            Marker::Str8 => (0, length(1)?),
            Marker::Str16 => (0, length(2)?),
            Marker::Str32 => (0, length(4)?),
            Marker::Array16 => (length(2)?, 0),
            Marker::Array32 => (length(4)?, 0),
            Marker::Map16 => (2 * length(2)?, 0),
            Marker::Map32 => (2 * length(4)?, 0),
            _ => return None,
        };
        rest.split_off(..usize::try_from(bytes).ok()?)?;
        values = values - 1 + inner;
    }
    Some(())
}

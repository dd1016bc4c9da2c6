//! SimKube's trace files: reads layout v1, every v2 layout and the JSON form, and writes v2.

mod assemble;
mod decode;
mod findings;
mod hash;
mod immutable;
mod obstacles;
mod provenance;
mod repeats;
mod replayable;
mod schema;
mod sequences;
mod source;
mod write;

use std::cell::RefCell;
use std::path::Path;

use serde::de::DeserializeSeed;
use skx_core::{Error, Result};

use self::assemble::Assembler;
use self::decode::Document;
pub use self::findings::{Finding, Reading, Severity};
pub use self::obstacles::Provision;
pub use self::provenance::Provenance;
use self::repeats::{Repeats, SharedInput};
pub use self::replayable::{Removal, missing_references, removals};
pub use self::write::{write, write_file, write_for};
use crate::input::Input;

/// Deeper than any Kubernetes object, and shallow enough for the stack.
const MAX_NESTING: usize = 128;

/// Reads a trace in any layout, one event at a time.
pub fn read(path: &Path) -> Result<Reading> {
    read_for(&[], path)
}

/// [`read`], with the findings for a simulated cluster that has the `provided`.
pub fn read_for(provided: &[Provision], path: &Path) -> Result<Reading> {
    let mut input = Input::open(path)?;
    let mut assembler = Assembler::default();
    assembler.provided = provided.to_vec();
    if input.is_unpacked() {
        assembler.note_layout("gzip");
    }
    let first = input.peek().map_err(|error| Error::input(path.display(), error))?.first().copied();
    let decoded = match first {
        None => Err("the file is empty".to_owned()),
        Some(b'{' | b' ' | b'\t' | b'\r' | b'\n' | 0xfe | 0xff) => {
            input.into_text().and_then(|mut text| decode_json(&mut text, &mut assembler))
        }
        Some(0x80..=0x8f | 0x92 | 0x94 | 0xde | 0xdf) => decode_msgpack(&RefCell::new(input), &mut assembler),
        Some(byte) => Err(format!("byte 0 is {byte:#04x}, so this is no SimKube trace in msgpack or JSON")),
    };
    decoded.and_then(|()| assembler.finish()).map_err(|cause| Error::input(path.display(), cause))
}

fn decode_json(input: &mut Input<'_>, assembler: &mut Assembler) -> Result<(), String> {
    assembler.note_layout("JSON");
    let mut json = serde_json::Deserializer::from_reader(input);
    Document(assembler, None).deserialize(&mut json).and_then(|()| json.end()).map_err(|error| assembler.placed(error))
}

fn decode_msgpack(input: &RefCell<Input<'static>>, assembler: &mut Assembler) -> Result<(), String> {
    use rmp_serde::decode::Error::{InvalidDataRead, InvalidMarkerRead};

    let mut msgpack = rmp_serde::Deserializer::new(SharedInput(input));
    msgpack.set_max_depth(MAX_NESTING);
    let cause = match Document(assembler, Some(Repeats::new(input))).deserialize(&mut msgpack) {
        Ok(()) if input.borrow_mut().peek().is_ok_and(<[u8]>::is_empty) => return Ok(()),
        Ok(()) => "more data follows the trace".to_owned(),
        Err(InvalidDataRead(error) | InvalidMarkerRead(error)) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
            "the file ends too soon".to_owned()
        }
        Err(error) => error.to_string(),
    };
    Err(assembler.placed(format!("{cause} (at byte {})", input.borrow().offset())))
}

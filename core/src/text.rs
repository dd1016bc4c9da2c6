//! Reads a whole text, as an editor may have saved it.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// The text, of `limit` bytes at most. After a byte-order mark, UTF-16 becomes UTF-8; other bytes pass as they are.
pub fn read_text(source: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    decoder.take(limit + 1).read_to_end(&mut text)?;
    if text.len() as u64 > limit {
        return Err(io::Error::other(format!("it is over the limit of {} MiB", limit >> 20)));
    }
    Ok(text)
}

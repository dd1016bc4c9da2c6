//! Reads a small text file, as an editor may have saved it.

use std::io::Read;
use std::path::Path;

use skx_core::{Error, Result};

/// UTF-8, or UTF-16 with its byte-order mark, of at most `limit` bytes.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String> {
    let (mut bytes, failed) = (Vec::new(), |cause: &dyn std::fmt::Display| Error::input(path.display(), cause));
    std::fs::File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| failed(&error))?;
    if bytes.len() as u64 > limit {
        return Err(failed(&format!("it is over the limit of {} MiB", limit >> 20)));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    match text.find('\u{fffd}').filter(|_| is_malformed) {
        Some(at) => {
            Err(failed(&format!("line {} is not UTF-8; save the file as UTF-8", text[..at].matches('\n').count() + 1)))
        }
        None => Ok(text.into_owned()),
    }
}

//! Opens input files as streams.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use skx_core::{Error, Result};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// A buffered file that knows how far it has been read.
pub struct Input {
    reader: BufReader<File>,
    offset: u64,
}

impl Input {
    /// Opens `path`, past a byte-order mark if it has one.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let mut input = Self { reader: BufReader::with_capacity(1 << 16, File::open(path)?), offset: 0 };
            if input.peek()?.starts_with(BYTE_ORDER_MARK) {
                input.read_exact(&mut [0; BYTE_ORDER_MARK.len()])?;
            }
            io::Result::Ok(input)
        };
        open().map_err(|error| Error::input(path.display(), error))
    }

    /// The next bytes; none at the end.
    pub fn peek(&mut self) -> io::Result<&[u8]> {
        self.reader.fill_buf()
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }
}

impl Read for Input {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}

//! Numbered lines of a text file, free of terminal codes and markup.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::markup;
use crate::capture::{Decompressed, decompressed};

const BUFFER_BYTES: usize = 1 << 16;

pub struct Lines {
    input: Box<dyn BufRead + Send>,
    max_line_bytes: usize,
    raw: Vec<u8>,
    number: u32,
    consumed: Arc<AtomicU64>,
    ended: bool,
    /// Why the lines ended before the file did.
    pub failure: Option<String>,
}

impl Lines {
    pub fn open(path: &Path, max_line_bytes: usize) -> io::Result<Self> {
        Ok(Self::new(decompressed(path)?, max_line_bytes))
    }

    pub fn new(bytes: Decompressed, max_line_bytes: usize) -> Self {
        let consumed = bytes.consumed();
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let input = Box::new(BufReader::with_capacity(BUFFER_BYTES, text));
        Self { input, max_line_bytes, raw: Vec::new(), number: 0, consumed, ended: false, failure: None }
    }

    pub fn bytes_read(&self) -> u64 {
        self.consumed.load(Ordering::Relaxed)
    }

    /// Puts the next line in `line`, and gives its number.
    pub fn read(&mut self, line: &mut String) -> Option<u32> {
        if self.ended {
            return None;
        }
        self.raw.clear();
        self.number = self.number.saturating_add(1);
        let most = (self.max_line_bytes as u64).saturating_add(1);
        match self.input.by_ref().take(most).read_until(b'\n', &mut self.raw) {
            Ok(0) => return self.end(None),
            Ok(_) => {}
            Err(error) => return self.end(Some(format!("it is damaged or cut short ({error})"))),
        }
        let raw = self.raw.strip_suffix(b"\n").unwrap_or(&self.raw);
        if raw.len() > self.max_line_bytes {
            return self.end(Some(format!(
                "that line is longer than the limit of {} bytes (TCPWHY_MAX_LINE_BYTES)",
                self.max_line_bytes
            )));
        }
        markup::clean(raw.strip_suffix(b"\r").unwrap_or(raw), line);
        Some(self.number)
    }

    fn end(&mut self, cause: Option<String>) -> Option<u32> {
        self.ended = true;
        self.failure = cause.map(|cause| format!("was not read from line {} on, because {cause}", self.number));
        None
    }
}

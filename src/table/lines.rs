//! Cuts a file into blocks of whole lines, whatever the encoding and the line ends.
//!
//! Only the cutting must be done in order. [`Block::decode`] can then run on any core.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, bail, ensure};
use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr_iter, memrchr2};

/// The longest row. It bounds the memory that a file without line ends can take.
pub const MAX_BYTES: usize = 1 << 20;
/// Small enough to stay in a core's cache. Parsing one takes a few milliseconds.
pub const BLOCK_BYTES: usize = 1 << 18;

const SPREADSHEET_ERRORS: [&str; 9] =
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"];

/// A file, block by block.
pub struct Blocks {
    source: Box<dyn Read + Send>,
    bytes_read: Arc<AtomicU64>,
    /// The start of a line whose end has not been read yet.
    rest: Vec<u8>,
    next_line: u64,
    has_ended: bool,
}

/// Some whole lines: as bytes, or decoded to a `String` with `\n` as its only line end.
pub struct Block<Content> {
    pub content: Content,
    /// Lines count from 1.
    pub first_line: u64,
    pub is_last: bool,
    /// How much of the file had been read when this was cut off.
    pub bytes_read: u64,
}

impl Blocks {
    pub fn new(source: impl Read + Send + 'static) -> Result<Self> {
        let bytes_read = Arc::new(AtomicU64::new(0));
        let (mut source, mut start) = (Counted { source, bytes: bytes_read.clone() }, Vec::new());
        source.by_ref().take(4).read_to_end(&mut start)?;
        let encoding = match start[..] {
            [b'P', b'K', 3, 4] | [0xD0, 0xCF, 0x11, 0xE0] => {
                bail!("this is a workbook or an archive; export the table as CSV")
            }
            [0x1F, 0x8B, ..] => bail!("this file is compressed; unpack it first"),
            [1..=255, 0, 1..=255, 0] => Some(UTF_16LE),
            [0, 1..=255, 0, 1..=255] => Some(UTF_16BE),
            _ => None,
        };
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(true)
            .build(Cursor::new(start).chain(source));
        Ok(Self { source: Box::new(decoded), bytes_read, rest: Vec::new(), next_line: 1, has_ended: false })
    }

    /// After the last block, it gives empty ones.
    pub fn cut(&mut self) -> Result<Block<Vec<u8>>> {
        let mut bytes = std::mem::take(&mut self.rest);
        while !self.has_ended {
            bytes.reserve(BLOCK_BYTES);
            self.has_ended =
                self.source.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut bytes)? < BLOCK_BYTES;
            if self.has_ended {
                break;
            }
            // A CR at the very end may be half of a CRLF.
            if let Some(end) = memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(&bytes)) {
                self.rest = bytes.split_off(end + 1);
                break;
            }
            ensure!(bytes.len() <= MAX_BYTES, "line {} is longer than {MAX_BYTES} bytes", self.next_line);
        }
        let first_line = self.next_line;
        self.next_line += count_line_ends(&bytes);
        Ok(Block {
            content: bytes,
            first_line,
            is_last: self.has_ended,
            bytes_read: self.bytes_read.load(Relaxed),
        })
    }
}

impl Iterator for Blocks {
    type Item = Result<Block<Vec<u8>>>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.has_ended).then(|| self.cut().inspect_err(|_| self.has_ended = true))
    }
}

pub fn count_line_ends(bytes: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

impl Block<Vec<u8>> {
    /// A line that is not UTF-8 is taken as Latin-1.
    pub fn decode(self) -> Result<Block<String>> {
        fn decode_line(line: &[u8]) -> Cow<'_, str> {
            str::from_utf8(line).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(line).0, Cow::from)
        }
        let Self { content, first_line, is_last, bytes_read } = self;
        if let Some(at) = memchr::memchr(0, &content) {
            let line = first_line + count_line_ends(&content[..at]);
            bail!("line {line}: this is not text; export the table as CSV");
        }
        let mut text = String::from_utf8(content).unwrap_or_else(|error| {
            error.as_bytes().split_inclusive(|byte| matches!(byte, b'\n' | b'\r')).map(decode_line).collect()
        });
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        // Files that were joined have byte order marks in the middle too.
        if text.contains('\u{FEFF}') {
            text = text
                .split_inclusive('\n')
                .map(|line| line.strip_prefix('\u{FEFF}').unwrap_or(line))
                .collect();
        }
        Ok(Block { content: text, first_line, is_last, bytes_read })
    }
}

impl Block<String> {
    /// This block and the one that follows it, as one.
    pub fn join(self, next: Self) -> Self {
        Self { content: self.content + &next.content, first_line: self.first_line, ..next }
    }

    /// What is left from a line on.
    pub fn starting_at(self, line: u64) -> Self {
        let lines = self.content.split_inclusive('\n');
        let skipped: usize = lines.take((line - self.first_line) as usize).map(str::len).sum();
        Self { content: self.content[skipped..].to_owned(), first_line: line, ..self }
    }
}

struct Counted<R> {
    source: R,
    bytes: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer).inspect(|&length| _ = self.bytes.fetch_add(length as u64, Relaxed))
    }
}

/// The text after the mark, if the line is a comment or a code fence.
pub fn comment(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(' ');
    if !line.starts_with(['#', '%', '/', '`']) || SPREADSHEET_ERRORS.iter().any(|e| line.starts_with(e)) {
        return None;
    }
    ["#", "%", "//", "```"].iter().find_map(|mark| line.strip_prefix(mark))
}

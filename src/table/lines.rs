//! Numbered lines of text, whatever the encoding and the line ends.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Chain, Cursor, Read};

use anyhow::{Result, bail, ensure};
use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// The longest row. It bounds the memory that a file without line ends can take.
pub const MAX_BYTES: usize = 1 << 20;

const SPREADSHEET_ERRORS: [&str; 9] =
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"];

type Decoded<R> = DecodeReaderBytes<Chain<Cursor<Vec<u8>>, R>, Vec<u8>>;

pub struct Lines<R> {
    source: BufReader<Decoded<R>>,
    returned: VecDeque<(u64, String)>,
    text: String,
    number: u64,
    follows_carriage_return: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(mut source: R) -> Result<Self> {
        let mut start = Vec::new();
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
        Ok(Self {
            source: BufReader::with_capacity(1 << 16, decoded),
            returned: VecDeque::new(),
            text: String::new(),
            number: 0,
            follows_carriage_return: false,
        })
    }

    /// The next line and its number, from 1.
    pub fn next(&mut self) -> Result<Option<(u64, &str)>> {
        if let Some((number, text)) = self.returned.pop_front() {
            self.text = text;
            return Ok(Some((number, &self.text)));
        }
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        bytes.clear();
        self.number += 1;
        if !self.read_line(&mut bytes)? {
            return Ok(None);
        }
        ensure!(!bytes.contains(&0), "line {}: this is not text; export the table as CSV", self.number);
        self.text = String::from_utf8(bytes)
            .unwrap_or_else(|error| WINDOWS_1252.decode_without_bom_handling(error.as_bytes()).0.into());
        // Files that were joined have byte order marks in the middle too.
        if self.text.starts_with('\u{FEFF}') {
            self.text.remove(0);
        }
        Ok(Some((self.number, &self.text)))
    }

    /// Has these lines read again.
    pub fn put_back(&mut self, lines: Vec<(u64, String)>) {
        self.returned = lines.into();
    }

    fn read_line(&mut self, line: &mut Vec<u8>) -> Result<bool> {
        if std::mem::take(&mut self.follows_carriage_return) && self.source.fill_buf()?.starts_with(b"\n") {
            self.source.consume(1);
        }
        loop {
            let available = self.source.fill_buf()?;
            if available.is_empty() {
                return Ok(!line.is_empty());
            }
            let end = available.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(available.len());
            line.extend_from_slice(&available[..length]);
            ensure!(line.len() <= MAX_BYTES, "line {} is longer than {MAX_BYTES} bytes", self.number);
            if end.is_some() {
                self.follows_carriage_return = available[length] == b'\r';
                self.source.consume(length + 1);
                return Ok(true);
            }
            self.source.consume(length);
        }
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

//! What a thread takes of an AMD GPU, as a code object tells it in MessagePack.

use std::fmt;

use anyhow::{Context, Result, bail};

#[derive(Clone, Copy)]
pub struct Usage {
    /// Vector registers.
    pub registers: u32,
    /// Vector registers that are spilled to memory.
    pub spills: u32,
    /// Scalar registers that are spilled, which is to the lanes of a vector register.
    pub scalar_spills: u32,
    /// Private memory, for spills and arrays.
    pub local_bytes: u32,
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extras = [('v', self.spills), ('s', self.scalar_spills), ('m', self.local_bytes)];
        let extras = extras.iter().filter(|it| it.1 > 0).map(|(mark, count)| format!(" {mark}{count}"));
        f.pad(&format!("{}{}", self.registers, String::from_iter(extras)))
    }
}

/// Of each kernel, with its symbol.
pub fn read(code: &[u8]) -> Result<Vec<(String, Usage)>> {
    let [symbols, registers, spills, scalar_spills, local_bytes] =
        [".symbol", ".vgpr_count", ".vgpr_spill_count", ".sgpr_spill_count", ".private_segment_fixed_size"]
            .map(|key| values(code, key));
    let of_kernel = |kernel: usize| {
        let figure = |values: &[&[u8]]| number(values.get(kernel).context("a kernel lacks a figure")?);
        let usage = Usage {
            registers: figure(&registers)?,
            spills: figure(&spills)?,
            scalar_spills: figure(&scalar_spills)?,
            local_bytes: figure(&local_bytes)?,
        };
        Ok((text(symbols[kernel])?, usage))
    };
    (0..symbols.len()).map(of_kernel).collect()
}

/// What follows `key` in each kernel's map.
fn values<'a>(code: &'a [u8], key: &str) -> Vec<&'a [u8]> {
    let key = [&[0xa0 | key.len() as u8], key.as_bytes()].concat();
    (0..code.len()).filter_map(|at| code[at..].strip_prefix(&key[..])).collect()
}

fn number(value: &[u8]) -> Result<u32> {
    match *value {
        [small @ ..0x80, ..] | [0xcc, small, ..] => Ok(small.into()),
        [0xcd, high, low, ..] => Ok(u16::from_be_bytes([high, low]).into()),
        _ => bail!("a figure is no number of 16 bits"),
    }
}

fn text(value: &[u8]) -> Result<String> {
    let bytes = match value {
        [tag @ 0xa0..0xc0, rest @ ..] => rest.get(..usize::from(tag & 0x1f)),
        [0xd9, len, rest @ ..] => rest.get(..usize::from(*len)),
        _ => None,
    };
    Ok(String::from_utf8_lossy(bytes.context("a symbol is no short string")?).into())
}

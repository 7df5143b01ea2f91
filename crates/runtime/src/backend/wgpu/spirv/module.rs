//! A SPIR-V module, in a form that is easy to edit.

use spirv::{Capability, Op};

/// An opcode and its operands.
pub type Instruction = (Op, Vec<u32>);

pub fn instruction<const N: usize>(op: Op, operands: [u32; N]) -> Instruction {
    (op, operands.into())
}

/// The word of the header that is above every id.
const ID_BOUND: usize = 3;

pub struct Module {
    header: [u32; 5],
    pub instructions: Vec<Instruction>,
}

impl Module {
    pub fn read(words: &[u32]) -> Option<Self> {
        let (&header, mut rest) = words.split_first_chunk()?;
        let mut instructions = Vec::new();
        // An instruction's first word holds its length and its opcode.
        while let Some(&first) = rest.first() {
            instructions
                .push((Op::from_u32(first & 0xffff)?, rest.split_off(..(first >> 16) as usize)?[1..].into()));
        }
        Some(Self { header, instructions })
    }

    pub fn words(&self) -> Vec<u32> {
        let mut words = self.header.to_vec();
        for (op, operands) in &self.instructions {
            words.push((operands.len() as u32 + 1) << 16 | *op as u32);
            words.extend(operands);
        }
        words
    }

    pub fn new_id(&mut self) -> u32 {
        self.header[ID_BOUND] += 1;
        self.header[ID_BOUND] - 1
    }

    /// The operands of each `op`.
    pub fn all(&self, op: Op) -> impl Iterator<Item = &[u32]> {
        self.instructions.iter().filter(move |it| it.0 == op).map(|it| &it.1[..])
    }

    /// Adds to the section of the last `op`, if the module has one.
    pub fn insert_after(&mut self, op: Op, more: impl IntoIterator<Item = Instruction>) {
        if let Some(last) = self.instructions.iter().rposition(|it| it.0 == op) {
            self.instructions.splice(last + 1..last + 1, more);
        }
    }

    /// Declares capabilities, and the extension that they come with.
    pub fn require(&mut self, capabilities: impl IntoIterator<Item = Capability>, extension: &str) {
        let mut name = vec![0; extension.len() / 4 + 1];
        bytemuck::cast_slice_mut(&mut name)[..extension.len()].copy_from_slice(extension.as_bytes());
        let mut declared =
            Vec::from_iter(capabilities.into_iter().map(|it| instruction(Op::Capability, [it as u32])));
        declared.dedup();
        self.insert_after(Op::Capability, declared.into_iter().chain([(Op::Extension, name)]));
    }
}

//! Notes the plain references into buffers that a kernel writes.
//!
//! rustc assumes that nothing else writes what a `&T` or a `&mut T` points to. So `cpu` may run such a kernel as native
//! code only if no two of its blocks share an element. The IR assumes nothing about references.

use super::state::Expander;
use super::value::{Memory, Sharing, Value};
use crate::ir::{Access, Space};
use crate::syntax::PointerKind;

impl Expander {
    /// `&memory`
    pub fn borrow(&mut self, kind: PointerKind, mut memory: Memory) -> Value {
        if !memory.ty.allows_races() && memory.sharing == Sharing::ByHandle {
            memory.sharing = Sharing::Plain;
            self.note_plain_access(&memory);
        }
        Value::Pointer(kind, memory)
    }

    /// The native form accesses this memory with no care for other cores.
    pub fn note_plain_access(&mut self, memory: &Memory) {
        match self.space(memory) {
            Some(&Space::Buffer(number)) => self.borrowed_buffers.extend([number]),
            Some(space) if *space != Space::Lent => {}
            _ => {
                let buffers = (0..).zip(self.ir.kernel.signature.buffers());
                let written = buffers.filter(|(_, (_, buffer))| buffer.access == Access::Write);
                self.borrowed_buffers.extend(written.map(|(number, _)| number));
            }
        }
    }
}

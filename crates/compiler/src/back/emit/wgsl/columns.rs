//! Gives the columns of one allocation a few bindings, however many they are.
//!
//! Each buffer's indices already start at an offset from the argument block. The host binds a column's whole
//! allocation, so columns that are declared alike can go through one variable.

use std::collections::BTreeMap;

use super::element_type;
use crate::back::Binding;
use crate::back::emit::arrays::Arrays;
use crate::ir::{Access, Kernel, Space};

/// Those that are only read stay apart from those that are written, so that a driver may move their loads.
pub fn share_names(kernel: &Kernel, arrays: &mut Arrays) {
    let mut names = BTreeMap::new();
    for array in &mut arrays.all {
        if let Space::Buffer(number) = kernel[array.region].space
            && let Some((parameter, buffer)) = kernel.signature.buffers().nth(number as usize)
            && let Some(allocation) = parameter.allocation
        {
            let kind = (allocation, element_type(array), array.ty.size(), buffer.access == Access::Read);
            let name = || format!("columns_{}_of_{number}", array.ty.name());
            array.name = names.entry(kind).or_insert_with(name).clone();
        }
    }
}

/// WebGPU does not let one dispatch bind an allocation both as read-only and as writable.
pub fn binding(kernel: &Kernel, binding: Binding) -> Binding {
    let Binding::Buffer { number, .. } = binding else { return binding };
    let buffers = || kernel.signature.buffers();
    let Some(allocation) = buffers().nth(number as usize).and_then(|(it, _)| it.allocation) else {
        return binding;
    };
    let writable =
        buffers().any(|(it, buffer)| it.allocation == Some(allocation) && buffer.access != Access::Read);
    Binding::Buffer { number, writable }
}

//! What WGSL cannot say about memory.

use std::collections::{HashMap, HashSet};
use std::mem;

use isokern_compiler::back::WGSL_NARROW;
use spirv::{Capability, Decoration, Op, StorageClass};

use super::module::{Module, instruction};

const FUNCTION: u32 = StorageClass::Function as u32;
const BUFFER: u32 = StorageClass::StorageBuffer as u32;
const BINDING: u32 = Decoration::Binding as u32;

/// WGSL clears each local array, though a kernel uses only what it has written. Lavapipe takes seconds to compile
/// that for a few hundred words.
pub fn leave_arrays_uncleared(module: &mut Module) {
    let mut arrays = HashSet::new();
    for (op, operands) in &mut module.instructions {
        match (*op, &operands[..]) {
            (Op::TypeArray, &[id, ..]) => _ = arrays.insert(id),
            (Op::ConstantNull, &[ty, id]) if arrays.contains(&ty) => _ = arrays.insert(id),
            (Op::Variable, &[_, _, FUNCTION, value]) if arrays.contains(&value) => _ = operands.pop(),
            _ => {}
        }
    }
}

/// A buffer to which floats are added atomically is bound twice: as floats, and as words for its other accesses.
pub fn declare_aliases(module: &mut Module) {
    if module.all(Op::AtomicFAddEXT).next().is_none() {
        return;
    }
    let decorated =
        |with: Decoration| module.all(Op::Decorate).filter(move |it| it[1] == with as u32).map(|it| it[0]);
    let read_only = HashSet::<_>::from_iter(decorated(Decoration::NonWritable));
    let written = decorated(Decoration::Binding).filter(|id| !read_only.contains(id));
    let marks = Vec::from_iter(written.map(|id| instruction(Op::Decorate, [id, Decoration::Aliased as u32])));
    module.insert_after(Op::Decorate, marks);
}

/// Gives each array that [`WGSL_NARROW`] marks its true type.
pub fn narrow_buffers(module: &mut Module, parsed: &naga::Module) {
    for (ending, bits) in WGSL_NARROW {
        let globals = parsed.global_variables.iter().map(|(_, global)| global);
        let marked = globals.filter(|global| global.name.as_ref().is_some_and(|name| name.ends_with(ending)));
        let bindings = Vec::from_iter(marked.filter_map(|global| Some(global.binding?.binding)));
        let variables = module.all(Op::Decorate).filter_map(|decoration| match *decoration {
            [id, BINDING, binding] if bindings.contains(&binding) => Some(id),
            _ => None,
        });
        let variables = Vec::from_iter(variables);
        if !variables.is_empty() {
            retype(module, &variables, bits);
        }
    }
}

fn retype(module: &mut Module, variables: &[u32], bits: u32) {
    match bits {
        8 => module.require([Capability::StorageBuffer8BitAccess], "SPV_KHR_8bit_storage"),
        _ => module.require([Capability::StorageBuffer16BitAccess], "SPV_KHR_16bit_storage"),
    }
    // naga wraps a buffer's array in a struct.
    let types @ [block, array, element] = [(); 3].map(|()| module.new_id());
    let pointers = [(); 3].map(|()| module.new_id());
    let decorations = [
        instruction(Op::Decorate, [block, Decoration::Block as u32]),
        instruction(Op::MemberDecorate, [block, 0, Decoration::Offset as u32, 0]),
        instruction(Op::Decorate, [array, Decoration::ArrayStride as u32, bits / 8]),
    ];
    module.insert_after(Op::Decorate, decorations);
    let declarations = [
        instruction(Op::TypeInt, [element, bits, 0]),
        instruction(Op::TypeRuntimeArray, [array, element]),
        instruction(Op::TypeStruct, [block, array]),
    ];
    let to_each =
        pointers.into_iter().zip(types).map(|(id, ty)| instruction(Op::TypePointer, [id, BUFFER, ty]));
    module.insert_after(Op::TypeVoid, declarations.into_iter().chain(to_each));

    // For each pointer into those buffers, how many indices have led to it.
    let mut depths = HashMap::<_, _>::from_iter(variables.iter().map(|&id| (id, 0)));
    for (op, mut operands) in mem::take(&mut module.instructions) {
        match (op, &mut operands[..]) {
            (Op::Variable, [ty, id, ..]) if depths.contains_key(id) => *ty = pointers[0],
            (Op::AccessChain, [ty, id, base, indices @ ..]) if depths.contains_key(base) => {
                let depth = depths[base] + indices.len();
                depths.insert(*id, depth);
                *ty = pointers[depth];
            }
            (Op::Load, &mut [word, id, pointer]) if depths.contains_key(&pointer) => {
                let loaded = module.new_id();
                let extend = instruction(Op::UConvert, [word, id, loaded]);
                module.instructions.extend([instruction(Op::Load, [element, loaded, pointer]), extend]);
                continue;
            }
            (Op::Store, [pointer, value]) if depths.contains_key(pointer) => {
                let truncated = module.new_id();
                let word = mem::replace(value, truncated);
                module.instructions.push(instruction(Op::UConvert, [element, truncated, word]));
            }
            _ => {}
        }
        module.instructions.push((op, operands));
    }
}

//! WGSL: the declarations and the signature.

mod spelling;

use std::fmt::Write;

use cubecl_wgpu::WgslCompiler;

use self::spelling::Wgsl;
use super::arrays::{Array, Arrays};
use super::{text, translate};
use crate::Error;
use crate::back::legalise::Legal;
use crate::back::{Binding, Source, Target};
use crate::ir::{Scalar, Space};

pub fn source(legal: &Legal, target: &Target) -> Result<Source, Error> {
    let kernel = &legal.kernel;
    let arrays = Arrays::of(kernel);
    // Vulkan requires an index into immediates (push constants) to be uniform over the dispatch.
    let arguments_inline = kernel.signature.size() <= target.features.immediate_bytes.into()
        && !arrays.0.iter().any(|array| array.region == legal.arguments && array.is_indexed);
    let spelling = Wgsl { legal, arrays: &arrays, arguments_inline, quirks: target.quirks };
    let shader = translate::compile::<WgslCompiler>(kernel, &arrays, &spelling, &Default::default())?;

    let (mut globals, mut locals) = (String::new(), String::new());
    let (mut bindings, mut tables) = (Vec::new(), Vec::new());
    let mut shared_bytes = 0_u64;
    if arguments_inline {
        _ = writeln!(
            globals,
            "var<immediate> arguments: array<vec4<u32>, {}>;",
            kernel.signature.size() / 16
        );
    }
    for array in &arrays.0 {
        let (name, ty, length) = (&array.name, array.ty.name(), array.length(kernel));
        let element = match array {
            Array { is_atomic: true, .. } => format!("atomic<{ty}>"),
            Array { is_grouped: true, .. } => format!("vec4<{ty}>"),
            _ => ty.into(),
        };
        _ = match (legal.binding(array.region), &kernel[array.region].space) {
            (Some(Binding::Arguments), _) if arguments_inline => continue,
            (Some(binding), space) => {
                if let Space::Table(bytes) = space {
                    tables = bytes.to_vec();
                }
                let is_read = matches!(
                    binding,
                    Binding::Arguments | Binding::Tables | Binding::Buffer { writable: false, .. }
                );
                let (number, access) = (bindings.len(), if is_read { "read" } else { "read_write" });
                bindings.push(binding);
                writeln!(
                    globals,
                    "@group(0) @binding({number}) var<storage, {access}> {name}: array<{element}>;"
                )
            }
            (None, Space::Shared) => {
                shared_bytes = shared_bytes.next_multiple_of(array.ty.size()) + length * array.ty.size();
                writeln!(globals, "var<workgroup> {name}: array<{element}, {length}>;")
            }
            // naga copies a `const` array for each read at a run-time index.
            (None, Space::Table(bytes)) => {
                let elements = array.initialiser(bytes, if array.ty == Scalar::U64 { "lu" } else { "u" });
                writeln!(globals, "var<private> {name} = array<{ty}, {length}>(\n{elements});")
            }
            (None, _) => writeln!(locals, "var {name}: array<{element}, {length}>;"),
        };
    }

    let builtins = [
        (shader.local_invocation_id, "local_invocation_id", "vec3<u32>"),
        (shader.workgroup_id, "workgroup_id", "vec3<u32>"),
        (shader.subgroup_size, "subgroup_size", "u32"),
        (shader.subgroup_invocation_id, "subgroup_invocation_id", "u32"),
    ];
    let used = builtins.into_iter().filter(|&(is_used, ..)| is_used);
    let parameters: String = used.map(|(_, name, ty)| format!("@builtin({name}) {name}: {ty},\n")).collect();
    let [x, y, z] = if legal.is_flat { [target.block.iter().product(), 1, 1] } else { target.block };
    let entry = text::entry(kernel.name);
    let body = text::resolve(&shader.body.to_string(), &arrays);
    let text = format!(
        "{globals}\n@compute @workgroup_size({x}, {y}, {z})\nfn {entry}(\n{parameters}) {{\n{locals}{body}}}\n"
    );
    let is_own = |region| legal.binding(region).is_none() && kernel[region].space != Space::Shared;
    let own = arrays.0.iter().filter(|array| is_own(array.region));
    let local_bytes = own.map(|array| array.length(kernel) * array.ty.size()).sum();
    Ok(Source {
        text: text::indent(&text),
        entry,
        bindings,
        arguments_inline,
        shared_bytes: u32::try_from(shared_bytes).unwrap_or(u32::MAX),
        local_bytes,
        coarsening: legal.coarsening,
        tables,
        sites: kernel.sites.clone(),
    })
}

//! WGSL: the declarations and the signature.

mod columns;
mod extensions;
mod function;
mod spelling;

use std::collections::BTreeSet;
use std::fmt::Write;

use cubecl_wgpu::WgslCompiler;

use self::spelling::Wgsl;
use super::arrays::{Array, Arrays};
use super::{functions, text, translate};
use crate::Error;
use crate::back::legalise::Legal;
use crate::back::{Binding, Source, Target, WGSL_NARROW};
use crate::ir::{FunctionId, Kernel, Scalar, Space};

/// The name and the type of each builtin that a body needs.
type Builtins = BTreeSet<(&'static str, &'static str)>;

const BUILTINS: [(&str, &str); 4] = [
    ("local_invocation_id", "vec3<u32>"),
    ("workgroup_id", "vec3<u32>"),
    ("subgroup_size", "u32"),
    ("subgroup_invocation_id", "u32"),
];

pub fn source(legal: &Legal, target: &Target) -> Result<Source, Error> {
    let kernel = &legal.kernel;
    let mut arrays = Arrays::of(kernel);
    function::dereference_lent(kernel, &mut arrays);
    columns::share_names(kernel, &mut arrays);
    for array in &mut arrays.all {
        array.name.extend(WGSL_NARROW.iter().filter(|it| it.1 == array.ty.bits()).map(|it| it.0));
    }
    // Vulkan requires an index into immediates (push constants) to be uniform over the dispatch.
    let arguments_inline = kernel.signature.size() <= target.features.immediate_bytes.into()
        && !arrays.all.iter().any(|array| array.region == legal.arguments && array.is_indexed);
    let compile = |body: &Kernel, builtins: &[Builtins]| {
        let spelling = Wgsl { legal, arrays: &arrays, arguments_inline, quirks: target.quirks, builtins };
        let shader =
            translate::compile::<WgslCompiler>(kernel, body, &arrays, &spelling, &Default::default())?;
        let are_used = [
            shader.local_invocation_id,
            shader.workgroup_id,
            shader.subgroup_size,
            shader.subgroup_invocation_id,
        ];
        let mut used: Builtins =
            BUILTINS.into_iter().zip(are_used).filter_map(|(it, is_used)| is_used.then_some(it)).collect();
        functions::callees(body).into_iter().for_each(|callee| used.extend(&builtins[callee.0 as usize]));
        Ok::<_, Error>((text::resolve(&shader.body.to_string(), &arrays), used))
    };
    let (mut definitions, mut of_functions) = (String::new(), Vec::new());
    for (id, function) in (0..).zip(&kernel.functions) {
        let (statements, builtins) = compile(function, &of_functions)?;
        definitions += &function::definition(kernel, &arrays, FunctionId(id), &builtins, &statements);
        of_functions.push(builtins);
    }
    let (body, builtins) = compile(kernel, &of_functions)?;

    let mut globals = extensions::declarations(legal);
    let (mut bindings, mut tables) = (Vec::new(), Vec::new());
    let mut shared_bytes = 0_u64;
    if arguments_inline {
        // Direct3D takes immediates only as a struct, and standard WGSL allows no array in them.
        let rows: String =
            (0..kernel.signature.size() / 16).map(|row| format!("row_{row}: vec4<u32>,\n")).collect();
        _ = writeln!(globals, "struct Arguments {{\n{rows}}}\nvar<immediate> arguments: Arguments;");
    }
    let mut declared = BTreeSet::new();
    for array in arrays.all.iter().filter(|array| declared.insert(&array.name)) {
        let (name, ty, length) = (&array.name, array.ty.name(), array.length(kernel));
        let element = element_type(array);
        _ = match (legal.binding(array.region), &kernel[array.region].space) {
            (Some(Binding::Arguments), _) if arguments_inline => continue,
            (Some(binding), space) => {
                let binding = columns::binding(kernel, binding);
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
            (None, _) => continue,
        };
    }

    let used = BUILTINS.into_iter().filter(|builtin| builtins.contains(builtin));
    let parameters: String = used.map(|(name, ty)| format!("@builtin({name}) {name}: {ty},\n")).collect();
    let locals = locals(kernel, &arrays, kernel);
    let [x, y, z] = if legal.is_flat { [target.block.iter().product(), 1, 1] } else { target.block };
    let entry = text::entry(kernel.name);
    let text = format!(
        "{globals}{definitions}\n@compute @workgroup_size({x}, {y}, {z})\nfn {entry}(\n{parameters}) {{\n{locals}{body}}}\n"
    );
    let is_own = |region| {
        legal.binding(region).is_none() && !matches!(kernel[region].space, Space::Shared | Space::Lent)
    };
    let own = arrays.all.iter().filter(|array| is_own(array.region));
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

/// The declarations at the top of one body.
fn locals(kernel: &Kernel, arrays: &Arrays, body: &Kernel) -> String {
    let mut text = String::new();
    for array in arrays.locals_of(kernel, body).into_iter().flatten() {
        _ = writeln!(text, "var {}: array<{}, {}>;", array.name, element_type(array), array.length(kernel));
    }
    functions::receivers(kernel, body).iter().for_each(|(ty, name)| _ = writeln!(text, "var {name}: {ty};"));
    text
}

fn element_type(array: &Array) -> String {
    let ty = array.ty.name();
    match array {
        Array { is_atomic: true, .. } => format!("atomic<{ty}>"),
        Array { is_grouped: true, .. } => format!("vec4<{ty}>"),
        _ if array.ty.size() < 4 => "u32".into(),
        _ => ty.into(),
    }
}

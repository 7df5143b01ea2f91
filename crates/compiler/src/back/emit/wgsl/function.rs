//! The definition of a function in WGSL. Buffers and shared arrays are global there, but builtins are not.

use std::fmt::Write;

use super::{Builtins, locals};
use crate::back::emit::arrays::Arrays;
use crate::back::emit::functions;
use crate::ir::{FunctionId, Kernel, Space};

/// Makes the name of each lent array a dereference of the parameter that points to it.
pub fn dereference_lent(kernel: &Kernel, arrays: &mut Arrays) {
    for array in arrays.all.iter_mut().filter(|array| kernel[array.region].space == Space::Lent) {
        array.name = format!("(*{})", array.name);
    }
}

pub fn definition(
    kernel: &Kernel,
    arrays: &Arrays,
    id: FunctionId,
    builtins: &Builtins,
    statements: &str,
) -> String {
    let function = &kernel[id];
    let interface = function.interface.as_ref().expect("a function has an interface");
    let (mut text, mut parameters) = (String::new(), String::new());
    for (place, ty) in interface.parameters.iter().enumerate() {
        _ = writeln!(parameters, "p_{place}: {},", ty.name());
    }
    for &region in interface.lent.iter().filter(|&&region| kernel[region].space == Space::Lent) {
        let words = arrays.words_of(region);
        let name = words.name.trim_matches(['(', '*', ')']);
        _ = writeln!(parameters, "{name}: ptr<function, array<u32, {}>>,", words.length(kernel));
    }
    builtins.iter().for_each(|(name, ty)| _ = writeln!(parameters, "{name}: {ty},"));

    let (mut locals, mut returned, mut end) = (locals(kernel, arrays, function), String::new(), "");
    if let Some(ty) = functions::results_type(kernel, id) {
        let fields = interface.results.iter().enumerate();
        let fields: String = fields.map(|(place, ty)| format!("r{place}: {}, ", ty.name())).collect();
        _ = writeln!(text, "\nstruct {ty} {{ {fields}}}");
        _ = writeln!(locals, "var results: {ty};");
        (returned, end) = (format!(" -> {ty}"), "return results;\n");
    }
    let name = functions::name(kernel, id);
    text + &format!("\nfn {name}(\n{parameters}){returned} {{\n{locals}{statements}{end}}}\n")
}

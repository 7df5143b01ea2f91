//! The definition of a function in CUDA and HIP. It is given a pointer to each buffer and shared array that it uses.

use std::fmt::Write;

use super::Frame;
use super::spelling::type_name;
use crate::back::emit::arrays::{Array, Arrays};
use crate::back::emit::functions;
use crate::back::legalise::Legal;
use crate::back::{Binding, Target};
use crate::ir::{FunctionId, Scalar, Space};

/// The kernel's arrays that a function takes after its own parameters. It can name a table by itself.
pub fn passed<'a>(legal: &Legal, arrays: &'a Arrays, id: FunctionId) -> Vec<&'a Array> {
    let reached = arrays.reached_by(id).iter().map(|&number| &arrays.all[number]);
    reached.filter(|array| !matches!(legal.kernel[array.region].space, Space::Table(_))).collect()
}

pub fn definition(
    legal: &Legal,
    arrays: &Arrays,
    target: &Target,
    id: FunctionId,
    statements: &str,
) -> String {
    let (kernel, function) = (&legal.kernel, &legal.kernel[id]);
    let interface = function.interface.as_ref().expect("a function has an interface");
    let mut frame = Frame::default();
    let scalars = interface.parameters.iter().enumerate();
    frame.parameters.extend(scalars.map(|(place, &ty)| format!("const {} p_{place}", type_name(ty))));
    for &region in interface.lent.iter().filter(|&&region| kernel[region].space == Space::Lent) {
        let words = &arrays.words_of(region).name;
        frame.parameters.push(format!("uint32* const {words}"));
        for view in arrays.views_of(region).iter().filter(|view| view.ty != Scalar::U32) {
            frame.views(std::slice::from_ref(view), "", words);
        }
    }
    for Array { region, ty, name, .. } in passed(legal, arrays, id) {
        let ty = type_name(*ty);
        frame.parameters.push(match legal.binding(*region) {
            Some(Binding::Arguments | Binding::Buffer { writable: false, .. }) => {
                format!("const {ty}* __restrict__ {name}")
            }
            _ => format!("{ty}* {name}"),
        });
    }
    arrays.locals_of(kernel, function).into_iter().for_each(|views| frame.storage(kernel, target, views));
    frame.receivers(kernel, function);

    let (mut returned, mut end) = ("void".into(), "");
    if let Some(ty) = functions::results_type(kernel, id) {
        let fields = interface.results.iter().enumerate();
        let fields: String = fields.map(|(place, &ty)| format!("{} r{place}; ", type_name(ty))).collect();
        _ = writeln!(frame.globals, "struct {ty} {{ {fields}}};");
        _ = writeln!(frame.locals, "{ty} results = {{}};");
        (returned, end) = (ty, "return results;\n");
    }
    // ptxas does not copy this into each branch, so the function keeps a single return.
    let rejoin = if target.quirks.clobbers_between_returns { "__syncwarp(__activemask())" } else { "" };
    format!(
        "{}static __device__ __attribute__((noinline)) {returned} {}(\n{}\n) {{\n{}{{\n{statements}}}\nend: {rejoin};\n{end}}}\n\n",
        frame.globals,
        functions::name(kernel, id),
        frame.parameters.join(",\n"),
        frame.locals,
    )
}

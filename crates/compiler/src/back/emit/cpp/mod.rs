//! CUDA and HIP: the declarations and the signature.

mod angles;
mod function;
mod spelling;

use std::fmt::{self, Write};

use cubecl_cpp::cuda::{CudaDialect, mma::CudaWmmaCompiler};
use cubecl_cpp::hip::{HipDialect, mma::WmmaIntrinsicCompiler};
use cubecl_cpp::shared::{self, CppCompiler};

use self::spelling::{Cpp, type_name};
use super::arrays::{Array, Arrays};
use super::{functions, text, translate};
use crate::Error;
use crate::back::legalise::Legal;
use crate::back::{Binding, Dialect, Source, Target, WIDEST_ACCESS};
use crate::ir::{Access, FunctionId, Kernel, Space, Statement};

/// The most bytes that a kernel's parameters may take.
const PARAMETER_BYTES: u64 = 4096;
/// The most shared memory that may be declared statically.
const STATIC_SHARED_BYTES: u64 = 48 << 10;

pub fn source(legal: &Legal, target: &Target) -> Result<Source, Error> {
    let kernel = &legal.kernel;
    let arrays = Arrays::of(kernel);
    let compile = |body| {
        let spelling = Cpp::new(legal, &arrays, body, target);
        match target.dialect {
            Dialect::Hip => statements::<HipDialect<WmmaIntrinsicCompiler>>(kernel, body, &arrays, &spelling),
            _ => statements::<CudaDialect<CudaWmmaCompiler>>(kernel, body, &arrays, &spelling),
        }
    };
    let mut definitions = String::new();
    for (id, body) in (0..).zip(&kernel.functions) {
        definitions += &function::definition(legal, &arrays, target, FunctionId(id), &compile(body)?.1);
    }
    let (types, body) = compile(kernel)?;
    let frame = Frame::new(legal, target, &arrays);
    let entry = text::entry(kernel.name);
    let text = format!(
        "{types}\n{}\n{}\n{definitions}extern \"C\" __global__ void __launch_bounds__({}) {entry}(\n{}\n) {{\n{}{body}}}\n",
        Cpp::new(legal, &arrays, kernel, target).prelude(),
        frame.globals,
        launch_bounds(target),
        frame.parameters.join(",\n"),
        frame.locals,
    );
    Ok(Source {
        text: text::indent(&text),
        entry,
        bindings: frame.bindings,
        arguments_inline: frame.arguments_inline,
        shared_bytes: u32::try_from(frame.dynamic_bytes).unwrap_or(u32::MAX),
        local_bytes: 0,
        coarsening: legal.coarsening,
        tables: Vec::new(),
        sites: kernel.sites.clone(),
    })
}

/// cubecl's type definitions, and the statements of one body.
fn statements<D: shared::Dialect>(
    kernel: &Kernel,
    body: &Kernel,
    arrays: &Arrays,
    cpp: &Cpp<'_>,
) -> Result<(String, String), Error> {
    let mut options = shared::CompilationOptions::default();
    // Without this, cubecl's output reads a kernel parameter of its own, which our signature lacks.
    options.supports_features.grid_constants = true;
    let compiled = translate::compile::<CppCompiler<D>>(kernel, body, arrays, cpp, &options)?;
    let statements: String = compiled.body.instructions.iter().map(ToString::to_string).collect();
    Ok((fmt::from_fn(shared::type_definitions::<D>).to_string(), text::resolve(&statements, arrays)))
}

fn launch_bounds(target: &Target) -> String {
    let threads: u32 = target.block.iter().product();
    match target.min_blocks {
        None => threads.to_string(),
        // In HIP the second bound is not blocks, but warps per execution unit. A compute unit has four.
        Some(blocks) if target.dialect == Dialect::Hip => {
            let warps = blocks.saturating_mul(threads.div_ceil(target.warp_size.max(1)));
            format!("{threads}, {}", warps.div_ceil(4).clamp(1, 8))
        }
        Some(blocks) => format!("{threads}, {blocks}"),
    }
}

/// The declarations and the signature around the kernel's statements.
#[derive(Default)]
struct Frame {
    globals: String,
    parameters: Vec<String>,
    locals: String,
    bindings: Vec<Binding>,
    arguments_inline: bool,
    dynamic_bytes: u64,
}

impl Frame {
    fn new(legal: &Legal, target: &Target, arrays: &Arrays) -> Self {
        let kernel = &legal.kernel;
        let own_locals =
            Vec::from_iter(arrays.locals_of(kernel, kernel).into_iter().map(|views| views[0].region));
        let mut regions = Vec::from_iter(arrays.all.chunk_by(|a, b| a.region == b.region));
        regions.retain(|views| {
            !matches!(kernel[views[0].region].space, Space::Local | Space::Lent)
                || own_locals.binary_search(&views[0].region).is_ok()
        });
        let binding = |views: &[Array]| legal.binding(views[0].region);
        let pointers = regions.iter().filter(|views| binding(views).is_some()).count() as u64;
        let shared =
            regions.iter().map(|views| &kernel[views[0].region]).filter(|r| r.space == Space::Shared);
        let is_dynamic = shared.map(|r| r.size.next_multiple_of(r.align.max(WIDEST_ACCESS))).sum::<u64>()
            > STATIC_SHARED_BYTES;
        let synchronises = kernel.anywhere(|s| matches!(s, Statement::Barrier(..) | Statement::Fence(_)));

        let arguments_inline = kernel.signature.size() + 8 * pointers <= PARAMETER_BYTES;
        let mut frame = Self { arguments_inline, ..Self::default() };
        if is_dynamic {
            frame.locals += "extern __shared__ __align__(256) uint8 dynamic_shared[];\n";
        }
        for views in &regions {
            match (binding(views), &kernel[views[0].region].space) {
                (Some(Binding::Arguments), _) if arguments_inline => {}
                (Some(binding), _) => frame.pointer(kernel, binding, views, synchronises),
                (None, Space::Table(bytes)) => frame.table(kernel, views, bytes),
                (None, Space::Shared) if is_dynamic => frame.dynamic_shared(kernel, views),
                (None, _) => frame.storage(kernel, target, views),
            }
        }
        if arguments_inline {
            let views = regions.iter().find(|views| views[0].region == legal.arguments);
            frame.argument_block(kernel, target, views.map_or(&[], |views| views));
        }
        frame.receivers(kernel, kernel);
        frame
    }

    fn receivers(&mut self, kernel: &Kernel, body: &Kernel) {
        for (ty, name) in functions::receivers(kernel, body) {
            _ = writeln!(self.locals, "{ty} {name};");
        }
    }

    fn views(&mut self, views: &[Array], constness: &str, base: &str) {
        for Array { ty, name, .. } in views {
            let ty = type_name(*ty);
            _ = writeln!(self.locals, "{constness}{ty}* const {name} = ({constness}{ty}*){base};");
        }
    }

    fn pointer(&mut self, kernel: &Kernel, binding: Binding, views: &[Array], synchronises: bool) {
        let access = match binding {
            Binding::Buffer { number, .. } => {
                kernel.signature.buffers().nth(number as usize).map(|(_, b)| b.access)
            }
            Binding::Arguments | Binding::Tables => Some(Access::Read),
            Binding::Records | Binding::Alarm => None,
        };
        let constness = if access == Some(Access::Read) { "const " } else { "" };
        // A compiler may move accesses through a `__restrict__` pointer across a barrier.
        let is_alone = access == Some(Access::Read) || access == Some(Access::Write) && !synchronises;
        let restrict = if is_alone { " __restrict__" } else { "" };
        match views {
            [Array { ty, name, .. }] => {
                self.parameters.push(format!("{constness}{}*{restrict} {name}", type_name(*ty)));
            }
            _ => {
                let name = format!("binding_{}", self.bindings.len());
                self.parameters.push(format!("{constness}void*{restrict} {name}"));
                self.views(views, constness, &name);
            }
        }
        self.bindings.push(binding);
    }

    /// Passes the arguments by value. They are read in place, in constant memory, even at a run-time index.
    fn argument_block(&mut self, kernel: &Kernel, target: &Target, views: &[Array]) {
        _ = writeln!(self.globals, "union Arguments {{\nuint64 all[{}];", kernel.signature.size() / 8);
        for view in views {
            let (ty, name) = (type_name(view.ty), &view.name);
            _ = writeln!(self.globals, "{ty} as_{ty}[{}];", view.length(kernel));
            _ = writeln!(self.locals, "const {ty}* const {name} = arguments.as_{ty};");
        }
        self.globals += "};\n";
        let needs_address = views.iter().any(|view| view.is_indexed) || !kernel.functions.is_empty();
        let in_place =
            if needs_address && target.dialect == Dialect::Cuda { "__grid_constant__ " } else { "" };
        self.parameters.push(format!("const {in_place}Arguments arguments"));
    }

    fn table(&mut self, kernel: &Kernel, views: &[Array], bytes: &[u8]) {
        for view in views {
            let (ty, length) = (type_name(view.ty), view.length(kernel));
            let elements = view.initialiser(bytes, "u");
            _ = writeln!(
                self.globals,
                "static __device__ const {ty} {}[{length}] = {{\n{elements}}};",
                view.name
            );
        }
    }

    fn storage(&mut self, kernel: &Kernel, target: &Target, views: &[Array]) {
        let first = &views[0];
        let qualifier = if kernel[first.region].space == Space::Shared { "__shared__ " } else { "" };
        let (ty, length) = (type_name(first.ty), first.length(kernel));
        let align = kernel[first.region].align.max(WIDEST_ACCESS);
        if let [Array { name, .. }] = views {
            _ = writeln!(self.locals, "{qualifier}__align__({align}) {ty} {name}[{length}];");
        } else {
            let (name, size) = (format!("{}_bytes", first.name), kernel[first.region].size.max(1));
            // AMD's compiler keeps a short array of words in registers, whatever its indices, but not one of bytes.
            let (unit, units) = match target.dialect {
                Dialect::Hip => ("uint32", size.div_ceil(4)),
                _ => ("uint8", size),
            };
            _ = writeln!(self.locals, "{qualifier}__align__({align}) {unit} {name}[{units}];");
            self.views(views, "", &name);
        }
    }

    fn dynamic_shared(&mut self, kernel: &Kernel, views: &[Array]) {
        let region = &kernel[views[0].region];
        let start = self.dynamic_bytes.next_multiple_of(region.align.max(WIDEST_ACCESS));
        self.dynamic_bytes = start + region.size;
        self.views(views, "", &format!("(dynamic_shared + {start})"));
    }
}

//! Binds a kernel's parameters to the launch's arguments.

use std::mem;

use super::state::{Expander, Flow, Stop};
use super::value::{Memory, Place, Value};
use super::{Expansion, Fixed};
use crate::Error;
use crate::ir::{
    Access, Address, BufferParameter, Constant, Expr, Kernel, Location, ParameterKind, Region, RegionId,
    Scalar, Signature, Space,
};
use crate::syntax::{Describe, Fact, Pattern, Twin, Type};

/// As on CUDA, for any one local.
const MAX_LOCAL_BYTES: u64 = 512 << 10;

/// A parameter's name, and that of its type.
type Names = (&'static str, &'static str);

impl Expander {
    pub fn entry(&mut self, describe: Describe, fixed: &[Fixed]) -> Result<Expansion, Error> {
        let twin = self.twin(describe);
        let Twin::Function(function, ..) = &*twin else { unreachable!("a kernel is a function") };
        self.ir.kernel.name = function.name;
        self.ir.kernel.math = self.options.math;
        let location = Location { file: function.file, line: function.line };
        self.origin = (location, function.name);
        let ended = self.parameters(&twin, fixed).and_then(|arguments| self.call(describe, arguments));
        // A value is made in a temporary before it has a name.
        let functions = self.take_functions();
        let kernel = Kernel { functions, ..mem::take(&mut self.ir).finish() };
        let locals = kernel.bodies().flat_map(|body| &body.regions).filter(|it| it.space == Space::Local);
        let too_large = locals.filter(|it| it.size > MAX_LOCAL_BYTES).map(|it| (it.name, it.size)).last();
        match (ended, too_large) {
            (Err(Stop::Failed(error)), _) => Err(error),
            (_, Some((name, size))) => Err(Error::Unsupported {
                location,
                reason: format!(
                    "`{name}` has {size} bytes, and a local may have {MAX_LOCAL_BYTES}: use a buffer"
                ),
            }),
            _ => Ok(Expansion {
                kernel,
                location,
                needs_interpreter: self.needs_interpreter,
                sees_block_width: self.sees_block_width,
                operator_asks_position: self.operators.1,
                borrowed_buffers: mem::take(&mut self.borrowed_buffers),
            }),
        }
    }

    pub fn signature(mut self, kernel: &Twin, fixed: &[Fixed]) -> Signature {
        // A kernel whose parameters are refused fails to expand, too.
        let _ = self.parameters(kernel, fixed);
        self.ir.kernel.signature
    }

    fn parameters(&mut self, kernel: &Twin, fixed: &[Fixed]) -> Flow<Vec<Value>> {
        let Twin::Function(function, facts, _) = kernel else { unreachable!("a kernel is a function") };
        let block = Region::new("arguments", Space::Arguments, 0, 16);
        let block = self.ir.kernel.add_region(block);
        let mut arguments = Vec::new();
        for (position, (pattern, ty)) in function.parameters.iter().enumerate() {
            let Fact::Type(ty, type_name) = &facts[*ty] else { unreachable!("a parameter has a type") };
            let name = if let Pattern::Bind(binding, _) = pattern { binding.name } else { "_" };
            arguments.push(match fixed.iter().find(|fixed| fixed.parameter == position) {
                Some(fixed) => self.fixed_parameter(block, (name, type_name), ty, fixed.bits),
                None => self.parameter(block, (name, type_name), ty)?,
            });
        }
        self.ir.kernel.regions[block.0 as usize].size = self.ir.kernel.signature.size();
        Ok(arguments)
    }

    fn parameter(&mut self, block: RegionId, names @ (name, _): Names, ty: &Type) -> Flow<Value> {
        let Type::Pointer(kind, target) = ty else {
            let memory = self.value_parameter(block, names, ty);
            return self.read(Place::Memory(memory));
        };
        let (access, element) = match &**target {
            Type::Slice(element) if matches!(**element, Type::Atomic(_)) => (Access::Atomic, element),
            Type::Slice(element) => (Access::Read, element),
            Type::View(element) => (Access::Write, element),
            value => return Ok(Value::Pointer(*kind, self.value_parameter(block, names, value))),
        };
        let signature = &mut self.ir.kernel.signature;
        let space = Space::Buffer(signature.buffers().count() as u32);
        let buffer = BufferParameter { access, element_size: element.size() };
        signature.push(name, element.name(), ParameterKind::Buffer(buffer));
        let region = Region::new(name, space, element.size(), element.align());
        let region = self.ir.kernel.add_region(Region { shape: target.shape(), ..region });
        let length = self.ir.compute(Scalar::U64, Expr::Length(region));
        let memory = Memory::new(Address::of(region), Type::clone(target));
        Ok(Value::Pointer(*kind, Memory { length: Some(length), ..memory }))
    }

    /// The argument block holds it all the same, for the native form.
    fn fixed_parameter(&mut self, block: RegionId, names: Names, ty: &Type, bits: u64) -> Value {
        match ty {
            Type::Pointer(kind, target) => {
                self.value_parameter(block, (names.0, "usize"), &Type::Scalar(Scalar::U64));
                let element = target.element().expect("a `#[shared]` parameter is a slice");
                // A size that overflows is past every device's limit.
                let size = element.size().saturating_mul(bits).min(1 << 48);
                let region = Region::new(names.0, Space::Shared, size, element.align());
                let region = Region { shape: target.shape(), ..region };
                let memory = Memory::new(Address::of(self.ir.kernel.add_region(region)), Type::clone(target));
                Value::Pointer(*kind, Memory { length: Some(bits.into()), ..memory })
            }
            &Type::Scalar(scalar) => {
                self.value_parameter(block, names, ty);
                Value::Scalar(Constant::new(scalar, bits).into())
            }
            _ => unreachable!("`#[specialize]` takes scalars"),
        }
    }

    fn value_parameter(&mut self, block: RegionId, (name, type_name): Names, ty: &Type) -> Memory {
        let kind = ParameterKind::Value { size: ty.size(), align: ty.align() };
        let offset = self.ir.kernel.signature.push(name, type_name, kind);
        Memory::new(Address::of(block).plus(offset), ty.clone())
    }
}

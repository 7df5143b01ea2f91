//! Binds a kernel's parameters to the launch's arguments. A struct of buffers becomes one for each field.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use super::Fixed;
use super::state::{Expander, Flow};
use super::value::{Memory, Place, Value};
use crate::ir::{
    Access, Address, Argument, BufferParameter, Constant, Expr, Need, Operand, ParameterKind, Region,
    RegionId, Scalar, Signature, Space,
};
use crate::syntax::{Fact, Pattern, PointerKind, Twin, Type};

/// A parameter of the source, or a field of one.
#[derive(Clone, Copy)]
struct Declared<'a> {
    name: &'static str,
    type_name: &'static str,
    position: usize,
    is_field: bool,
    /// As in [`Parameter`](crate::ir::Parameter).
    allocation: Option<u32>,
    /// The region of the argument block.
    block: RegionId,
    /// Those of all arguments, or none while they are unknown.
    needs: &'a [Need],
}

/// A name such as `event.hits`. A program has only so many, so they are kept for good.
fn path(whole: &str, field: &str) -> &'static str {
    static PATHS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let (path, mut paths) =
        (format!("{whole}.{field}"), PATHS.lock().unwrap_or_else(PoisonError::into_inner));
    let path = paths.get(path.as_str()).copied().unwrap_or_else(|| path.leak());
    paths.insert(path);
    path
}

impl Expander {
    pub fn signature(mut self, kernel: &Twin, fixed: &[Fixed], needs: &[Need]) -> Signature {
        // A kernel whose parameters are refused fails to expand, too.
        let _ = self.parameters(kernel, fixed, needs);
        self.ir.kernel.signature
    }

    pub fn parameters(&mut self, kernel: &Twin, fixed: &[Fixed], needs: &[Need]) -> Flow<Vec<Value>> {
        let Twin::Function(function, facts, _) = kernel else { unreachable!("a kernel is a function") };
        let block = Region::new("arguments", Space::Arguments, 0, 16);
        let block = self.ir.kernel.add_region(block);
        let mut arguments = Vec::new();
        for (position, (pattern, ty)) in function.parameters.iter().enumerate() {
            let &Fact::Type(ref ty, type_name) = &facts[*ty] else { unreachable!("a parameter has a type") };
            let name = if let Pattern::Bind(binding, _) = pattern { binding.name } else { "_" };
            let declared =
                Declared { name, type_name, position, is_field: false, allocation: None, block, needs };
            arguments.push(match fixed.iter().find(|fixed| fixed.parameter == position) {
                Some(fixed) => self.fixed_parameter(declared, ty, fixed.bits),
                None => self.parameter(declared, ty)?,
            });
        }
        self.ir.kernel.regions[block.0 as usize].size = self.ir.kernel.signature.size();
        Ok(arguments)
    }

    fn parameter(&mut self, declared: Declared<'_>, ty: &Type) -> Flow<Value> {
        match ty {
            Type::Compound(compound) if let Some(flattening) = &compound.flattening => {
                let allocation = flattening.is_one_allocation.then(|| self.next_buffer());
                let fields = compound.fields.iter().zip(&flattening.type_names).map(|(field, &type_name)| {
                    let name = path(declared.name, field.name);
                    self.parameter(
                        Declared { name, type_name, is_field: true, allocation, ..declared },
                        &field.ty,
                    )
                });
                Ok(Value::Parts(ty.clone(), fields.collect::<Flow<_>>()?))
            }
            Type::Pointer(kind, target) => match &**target {
                Type::Slice(_) | Type::View(_) => Ok(self.buffer_parameter(declared, *kind, target)),
                Type::Compound(compound) if compound.flattening.is_some() => {
                    let fields = self.parameter(declared, target)?;
                    Ok(Value::Pointer(*kind, self.spill(declared.name, fields)?))
                }
                value => Ok(Value::Pointer(*kind, self.value_parameter(declared, value))),
            },
            _ => {
                let memory = self.value_parameter(declared, ty);
                self.read(Place::Memory(memory))
            }
        }
    }

    fn next_buffer(&self) -> u32 {
        self.ir.kernel.signature.buffers().count() as u32
    }

    fn buffer_parameter(&mut self, declared: Declared<'_>, kind: PointerKind, target: &Type) -> Value {
        let Declared { name, position, is_field, allocation, needs, .. } = declared;
        let element = target.element().expect("a buffer has elements");
        let arguments = &mut self.ir.kernel.signature.arguments;
        let need = needs.get(arguments.len()).copied().unwrap_or(Need::Whole);
        arguments.push(Argument { position, need, field_element: is_field.then(|| element.size()) });

        // Code that never runs may still mention a buffer that is not bound, so a local stands in for it.
        let space = if need >= Need::Reading { Space::Buffer(self.next_buffer()) } else { Space::Local };
        let region = Region::new(name, space, element.size(), element.align());
        let region = self.ir.kernel.add_region(Region { shape: target.shape(), ..region });
        let length: Operand = match need {
            Need::Nothing => 0_u64.into(),
            Need::Length => {
                let length =
                    self.in_block(Declared { type_name: "usize", ..declared }, &Type::Scalar(Scalar::U64));
                let site = self.site();
                self.ir.load(Scalar::U64, length.address, site)
            }
            Need::Reading | Need::Whole => {
                let access = match target {
                    _ if need == Need::Reading => Access::Read,
                    _ if matches!(**element, Type::Atomic(_)) => Access::Atomic,
                    Type::View(_) => Access::Write,
                    _ => Access::Read,
                };
                let buffer = BufferParameter { access, element_size: element.size() };
                let signature = &mut self.ir.kernel.signature;
                signature.push(name, element.name(), ParameterKind::Buffer(buffer));
                signature.parameters.last_mut().expect("it has just been added").allocation = allocation;
                self.ir.compute(Scalar::U64, Expr::Length(region))
            }
        };
        Value::Pointer(
            kind,
            Memory { length: Some(length), ..Memory::new(Address::of(region), target.clone()) },
        )
    }

    /// The argument block holds it all the same, for the native form.
    fn fixed_parameter(&mut self, declared: Declared<'_>, ty: &Type, bits: u64) -> Value {
        match ty {
            Type::Pointer(kind, target) => {
                self.value_parameter(Declared { type_name: "usize", ..declared }, &Type::Scalar(Scalar::U64));
                let element = target.element().expect("a `#[shared]` parameter is a slice");
                // A size that overflows is past every device's limit.
                let size = element.size().saturating_mul(bits).min(1 << 48);
                let region = Region::new(declared.name, Space::Shared, size, element.align());
                let region = Region { shape: target.shape(), ..region };
                let memory = Memory::new(Address::of(self.ir.kernel.add_region(region)), Type::clone(target));
                Value::Pointer(*kind, Memory { length: Some(bits.into()), ..memory })
            }
            &Type::Scalar(scalar) => {
                self.value_parameter(declared, ty);
                Value::Scalar(Constant::new(scalar, bits).into())
            }
            _ => unreachable!("`#[specialize]` takes scalars"),
        }
    }

    fn value_parameter(&mut self, declared: Declared<'_>, ty: &Type) -> Memory {
        let argument = Argument { position: declared.position, need: Need::Whole, field_element: None };
        self.ir.kernel.signature.arguments.push(argument);
        self.in_block(declared, ty)
    }

    fn in_block(&mut self, declared: Declared<'_>, ty: &Type) -> Memory {
        let kind = ParameterKind::Value { size: ty.size(), align: ty.align() };
        let offset = self.ir.kernel.signature.push(declared.name, declared.type_name, kind);
        Memory::new(Address::of(declared.block).plus(offset), ty.clone())
    }
}

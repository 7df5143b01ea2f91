//! What `clone` is in a kernel: a copy, except for the parts that have a `#[device]` impl.
//!
//! A derive that stands above `#[device]`, or beside `DeviceType`, looks to the macros like a hand-written impl
//! without the attribute. So the host clones sample values, while each `#[device]` impl only announces itself and
//! copies. The result must be a copy, and the impls must be called where the compiler will call them.

use std::any::type_name;

use isokern_compiler::ir::Scalar;
use isokern_compiler::syntax::{Compound, Overload, Twin, Type};

use super::overload::{Sought, calls_in};
use super::slot::data;
use super::{Reflect, Source};

/// How many values are tried, unless they are large.
const SAMPLES: u64 = 96;
const SAMPLED_BYTES: u64 = 1 << 18;

#[derive(Clone, Copy)]
pub enum Call {
    Clone,
    CloneFrom,
}

/// A value, as the scalars that rebuild it.
struct Sample<'a> {
    scalars: Vec<u64>,
    /// The parts whose `Clone` is called and is not known to be derived, in order.
    unseen: Vec<&'a Compound>,
    state: u64,
    /// The bits that its numbers may have: none, a few or all.
    mask: u64,
}

impl<'a> Sample<'a> {
    fn new(ty: &'a Type, number: u64) -> Self {
        let mask = if number == 0 { 0 } else { [1, 7, 0xFF, u64::MAX][number as usize % 4] };
        let mut sample = Self { scalars: Vec::new(), unseen: Vec::new(), state: number, mask };
        sample.add(ty, true);
        sample
    }

    fn random(&mut self) -> u64 {
        self.state = self.state.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(0x1405_7B7E_F767_814F);
        self.state ^ (self.state >> 33)
    }

    fn add(&mut self, ty: &'a Type, is_cloned: bool) {
        match ty {
            Type::Scalar(scalar) | Type::Atomic(scalar) => {
                let bits = self.random() & self.mask & scalar.mask();
                self.scalars.push(if *scalar == Scalar::Bool { bits & 1 } else { bits });
            }
            Type::Array(element, length) => (0..*length).for_each(|_| self.add(element, is_cloned)),
            Type::Slice(element) | Type::View(element) => {
                // One element, and no more after it.
                self.scalars.extend([1, 0]);
                self.add(element, false);
            }
            Type::Pointer(_, target) => self.add(target, false),
            Type::Compound(compound) => {
                if is_cloned && !compound.derives.clone {
                    self.unseen.push(compound);
                }
                let variant = compound.variants.get(self.random() as usize % compound.variants.len().max(1));
                self.scalars.extend(variant.map(|it| it.tag.bits));
                for (i, field) in compound.fields.iter().enumerate().skip(usize::from(variant.is_some())) {
                    let is_present = variant.is_none_or(|it| it.fields.contains(&i));
                    self.add(&field.ty, is_cloned && compound.derives.clone && is_present);
                }
            }
            Type::Opaque => {}
        }
    }
}

pub(crate) fn twin<T: Clone + Reflect>(call: Call) -> Twin {
    impls::<T>(call).map_or_else(Twin::Refused, |impls| Twin::Clone(T::__ty(), impls))
}

fn impls<T: Clone + Reflect>(call: Call) -> Result<Vec<Overload>, String> {
    let (ty, name, mut impls) = (T::__ty(), type_name::<T>(), Vec::<Overload>::new());
    if !ty.holds(&|ty| matches!(ty, Type::Compound(it) if !it.derives.clone)) {
        return Ok(impls);
    }
    let unseen = || {
        format!(
            "cloning `{name}` runs code that a kernel cannot see: put `#[device]` on each `impl Clone` in it, \
             or above the derive that makes one"
        )
    };
    let mut trials = Vec::new();
    for number in 0..SAMPLES.min(4 + SAMPLED_BYTES / ty.size().max(1)) {
        let (sample, other) = (Sample::new(&ty, number), Sample::new(&ty, number + SAMPLES));
        let (copies, calls) = calls_in(Sought::Clone, || {
            let (mut source, mut other) = (Source::record(&sample.scalars), Source::record(&other.scalars));
            let (value, mut result) = (T::__rebuild(&mut source), T::__rebuild(&mut other));
            match call {
                Call::Clone => result = value.clone(),
                Call::CloneFrom => result.clone_from(&value),
            }
            data(&result).scalars == data(&value).scalars
        });
        if let Some(own) = calls.iter().find(|it| it.method != "clone") {
            return Err(format!(
                "`{}` has a `clone_from` of its own, which a kernel calls only on that very type: write a loop",
                own.owner
            ));
        }
        if copies != Some(true) {
            return Err(unseen());
        }
        for call in &calls {
            if !impls.iter().any(|it| it.owner == call.owner) {
                impls.push(call.clone());
            }
        }
        trials.push((sample.unseen, calls));
    }
    let has_impl = |part: &&Compound| impls.iter().any(|it| it.owner == part.name);
    let is_as_expected = |(parts, calls): &(Vec<&Compound>, Vec<Overload>)| {
        parts.iter().copied().filter(has_impl).map(|part| part.name).eq(calls.iter().map(|it| it.owner))
    };
    if trials.iter().all(is_as_expected) { Ok(impls) } else { Err(unseen()) }
}

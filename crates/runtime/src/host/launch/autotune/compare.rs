//! Whether two runs of a kernel have left the same elements in a buffer.

use std::any::type_name;

use half::{bf16, f16};
use isokern_compiler::ir::{Constant, Scalar};
use isokern_compiler::syntax::Type;

// How far two floats may differ, as a share of the larger. That is room for a sum to be taken in another order.
const F64_TOLERANCE: f64 = 1e-12;
const F32_TOLERANCE: f64 = 1e-5;
const F16_TOLERANCE: f64 = 2e-3;
const BF16_TOLERANCE: f64 = 2e-2;

/// Where two buffers first differ.
pub(super) struct Difference {
    /// Such as `[3].position.x`.
    pub path: String,
    pub expected: String,
    pub found: String,
}

/// Compares the bytes of two buffers field by field, so padding does not count.
pub(super) fn buffers(element: &Type, expected: &[u8], found: &[u8]) -> Option<Difference> {
    if expected == found {
        return None;
    }
    let size = element.size() as usize;
    let pairs = expected.chunks_exact(size).zip(found.chunks_exact(size)).enumerate();
    pairs.filter(|(_, (expected, found))| expected != found).find_map(|(index, (expected, found))| {
        values(element, expected, found).map(|difference| difference.within(format!("[{index}]")))
    })
}

/// Both slices start with a value of the type.
fn values(ty: &Type, expected: &[u8], found: &[u8]) -> Option<Difference> {
    let read = |scalar| [expected, found].map(|bytes| Constant::read(scalar, bytes));
    let halves = || read(Scalar::U16).map(|half| half.bits as u16);
    match ty {
        Type::Scalar(Scalar::F64) => floats(read(Scalar::F64).map(Constant::float), F64_TOLERANCE),
        Type::Scalar(Scalar::F32) => floats(read(Scalar::F32).map(Constant::float), F32_TOLERANCE),
        &Type::Scalar(integer) => {
            let [expected, found] = read(integer).map(Constant::integer);
            (expected != found).then(|| Difference::new(expected, found))
        }
        &Type::Atomic(scalar) => values(&Type::Scalar(scalar), expected, found),
        Type::Compound(compound) if compound.name == type_name::<f16>() => {
            floats(halves().map(|bits| f16::from_bits(bits).into()), F16_TOLERANCE)
        }
        Type::Compound(compound) if compound.name == type_name::<bf16>() => {
            floats(halves().map(|bits| bf16::from_bits(bits).into()), BF16_TOLERANCE)
        }
        Type::Compound(compound) => compound.fields.iter().enumerate().find_map(|(number, field)| {
            let owner = compound.variants.iter().find(|variant| variant.fields.contains(&number));
            if owner.is_some_and(|variant| Constant::read(variant.tag.ty, expected) != variant.tag) {
                return None;
            }
            let start = field.offset as usize;
            let difference = values(&field.ty, &expected[start..], &found[start..])?;
            // An enum's first field is its tag, which has no name.
            Some(if field.name.is_empty() {
                difference
            } else {
                difference.within(format!(".{}", field.name))
            })
        }),
        Type::Array(element, _) => {
            let size = ty.size() as usize;
            buffers(element, &expected[..size], &found[..size])
        }
        // No buffer holds another type.
        _ => None,
    }
}

fn floats([expected, found]: [f64; 2], tolerance: f64) -> Option<Difference> {
    let error = (expected - found).abs();
    let is_close = error.is_finite() && error <= tolerance * expected.abs().max(found.abs());
    let agree = is_close || expected == found || expected.is_nan() && found.is_nan();
    (!agree).then(|| Difference::new(expected, found))
}

impl Difference {
    fn new(expected: impl ToString, found: impl ToString) -> Self {
        Self { path: String::new(), expected: expected.to_string(), found: found.to_string() }
    }

    fn within(self, outer: String) -> Self {
        Self { path: outer + &self.path, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DeviceType;

    #[derive(Clone, Copy, DeviceType)]
    #[repr(C)]
    struct Hit {
        layer: u8,
        position: [f32; 2],
        charge: f16,
        id: u64,
    }

    /// The path of the first difference between two buffers, whose padding differs too.
    fn path<T: DeviceType>(expected: &[T], found: &[T]) -> Option<String> {
        let bytes = |values: &[T], padding| {
            let mut bytes = vec![padding; size_of_val(values)];
            values.iter().zip(bytes.chunks_mut(size_of::<T>())).for_each(|(value, to)| value.write_bytes(to));
            bytes
        };
        buffers(&T::__ty(), &bytes(expected, 0), &bytes(found, 0xFF)).map(|difference| difference.path)
    }

    #[test]
    fn each_field_is_compared_as_its_type_and_padding_is_not() {
        let hit = Hit { layer: 1, position: [1.0, 2.0], charge: f16::ONE, id: u64::MAX };
        for (other, expected) in [
            (hit, None),
            (Hit { position: [1.000_001, 2.0], charge: f16::ONE + f16::EPSILON, ..hit }, None),
            (Hit { position: [1.0, 2.001], ..hit }, Some("[1].position[1]")),
            (Hit { charge: f16::from_f32(1.01), ..hit }, Some("[1].charge")),
            (Hit { layer: 2, ..hit }, Some("[1].layer")),
            (Hit { id: u64::MAX - 1, ..hit }, Some("[1].id")),
        ] {
            assert_eq!(path(&[hit, hit], &[hit, other]).as_deref(), expected);
        }
    }

    #[test]
    fn an_enum_is_compared_as_its_current_variant() {
        #[derive(Clone, Copy, DeviceType)]
        #[repr(u8)]
        enum Reading {
            Energy(f32),
            Time { ticks: u64 },
        }

        assert_eq!(path(&[Reading::Energy(1.0)], &[Reading::Energy(1.000_001)]), None);
        let time = |ticks| [Reading::Time { ticks }];
        assert_eq!(path(&time(1), &time(2)).as_deref(), Some("[0].ticks"));
        assert_eq!(path(&time(0), &[Reading::Energy(0.0)]).as_deref(), Some("[0]"));
    }

    #[test]
    fn special_floats_agree_only_with_their_like() {
        assert_eq!(path(&[f64::NAN, 0.0, 1.0], &[-f64::NAN, -0.0, 1.0 + 1e-14]), None);
        for (expected, found) in
            [(f64::NAN, 1.0), (f64::INFINITY, f64::MAX), (0.0, 1e-300), (1.0, 1.0 + 1e-9)]
        {
            assert!(path(&[expected], &[found]).is_some(), "{expected} and {found}");
        }
    }
}

//! The ranges of a kernel's inputs: in one launch, in any launch, and in any small launch.

use crate::ir::{Constant, ParameterKind, Scalar, Signature};
use crate::passes::ranges::graph::Input;
use crate::passes::ranges::interval::Interval;

/// The greatest length, extent of the grid, or `usize` argument of a small launch. It leaves room
/// for `4 * i + 3` in a `u32`, and for `i + 1` in an `i32`.
const SMALL: i128 = 1 << 30;

/// One launch.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub groups: [u32; 3],
    pub block: [u32; 3],
    pub arguments: &'a [u8],
}

impl Launch<'_> {
    #[inline]
    pub fn range(&self, input: Input) -> Interval {
        match input {
            Input::Argument(offset, ty) => match self.arguments.get(offset as usize..).unwrap_or_default() {
                bytes if let (Scalar::U64, Some(word)) = (ty, bytes.first_chunk()) => {
                    Interval::point(u64::from_le_bytes(*word).into())
                }
                bytes if bytes.len() as u64 >= ty.size() => {
                    Interval::point(Constant::read(ty, bytes).integer())
                }
                _ => Interval::of(ty),
            },
            _ => in_grid(input, |axis| point(self.groups[axis]), |axis| point(self.block[axis])),
        }
    }
}

fn point(size: u32) -> Interval {
    Interval::point(size.into())
}

/// The range of an input, given only the ranges of the grid's and the block's sizes on each axis.
fn in_grid(input: Input, groups: impl Fn(usize) -> Interval, block: impl Fn(usize) -> Interval) -> Interval {
    match input {
        Input::LocalId(axis) => Interval::new(0, block(axis.into()).hi - 1),
        Input::LocalSize(axis) => block(axis.into()),
        Input::GroupId(axis) => Interval::new(0, groups(axis.into()).hi - 1),
        Input::NumGroups(axis) => groups(axis.into()),
        Input::Argument(_, ty) => Interval::of(ty),
    }
}

/// The range of an input in any launch, or in any with this block.
pub fn general(input: Input, block: Option<[u32; 3]>) -> Interval {
    let any = Interval::new(1, u32::MAX.into());
    in_grid(input, |_| any, |axis| block.map_or(any, |block| point(block[axis])))
}

/// The limits under which a launch counts as small, so that its indices can have 32 bits.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Smallness {
    /// The lengths and the `usize` and `isize` arguments, each with the range that it must be in.
    limits: Vec<(Input, Interval)>,
}

impl Smallness {
    pub fn of(signature: &Signature) -> Self {
        let limits = signature.parameters.iter().filter_map(|parameter| {
            let (count, ty, lo, hi) = match (parameter.kind, parameter.type_name) {
                (ParameterKind::Buffer(buffer), _) => {
                    (1, Scalar::U64, 0, SMALL.min((u64::from(u32::MAX) / buffer.element_size.max(1)).into()))
                }
                (_, "usize" | "&usize") => (1, Scalar::U64, 0, SMALL),
                (_, "isize" | "&isize") => (1, Scalar::I64, -SMALL, SMALL),
                // The shape or the strides of a tensor.
                (ParameterKind::Value { size: size @ ..=32, .. }, name) if name.starts_with("[usize;") => {
                    (size / 8, Scalar::U64, 0, SMALL)
                }
                _ => return None,
            };
            Some(
                (0..count)
                    .map(move |i| (Input::Argument(parameter.offset + 8 * i, ty), Interval::new(lo, hi))),
            )
        });
        Self { limits: limits.flatten().collect() }
    }

    pub fn holds(&self, launch: &Launch<'_>) -> bool {
        (0..3).all(|axis| u64::from(launch.groups[axis]) * u64::from(launch.block[axis]) <= SMALL as u64)
            && self.limits.iter().all(|&(input, limit)| launch.range(input).is_within(limit))
    }

    /// The range that a small launch keeps this argument in.
    pub fn limit(&self, input: Input) -> Option<Interval> {
        self.limits.iter().find(|limit| limit.0 == input).map(|limit| limit.1)
    }

    /// The range of an input in any small launch with this block.
    pub fn range(&self, input: Input, block: [u32; 3]) -> Interval {
        let groups = |axis: usize| Interval::new(1, (SMALL / i128::from(block[axis].max(1))).max(1));
        self.limit(input).unwrap_or_else(|| in_grid(input, groups, |axis| point(block[axis])))
    }
}

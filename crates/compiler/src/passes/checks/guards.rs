//! Loads that are safe wherever they are placed, because each is predicated on the end of its region.

use rustc_hash::FxHashMap;

use crate::ir::{
    Address, BinaryOp, Builder, CompareOp, Constant, Expr, Kernel, Operand, RegionId, Scalar, Space,
    Statement, Term, ValueId,
};

/// The size of the elements in which a load can be tested, in 32 bits. `None` if it cannot be, or if its
/// region may change.
pub fn unit(kernel: &Kernel, address: &Address, ty: Scalar) -> Option<u64> {
    let region = &kernel[address.known_region()?];
    let unit = if let Space::Buffer(_) = region.space { region.size } else { ty.size() };
    let is_plain = |bytes: u64| bytes <= i32::MAX as u64;
    let is_whole = |stride: u64| is_plain(stride) && stride.is_multiple_of(unit);
    let is_testable = unit > 0
        && is_plain(region.size)
        && is_plain(address.offset)
        && address.terms.iter().all(|it| kernel.type_of(it.index) == Scalar::U32 && is_whole(it.stride));
    (is_testable && kernel.is_read_only(&region.space)).then_some(unit)
}

/// Loads whose addresses differ only in their offsets share one test, that of the furthest.
#[derive(Default)]
pub struct Guards {
    furthest: FxHashMap<Base, u64>,
    tests: FxHashMap<Base, Test>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Base {
    region: RegionId,
    terms: Vec<Term>,
    unit: u64,
}

#[derive(Clone, Copy)]
struct Test {
    /// The sum of the terms, in units. The loads use it too, so they stay inside even if it wraps.
    index: Operand,
    is_inside: Operand,
}

impl Base {
    fn of(kernel: &Kernel, address: &Address, ty: Scalar) -> Self {
        let (Some(region), Some(unit)) = (address.known_region(), unit(kernel, address, ty)) else {
            unreachable!("any other load stays where it is")
        };
        Self { region, terms: address.terms.clone(), unit }
    }

    fn test(&self, b: &mut Builder, offset: u64) -> Test {
        let length = match b.kernel[self.region].space {
            Space::Buffer(_) => b.compute(Scalar::U64, Expr::Length(self.region)),
            _ => (b.kernel[self.region].size / self.unit).into(),
        };
        let (mut index, skipped) = (Operand::from(0_u32), offset / self.unit);
        if self.terms.is_empty() {
            return Test { index, is_inside: b.compare(CompareOp::Lt, skipped.into(), length) };
        }
        for term in &self.terms {
            let scaled = b.binary(BinaryOp::Mul, term.index, ((term.stride / self.unit) as u32).into());
            index = b.binary(BinaryOp::Add, index, scaled);
        }
        // A region that has a `U32` index is under 4 GiB.
        let (length, skipped) = (b.cast(length, Scalar::U32), Operand::from(skipped as u32));
        let enough = b.binary(BinaryOp::Max, length, skipped);
        let room = b.binary(BinaryOp::Sub, enough, skipped);
        Test { index, is_inside: b.compare(CompareOp::Lt, index, room) }
    }
}

impl Guards {
    /// Notes a statement that will be hoisted.
    pub fn cover(&mut self, kernel: &Kernel, statement: &Statement) {
        if let Statement::Let(value, Expr::Load(address, _)) = statement {
            let furthest = self.furthest.entry(Base::of(kernel, address, kernel[*value])).or_default();
            *furthest = address.offset.max(*furthest);
        }
    }

    /// Defines `value`, and returns whether it was loaded. If not, it is 0.
    pub fn load(&mut self, b: &mut Builder, value: ValueId, load: &Expr) -> Operand {
        let Expr::Load(address, site) = load else { unreachable!("a load") };
        let ty = b.kernel[value];
        let base = Base::of(&b.kernel, address, ty);
        let Test { index, is_inside } =
            *self.tests.entry(base.clone()).or_insert_with(|| base.test(b, self.furthest[&base]));
        if is_inside == true.into() {
            b.push(Statement::Let(value, load.clone()));
            return is_inside;
        }
        let result = b.kernel.add_variable(ty);
        b.push(Statement::Set(result, Constant::new(ty, 0).into()));
        b.when(is_inside, |b| {
            let loaded =
                b.load(ty, Address::of(base.region).indexed(index, base.unit).plus(address.offset), *site);
            b.push(Statement::Set(result, loaded));
        });
        b.push(Statement::Let(value, Expr::Get(result)));
        is_inside
    }
}

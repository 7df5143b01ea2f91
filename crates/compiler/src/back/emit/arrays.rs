//! The typed arrays through which a legalised kernel accesses its regions.

use std::collections::{BTreeMap, BTreeSet};

use super::text::identifier;
use crate::ir::{Address, Constant, Expr, FunctionId, Kernel, RegionId, Scalar, Space, Statement, walk};

/// A region, seen as elements of one type.
pub struct Array {
    pub region: RegionId,
    pub ty: Scalar,
    pub name: String,
    /// Whether any access is atomic.
    pub is_atomic: bool,
    /// Whether any index is only known at run time.
    pub is_indexed: bool,
    /// Whether any access sees it as aligned groups of elements, such as `vec4`s.
    pub is_grouped: bool,
}

impl Array {
    /// How many elements cover its region. At least 1, since no target language has empty arrays.
    pub fn length(&self, kernel: &Kernel) -> u64 {
        kernel[self.region].size.div_ceil(self.ty.size()).max(1)
    }

    /// The elements of a table with these bytes, in hexadecimal, a few to a line.
    pub fn initialiser(&self, bytes: &[u8], suffix: &str) -> String {
        let size = self.ty.size() as usize;
        let mut bytes = bytes.to_vec();
        bytes.resize(bytes.len().next_multiple_of(size).max(size), 0);
        let element = |bytes| format!("{:#x}{suffix},", Constant::read(self.ty, bytes).bits);
        let line = |bytes| Vec::from_iter(<[u8]>::chunks(bytes, size).map(element)).join(" ") + "\n";
        bytes.chunks(8 * size).map(line).collect()
    }
}

/// The arrays of a kernel and its functions.
pub struct Arrays {
    /// In the order of their regions.
    pub all: Vec<Array>,
    /// For each function, the numbers of those that it or its callees access, local memory aside.
    reached: Vec<BTreeSet<usize>>,
}

fn is_private(kernel: &Kernel, region: RegionId) -> bool {
    matches!(kernel[region].space, Space::Local | Space::Lent)
}

impl Arrays {
    pub fn of(kernel: &Kernel) -> Self {
        let mut arrays = BTreeMap::new();
        let new = |region, ty| Array {
            region,
            ty,
            name: String::new(),
            is_atomic: false,
            is_indexed: false,
            is_grouped: false,
        };
        for body in kernel.bodies() {
            let mut lent = body.lent().to_vec();
            walk::calls(&body.body, &mut |call| lent.extend(call.known_regions()));
            for region in lent.into_iter().filter(|&region| is_private(kernel, region)) {
                arrays.entry((region, Scalar::U32)).or_insert_with(|| new(region, Scalar::U32));
            }
            walk::each(&body.body, &mut |statement| {
                let Some((address, ty, is_atomic)) = access(body, statement) else { return };
                let (region, _) = key(address, ty);
                let array = arrays.entry((region, ty)).or_insert_with(|| new(region, ty));
                array.is_atomic |= is_atomic;
                array.is_indexed |= !address.terms.is_empty();
                array.is_grouped |= address.terms.iter().any(|term| term.stride > ty.size());
            });
        }
        let mut arrays = Self { all: arrays.into_values().collect(), reached: Vec::new() };
        for (number, array) in arrays.all.iter_mut().enumerate() {
            array.name = format!("{}_{}_{number}", identifier(kernel[array.region].name), array.ty.name());
        }
        for function in &kernel.functions {
            let mut reached = arrays.accessed_in(function, &function.body);
            reached.retain(|&number| !is_private(kernel, arrays.all[number].region));
            arrays.reached.push(reached);
        }
        arrays
    }

    /// The number of the array that serves an access.
    pub fn number(&self, address: &Address, ty: Scalar) -> usize {
        self.all.partition_point(|array| (array.region, array.ty) < key(address, ty))
    }

    /// The numbers of the arrays that some statements of a body access, or that their calls reach.
    pub fn accessed_in(&self, body: &Kernel, statements: &[Statement]) -> BTreeSet<usize> {
        let mut accessed = BTreeSet::new();
        walk::each(statements, &mut |statement| match statement {
            Statement::Call(call) => accessed.extend(self.reached_by(call.function)),
            _ => accessed.extend(access(body, statement).map(|(address, ty, _)| self.number(address, ty))),
        });
        accessed
    }

    pub fn reached_by(&self, function: FunctionId) -> &BTreeSet<usize> {
        &self.reached[function.0 as usize]
    }

    pub fn views_of(&self, region: RegionId) -> &[Array] {
        let [start, end] = [region.0, region.0 + 1].map(|id| self.all.partition_point(|it| it.region.0 < id));
        &self.all[start..end]
    }

    /// The view through which a call lends local memory.
    pub fn words_of(&self, region: RegionId) -> &Array {
        &self.all[self.number(&Address::of(region), Scalar::U32)]
    }

    /// The views of each local region that one body declares.
    pub fn locals_of(&self, kernel: &Kernel, body: &Kernel) -> Vec<&[Array]> {
        let mut regions = BTreeSet::new();
        walk::each(&body.body, &mut |statement| match statement {
            Statement::Call(call) => regions.extend(call.known_regions()),
            _ => regions.extend(walk::address(statement).and_then(Address::known_region)),
        });
        regions
            .into_iter()
            .filter(|&it| kernel[it].space == Space::Local)
            .map(|it| self.views_of(it))
            .collect()
    }
}

/// What a statement accesses, as which type, and whether it does so atomically.
fn access<'a>(kernel: &Kernel, statement: &'a Statement) -> Option<(&'a Address, Scalar, bool)> {
    match statement {
        Statement::Let(value, Expr::Load(address, _)) => Some((address, kernel[*value], false)),
        Statement::Let(value, Expr::Atomic(_, address, ..)) => Some((address, kernel[*value], true)),
        Statement::Store(address, value, _) => Some((address, kernel.type_of(*value), false)),
        _ => None,
    }
}

fn key(address: &Address, ty: Scalar) -> (RegionId, Scalar) {
    (address.known_region().expect("`simplify` resolves every region"), ty)
}

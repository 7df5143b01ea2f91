//! The typed arrays through which a legalised kernel accesses its regions.

use std::collections::BTreeMap;

use super::text::identifier;
use crate::ir::{Address, Constant, Expr, Kernel, RegionId, Scalar, Statement};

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

/// The arrays of a kernel, in the order of their regions.
pub struct Arrays(pub Vec<Array>);

impl Arrays {
    pub fn of(kernel: &Kernel) -> Self {
        let mut arrays = BTreeMap::new();
        kernel.any(|statement| {
            let Some((address, ty, is_atomic)) = access(kernel, statement) else { return false };
            let (region, _) = key(address, ty);
            let new =
                || Array { region, ty, name: String::new(), is_atomic, is_indexed: false, is_grouped: false };
            let array = arrays.entry((region, ty)).or_insert_with(new);
            array.is_atomic |= is_atomic;
            array.is_indexed |= !address.terms.is_empty();
            array.is_grouped |= address.terms.iter().any(|term| term.stride > ty.size());
            false
        });
        let mut arrays = Vec::from_iter(arrays.into_values());
        for (number, array) in arrays.iter_mut().enumerate() {
            array.name = format!("{}_{}_{number}", identifier(kernel[array.region].name), array.ty.name());
        }
        Self(arrays)
    }

    /// The number of the array that serves an access.
    pub fn number(&self, address: &Address, ty: Scalar) -> usize {
        self.0.partition_point(|array| (array.region, array.ty) < key(address, ty))
    }
}

/// What a statement accesses, as which type, and whether it does so atomically.
pub fn access<'a>(kernel: &Kernel, statement: &'a Statement) -> Option<(&'a Address, Scalar, bool)> {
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

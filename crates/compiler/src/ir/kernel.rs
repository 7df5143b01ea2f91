//! A whole kernel, and the tables that its statements refer to.

use std::ops::Index;
use std::sync::Arc;

use super::{Attendance, Block, Interface, MathMode, Operand, Scalar, Shape, Signature, Site, Statement};

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident $(in $table:ident: $entry:ty)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub struct $id(pub u32);

        $(impl Index<$id> for Kernel {
            type Output = $entry;

            fn index(&self, id: $id) -> &$entry {
                &self.$table[id.0 as usize]
            }
        })?
    )*};
}

ids! {
    /// A value that one `Let` defines.
    ValueId in values: Scalar;
    /// A thread's mutable scalar.
    VariableId in variables: Scalar;
    /// A stretch of memory.
    RegionId in regions: Region;
    /// The origin of a statement.
    SiteId in sites: Site;
    /// A function that is not inlined.
    FunctionId in functions: Kernel;
    /// Names a loop or a block. No two share one.
    LabelId;
}

/// Where a region lives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// The launch's argument block, laid out by the [`Signature`]. Read-only.
    Arguments,
    /// The buffer with this number. One that is written overlaps no other.
    Buffer(u32),
    /// One for each block, with any contents at first.
    Shared,
    /// One for each thread, with any contents at first.
    Local,
    /// These bytes. Read-only.
    Table(Arc<[u8]>),
    /// In a function, a caller's local memory. Before `simplify`, whatever a caller lends it.
    Lent,
}

/// A stretch of memory. A byte in it is only ever accessed as part of one type of scalar, unless the variants of
/// an enum share it. Even then, a load matters only if the last store there had its type.
#[derive(Clone, Debug, Hash)]
pub struct Region {
    /// The user's name for it.
    pub name: &'static str,
    /// Where it lives.
    pub space: Space,
    /// Its size in bytes; for a buffer, that of one element.
    pub size: u64,
    /// Its alignment in bytes.
    pub align: u64,
    /// Known for buffers, for shared memory, and for a local in which variants share bytes.
    pub shape: Shape,
}

impl Region {
    /// No GPU gives a thread more registers, so a larger local stays in memory.
    pub const REGISTER_BYTES: u64 = 1024;

    /// A region whose parts have no names.
    pub fn new(name: &'static str, space: Space, size: u64, align: u64) -> Self {
        Self { name, space, size, align, shape: Shape::Whole }
    }

    /// What a call lends for a reference that leads nowhere, such as that of a `None`.
    pub fn nothing() -> Self {
        Self::new("nothing", Space::Table([].into()), 0, 1)
    }
}

/// One kernel, or one of its functions.
#[derive(Clone, Debug, Default, Hash)]
#[allow(missing_docs)]
pub struct Kernel {
    pub name: &'static str,
    pub signature: Signature,
    pub math: MathMode,
    pub values: Vec<Scalar>,
    pub variables: Vec<Scalar>,
    pub regions: Vec<Region>,
    pub sites: Vec<Site>,
    /// How many labels have been given out.
    pub labels: u32,
    pub body: Block,
    /// Known once the passes have seen a kernel with collectives. Until then, anybody may be missing.
    pub attendance: Option<Attendance>,
    /// The kernel holds all functions, each before its callers, and the sites of them all.
    pub functions: Vec<Kernel>,
    /// Only a function has one.
    pub interface: Option<Interface>,
}

fn push<T>(table: &mut Vec<T>, entry: T) -> u32 {
    table.push(entry);
    table.len() as u32 - 1
}

impl Kernel {
    /// The type of an operand.
    pub fn type_of(&self, operand: Operand) -> Scalar {
        match operand {
            Operand::Constant(constant) => constant.ty,
            Operand::Value(value) => self[value],
        }
    }

    /// Adds a value, which a `Let` has yet to define.
    pub fn add_value(&mut self, ty: Scalar) -> ValueId {
        ValueId(push(&mut self.values, ty))
    }

    /// Adds a variable.
    pub fn add_variable(&mut self, ty: Scalar) -> VariableId {
        VariableId(push(&mut self.variables, ty))
    }

    /// Adds a region.
    pub fn add_region(&mut self, region: Region) -> RegionId {
        RegionId(push(&mut self.regions, region))
    }

    /// Adds a site.
    pub fn add_site(&mut self, site: Site) -> SiteId {
        SiteId(push(&mut self.sites, site))
    }

    /// Gives out a label.
    pub fn add_label(&mut self) -> LabelId {
        self.labels += 1;
        LabelId(self.labels - 1)
    }

    /// Whether `test` holds for any statement of this body.
    pub fn any(&self, mut test: impl FnMut(&Statement) -> bool) -> bool {
        self.body.iter().any(|statement| statement.any(&mut test))
    }
}

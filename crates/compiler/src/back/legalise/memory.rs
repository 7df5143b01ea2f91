//! Turns byte addresses into indices of typed arrays.
//!
//! C++ views a region as an array of each type that is accessed in it. In WGSL a region is one
//! array, whose words are cut up or joined as needed, and are all atomic if any access needs that. Only an atomic
//! addition of floats has a view of its own.
//!
//! ```text
//! x: u16 = load(r + 16 * i + 14)    ⇒    x = (r[4 * i + 3] >> 16) as u16      on WGSL
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::calls::each_body;
use super::rewrite::{Shorthand, constant, reopen, rewrite};
use super::{Context, WIDEST_ACCESS};
use crate::Error;
use crate::ir::{
    Access, Address, AtomicOp, Builder, Expr, Kernel, Operand, Region, RegionId, Scalar, Scope, SiteId,
    Space, Statement, Term, walk,
};

/// How a kernel accesses a region.
#[derive(Default)]
struct Usage {
    types: Vec<Scalar>,
    atomic_types: Vec<Scalar>,
    /// The type of its atomic `Min` and `Max`, the only atomics for which signedness matters.
    compared: Option<Scalar>,
    /// The OR of all its strides, which gives their common alignment.
    strides: u64,
    /// The sizes that are stored.
    stored: Vec<u64>,
    /// Whether it is a local that a function gets. A pointer to one is to `u32`s, whatever either side keeps there.
    is_lent: bool,
}

/// How a region is declared in WGSL: as one array of `ty`.
#[derive(Clone, Copy)]
struct Words {
    ty: Scalar,
    is_atomic: bool,
    /// Whether it is an array of `vec4`. A driver loads one whole, but might not merge four scalar loads.
    is_grouped: bool,
    /// The byte at which its contents start.
    start: Operand,
}

pub fn run(mut kernel: Kernel, context: &Context) -> Result<Kernel, Error> {
    let mut usages = BTreeMap::new();
    kernel = each_body(kernel, |mut body| {
        unite_arguments(&mut body, context);
        survey(&body, &mut usages);
        Ok(body)
    })?;
    let has_warp_barrier = kernel.any(|statement| matches!(statement, Statement::Barrier(Scope::Warp, _)));
    each_body(kernel, |body| Ok(lower(body, context, &usages, has_warp_barrier)))
}

fn lower(
    kernel: Kernel,
    context: &Context,
    usages: &BTreeMap<RegionId, Usage>,
    has_warp_barrier: bool,
) -> Kernel {
    let mut accessed = BTreeSet::new();
    walk::each(&kernel.body, &mut |statement| accessed.extend(walk::address(statement).map(region_of)));
    let (mut b, body) = reopen(kernel);
    let mut regions = BTreeMap::new();
    for region in accessed.into_iter().filter(|_| context.is_wgsl()) {
        regions.insert(region, choose_words(&mut b, context, region, &usages[&region], has_warp_barrier));
    }

    rewrite(b, body, |b, statement| {
        let Some((address, ty, site)) = access(&b.kernel, &statement) else { return b.keep(statement) };
        let region = region_of(address);
        // Unrolling can leave such an access in a trip that never runs, and WGSL refuses it even there.
        if is_out_of_bounds(&b.kernel[region], address) {
            return matches!(statement, Statement::Let(..)).then(|| constant(ty, 0));
        }
        let place = match regions.get(&region) {
            Some(&words) => Place::in_words(b, address, words, site),
            None => Place::in_view(b, address, ty, &usages[&region], site),
        };
        match &statement {
            Statement::Store(_, value, _) => place.store(b, *value),
            Statement::Let(_, Expr::Atomic(op, _, operands, _)) if ty.is_float() && context.is_wgsl() => {
                return Some(b.atomic(ty, *op, place.word, operands, site));
            }
            Statement::Let(_, Expr::Atomic(op, _, operands, _)) => {
                let operands: Vec<_> = operands.iter().map(|&value| b.bitcast(value, place.ty)).collect();
                let old = b.atomic(place.ty, *op, place.word, &operands, site);
                return Some(b.bitcast(old, ty));
            }
            _ => return Some(place.load(b, ty)),
        }
        None
    })
}

fn is_out_of_bounds(region: &Region, address: &Address) -> bool {
    let has_size = !matches!(region.space, Space::Buffer(_) | Space::Lent);
    has_size && address.terms.is_empty() && address.offset >= region.size
}

fn region_of(address: &Address) -> RegionId {
    address.known_region().expect("`simplify` resolves every region")
}

fn access<'a>(kernel: &Kernel, statement: &'a Statement) -> Option<(&'a Address, Scalar, SiteId)> {
    match statement {
        Statement::Let(value, Expr::Load(address, site) | Expr::Atomic(_, address, _, site)) => {
            Some((address, kernel[*value], *site))
        }
        Statement::Store(address, value, site) => Some((address, kernel.type_of(*value), *site)),
        _ => None,
    }
}

/// Makes every read of the argument block go through one region.
fn unite_arguments(kernel: &mut Kernel, context: &Context) {
    walk::each_mut(&mut kernel.body, &mut |statement| {
        if let Statement::Let(_, Expr::Load(address, _)) = statement
            && kernel.regions[region_of(address).0 as usize].space == Space::Arguments
        {
            address.region = Address::of(context.arguments).region;
        }
    });
}

fn survey(kernel: &Kernel, usages: &mut BTreeMap<RegionId, Usage>) {
    walk::calls(&kernel.body, &mut |call| {
        let locals = call.known_regions().filter(|&region| kernel[region].space == Space::Local);
        locals.for_each(|local| usages.entry(local).or_default().is_lent = true);
    });
    walk::each(&kernel.body, &mut |statement| {
        let Some((address, ty, _)) = access(kernel, statement) else { return };
        let usage = usages.entry(region_of(address)).or_default();
        usage.types.push(ty);
        address.terms.iter().for_each(|term| usage.strides |= term.stride);
        match statement {
            Statement::Store(..) => usage.stored.push(ty.size()),
            Statement::Let(_, Expr::Atomic(op, ..)) => {
                usage.atomic_types.push(ty);
                if matches!(op, AtomicOp::Min | AtomicOp::Max) {
                    usage.compared = Some(ty);
                }
            }
            _ => {}
        }
    });
}

fn choose_words(
    b: &mut Builder,
    context: &Context,
    id: RegionId,
    usage: &Usage,
    has_warp_barrier: bool,
) -> Words {
    let region = &b.kernel[id];
    let buffer = match region.space {
        Space::Buffer(number) => b.kernel.signature.buffers().nth(number as usize),
        _ => None,
    };
    let is_written_by_others =
        region.space == Space::Shared || buffer.is_some_and(|(_, buffer)| buffer.access != Access::Read);
    // WGSL's warp barrier does not order plain accesses, so use atomic ones.
    let mut is_atomic = has_warp_barrier && is_written_by_others;

    let first = usage.types[0];
    let features = context.target.features;
    let is_whole = first.size() == 4
        || first.size() == 8 && features.int64 && (first != Scalar::F64 || features.f64) && !is_atomic;
    let mut ty = if let Some(&atomic) = usage.atomic_types.first() {
        is_atomic = true;
        usage.compared.unwrap_or(atomic.unsigned())
    } else if matches!(region.space, Space::Arguments | Space::Lent)
        || usage.is_lent
        || !is_whole
        || usage.types.iter().any(|&other| other != first)
    {
        Scalar::U32
    } else if is_atomic || matches!(region.space, Space::Table(_)) {
        first.unsigned()
    } else {
        first
    };
    // Only for read-only buffers: in WGSL, a store to one component may write the whole vector.
    let is_grouped = buffer.is_some()
        && !is_written_by_others
        && !is_atomic
        && ty.size() == 4
        && (region.align | usage.strides).is_multiple_of(WIDEST_ACCESS);

    let is_narrow = first.size() < 4 && usage.types.iter().all(|other| other.size() == first.size());
    if is_narrow && features.narrow_buffers && buffer.is_some() && !is_atomic && !is_grouped {
        ty = first.unsigned();
    }
    // A narrow store modifies part of a word, and another thread may be writing the rest.
    is_atomic |= is_written_by_others && usage.stored.iter().any(|&size| size < ty.size());

    let start = match buffer.map(|(parameter, _)| parameter.offset + 8) {
        // The mask shows the driver an alignment that lets it merge accesses.
        Some(offset) => {
            let (start, align) = (context.argument(b, offset), b.kernel[id].align);
            if align > ty.size() { b.and(start, !(align.min(WIDEST_ACCESS) as u32 - 1)) } else { start }
        }
        None => 0_u32.into(),
    };
    Words { ty, is_atomic, is_grouped, start }
}

/// `address / unit`, in arithmetic of type `ty`. Every stride is a multiple of `unit`.
pub fn index_of(b: &mut Builder, address: &Address, unit: u64, ty: Scalar) -> Operand {
    let mut sum = constant(ty, 0);
    for term in &address.terms {
        let index = b.cast(term.index, ty);
        let product = b.mul(index, constant(ty, (term.stride.cast_signed() >> unit.ilog2()).cast_unsigned()));
        sum = b.add(sum, product);
    }
    b.add(sum, constant(ty, (address.offset.cast_signed() >> unit.ilog2()).cast_unsigned()))
}

/// Where a scalar lies in an array.
struct Place {
    /// The element that holds its first byte.
    word: Address,
    ty: Scalar,
    is_atomic: bool,
    /// The bit at which it starts in that element.
    shift: Operand,
    site: SiteId,
}

impl Place {
    fn in_view(b: &mut Builder, address: &Address, ty: Scalar, usage: &Usage, site: SiteId) -> Self {
        let region = region_of(address);
        let Region { ref space, align, size, .. } = b.kernel[region];
        // The compiler only merges adjacent accesses that have one type and a visible alignment. So access a
        // struct's fields as unsigned integers, in aligned groups.
        let is_field = matches!(space, Space::Buffer(_)) && size > ty.size() && usage.atomic_types.is_empty();
        let is_bits = is_field || ty == Scalar::Bool || matches!(space, Space::Table(_));
        let strides = address.terms.iter().fold(align | WIDEST_ACCESS, |all, term| all | term.stride);
        let alignment = if matches!(space, Space::Buffer(_)) { 1 << strides.trailing_zeros() } else { 1 };
        let unit = ty.size().max(alignment);
        // A 64-bit index costs nothing here: the multiplication that forms the address widens it anyway.
        let index = index_of(b, address, unit, Scalar::U64);
        let mut word = Address::of(region).plus(address.offset % unit);
        if unit > ty.size() {
            // Even a constant index stays a term, since its stride shows the alignment.
            word.terms.push(Term { index, stride: unit });
        } else {
            word = word.indexed(index, unit);
        }
        Self {
            word,
            ty: if is_bits { ty.unsigned() } else { ty },
            is_atomic: false,
            shift: 0_u32.into(),
            site,
        }
    }

    fn in_words(b: &mut Builder, address: &Address, words: Words, site: SiteId) -> Self {
        let (region, size) = (region_of(address), words.ty.size());
        if words.is_grouped {
            let (index, first) =
                (index_of(b, address, WIDEST_ACCESS, Scalar::U32), b.shr(words.start, WIDEST_ACCESS.ilog2()));
            let (group, within) = (b.add(index, first), address.offset % WIDEST_ACCESS);
            let word = Address::of(region).indexed(group, WIDEST_ACCESS).plus(within - within % size);
            return Self {
                word,
                ty: words.ty,
                is_atomic: false,
                shift: ((within % size) as u32 * 8).into(),
                site,
            };
        }
        let starts_on_word = words.start.constant().is_some() || b.kernel[region].align >= size;
        let (index, shift) = if starts_on_word && address.terms.iter().all(|term| term.stride % size == 0) {
            let (index, first) = (index_of(b, address, size, Scalar::U32), b.shr(words.start, size.ilog2()));
            (b.add(index, first), Operand::from((address.offset % size) as u32 * 8))
        } else {
            let byte = index_of(b, address, 1, Scalar::U32);
            let byte = b.add(byte, words.start);
            let within = b.and(byte, size as u32 - 1);
            (b.shr(byte, size.ilog2()), b.shl(within, 3_u32))
        };
        let word = Address::of(region).indexed(index, size);
        Self { word, ty: words.ty, is_atomic: words.is_atomic, shift, site }
    }

    fn read(&self, b: &mut Builder, offset: u64) -> Operand {
        let address = self.word.plus(offset);
        if self.is_atomic {
            b.atomic(self.ty, AtomicOp::Load, address, &[], self.site)
        } else {
            b.load(self.ty, address, self.site)
        }
    }

    fn write(&self, b: &mut Builder, offset: u64, op: AtomicOp, value: Operand) {
        let (address, value) = (self.word.plus(offset), b.bitcast(value, self.ty));
        if self.is_atomic {
            b.atomic(self.ty, op, address, &[value], self.site);
        } else {
            b.push(Statement::Store(address, value, self.site));
        }
    }

    fn load(&self, b: &mut Builder, ty: Scalar) -> Operand {
        let mut bits = self.read(b, 0);
        if ty.size() > self.ty.size() {
            let words = [bits, self.read(b, 4)].map(|word| b.bitcast(word, Scalar::U32));
            bits = b.join(words);
        } else if ty.size() < self.ty.size() {
            let shifted = b.shr(bits, self.shift);
            bits = b.cast(shifted, ty.unsigned());
        }
        if ty == Scalar::Bool { b.unequal(bits, constant(Scalar::U8, 0)) } else { b.bitcast(bits, ty) }
    }

    fn store(&self, b: &mut Builder, mut value: Operand) {
        if b.type_of(value) == Scalar::Bool {
            value = b.cast(value, Scalar::U8);
        }
        let ty = b.type_of(value).unsigned();
        if ty.size() == self.ty.size() {
            return self.write(b, 0, AtomicOp::Store, value);
        }
        let bits = b.bitcast(value, ty);
        if ty.size() > self.ty.size() {
            let [low, high] = b.split(bits);
            self.write(b, 0, AtomicOp::Store, low);
            return self.write(b, 4, AtomicOp::Store, high);
        }
        let bits = b.cast(bits, self.ty);
        let (bits, mask) = (b.shl(bits, self.shift), b.shl(constant(self.ty, ty.mask()), self.shift));
        let others = b.not(mask);
        if self.is_atomic {
            self.write(b, 0, AtomicOp::And, others);
            self.write(b, 0, AtomicOp::Or, bits);
        } else {
            let old = self.read(b, 0);
            let kept = b.and(old, others);
            let new = b.or(kept, bits);
            self.write(b, 0, AtomicOp::Store, new);
        }
    }
}

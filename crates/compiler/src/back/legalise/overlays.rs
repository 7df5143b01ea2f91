//! Gives one type to the bytes that the variants of an enum share. A C++ compiler takes accesses of different
//! types to be of different memory, so it could move a store of the old variant past one of the new. Bytes may
//! alias anything, and stay bytes.
//!
//! ```text
//! x: f64 = load(r + 8)    ⇒    x = load::<u32>(r + 8) | load::<u32>(r + 12) << 32     beside a variant with a u32
//! ```

use super::rewrite::{Shorthand, constant, reopen, rewrite};
use crate::ir::{Address, Expr, Kernel, Scalar, Statement};

pub fn run(kernel: Kernel) -> Kernel {
    let words =
        kernel.regions.iter().map(|it| it.shape.overlay_word().filter(|_| !kernel.is_read_only(&it.space)));
    let words = Vec::from_iter(words);
    if words.iter().all(Option::is_none) {
        return kernel;
    }
    // The type of an access's pieces, and where each begins.
    let pieces = |address: &Address, ty: Scalar| {
        let size = (*words.get(address.known_region()?.0 as usize)?)?.min(ty.size());
        let word = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64][size.ilog2() as usize];
        (ty != Scalar::Bool).then(|| (word, (0..ty.size()).step_by(size as usize)))
    };
    let (b, body) = reopen(kernel);
    rewrite(b, body, |b, statement| match &statement {
        Statement::Let(value, Expr::Load(address, site))
            if let ty = b.kernel[*value]
                && let Some((word, offsets)) = pieces(address, ty) =>
        {
            let bits = offsets.fold(constant(ty.unsigned(), 0), |bits, offset| {
                let piece = b.load(word, address.plus(offset), *site);
                let piece = b.cast(piece, ty.unsigned());
                let piece = b.shl(piece, 8 * offset as u32);
                b.or(bits, piece)
            });
            Some(b.bitcast(bits, ty))
        }
        Statement::Store(address, value, site)
            if let ty = b.type_of(*value)
                && let Some((word, offsets)) = pieces(address, ty) =>
        {
            let bits = b.bitcast(*value, ty.unsigned());
            for offset in offsets {
                let piece = b.shr(bits, 8 * offset as u32);
                let piece = b.cast(piece, word);
                b.push(Statement::Store(address.plus(offset), piece, *site));
            }
            None
        }
        _ => b.keep(statement),
    })
}

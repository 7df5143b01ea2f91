//! Refuses a kernel that needs what the target lacks.

use crate::Error;
use crate::back::Target;
use crate::ir::{Builtin, Expr, Kernel, Location, MathMode, Scalar, Scope, SiteId, Statement, walk};

/// Whether a statement deals with the lanes of a warp.
pub fn needs_warps(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::Barrier(Scope::Warp, _)
            | Statement::Let(_, Expr::Warp(..) | Expr::Builtin(Builtin::Lane | Builtin::WarpSize))
    )
}

pub fn check(kernel: &Kernel, target: &Target) -> Result<(), Error> {
    if target.quirks.forces_fast_math
        && kernel.math != MathMode::Fast
        && kernel.any(|it| computes_floats(kernel, it))
    {
        return Err(Error::Unsupported {
            location: kernel.sites.first().map_or(Location { file: "", line: 0 }, |site| site.location),
            reason:
                "this device's driver compiles with fast math, which breaks the promises of `precise` and \
                     `strict`: ask for the math mode `fast`, or use another device"
                    .into(),
        });
    }
    let mut errors = Vec::new();
    walk::each(&kernel.body, &mut |statement| errors.extend(refusal(kernel, statement, target)));
    errors.sort_by_key(|error| matches!(error, Error::MissingFeature { location: None, .. }));
    errors.into_iter().next().map_or(Ok(()), Err)
}

/// Whether a statement does more with a float than to move its bits.
fn computes_floats(kernel: &Kernel, statement: &Statement) -> bool {
    let Statement::Let(value, expr) = statement else { return false };
    match *expr {
        Expr::Compare(_, a, _) | Expr::Cast(a) if kernel.type_of(a).is_float() => true,
        Expr::Unary(..)
        | Expr::Binary(..)
        | Expr::Fma(..)
        | Expr::Math(..)
        | Expr::Cast(_)
        | Expr::Atomic(..) => kernel[*value].is_float(),
        _ => false,
    }
}

fn refusal(kernel: &Kernel, statement: &Statement, target: &Target) -> Option<Error> {
    let has = target.features;
    let location = site_of(statement).and_then(|site| Some(kernel.sites.get(site.0 as usize)?.location));
    let feature = match *statement {
        Statement::Fence(_) if !has.fence => "fence",
        _ if needs_warps(statement) && !has.subgroups => "warps",
        // Only computed values need `f64`. A constant is stored or printed as its bits.
        Statement::Let(value, _) if kernel[value] == Scalar::F64 && !has.f64 => "f64",
        Statement::Let(value, _) if kernel[value] == Scalar::F64 && !has.int64 => "int64",
        Statement::Let(value, Expr::Atomic(..)) => match kernel[value].size() {
            4 => return None,
            8 if has.atomic64 && has.int64 => return None,
            8 => "atomic64",
            _ => "atomics of fewer than 32 bits",
        },
        _ => return None,
    };
    Some(Error::MissingFeature { feature, location })
}

fn site_of(statement: &Statement) -> Option<SiteId> {
    match *statement {
        Statement::Let(_, Expr::Load(_, site) | Expr::Atomic(.., site) | Expr::Warp(.., site))
        | Statement::Barrier(_, site)
        | Statement::Fence(site) => Some(site),
        _ => None,
    }
}

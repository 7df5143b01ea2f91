//! Calls the target's routines for the float operations that its own hardware gets wrong: `/` and `sqrt` that are not
//! correctly rounded, and all that would flush a subnormal. Until here each is one operation, so a kernel is inlined,
//! unrolled and coarsened as it is for any other GPU.
//!
//! ```text
//! a / b      ⇒    call divide(a, b)
//! a / 4.0    ⇒    a * 0.25
//! a * b      ⇒    call multiply(a, b)     where subnormals are flushed
//! ```

use super::Context;
use super::calls::each_body;
use super::rewrite::{Shorthand, rewrite_exprs};
use crate::Error;
use crate::ir::link::renumber_calls;
use crate::ir::{
    BinaryOp, Call, Constant, Effects, Expr, FunctionId, Kernel, MathMode, Operand, Scalar, Statement,
    UnaryOp, eval,
};

pub fn run(mut kernel: Kernel, context: &Context) -> Result<Kernel, Error> {
    if kernel.math == MathMode::Fast || context.target.repairs.is_empty() {
        return Ok(kernel);
    }
    let flushes = !context.target.features.subnormals;
    kernel = each_body(kernel, |body| Ok(with_fewer_routines(body, flushes)))?;
    let replaces = |routine: &Kernel, body: &Kernel, ty: Scalar, expr: &Expr| {
        let interface = routine.interface.as_ref().expect("a routine is a function");
        interface.results == [ty] && routine_for(body, ty, expr, flushes) == Some(routine.name)
    };
    let is_needed = |routine: &&Kernel| {
        kernel.bodies().any(|body| {
            body.any(
                |it| matches!(it, Statement::Let(value, expr) if replaces(routine, body, body[*value], expr)),
            )
        })
    };
    let routines = Vec::from_iter(context.target.repairs.iter().filter(is_needed).cloned());
    // A function comes before its callers.
    let moved = Vec::from_iter((routines.len() as u32..).map(FunctionId).take(kernel.functions.len()));
    kernel = each_body(kernel, |mut body| {
        renumber_calls(&mut body.body, &moved);
        Ok(rewrite_exprs(body, |b, ty, expr| {
            let function =
                FunctionId(routines.iter().position(|it| replaces(it, &b.kernel, ty, expr))? as u32);
            let (mut arguments, effects) = (Vec::new(), Effects::default());
            expr.clone().operands_mut(&mut |operand| arguments.push(*operand));
            b.push(Statement::Call(Call {
                function,
                arguments,
                regions: Vec::new(),
                effects,
                site: context.site,
            }));
            Some(b.compute(ty, Expr::Returned(function, 0)))
        }))
    })?;
    let signature = &kernel.signature;
    let routines =
        Vec::from_iter(routines.into_iter().map(|it| Kernel { signature: signature.clone(), ..it }));
    kernel.functions.splice(..0, routines);
    Ok(kernel)
}

/// The name of the routine that must stand in for an expression of this type.
fn routine_for(body: &Kernel, ty: Scalar, expr: &Expr, flushes: bool) -> Option<&'static str> {
    Some(match *expr {
        _ if !ty.is_float() => return None,
        Expr::Binary(BinaryOp::Div, ..) => "divide",
        Expr::Unary(UnaryOp::Sqrt, _) => "sqrt",
        _ if !flushes => return None,
        Expr::Binary(BinaryOp::Add, x, y) if !absorbs_subnormals(x) && !absorbs_subnormals(y) => "add",
        Expr::Binary(BinaryOp::Mul, ..) => "multiply",
        Expr::Unary(UnaryOp::Floor, _) => "floor",
        Expr::Unary(UnaryOp::Ceil, _) => "ceil",
        Expr::Cast(x) if (body.type_of(x), ty) == (Scalar::F32, Scalar::F64) => "f32_to_f64",
        Expr::Cast(x) if (body.type_of(x), ty) == (Scalar::F64, Scalar::F32) => "f64_to_f32",
        _ => return None,
    })
}

/// Whether it is a constant so large that no sum with it is subnormal, or is changed by a subnormal term.
fn absorbs_subnormals(term: Operand) -> bool {
    term.constant().is_some_and(|it| it.float().abs() >= 1e-28)
}

/// Makes a sum of a difference that needs a routine, and a product of a division by a power of two, whose reciprocal is exact.
fn with_fewer_routines(body: Kernel, flushes: bool) -> Kernel {
    let is_power_of_two = |it: Constant| it.float().is_normal() && it.float().to_bits() << 12 == 0;
    rewrite_exprs(body, |b, ty, expr| match *expr {
        Expr::Binary(BinaryOp::Div, x, Operand::Constant(y)) if ty.is_float() && is_power_of_two(y) => {
            let reciprocal = eval::cast(y.float().recip().into(), ty);
            is_power_of_two(reciprocal).then(|| b.mul(x, reciprocal))
        }
        Expr::Binary(BinaryOp::Sub, x, y)
            if ty.is_float() && flushes && !absorbs_subnormals(x) && !absorbs_subnormals(y) =>
        {
            let negated = b.unary(UnaryOp::Neg, y);
            Some(b.add(x, negated))
        }
        _ => None,
    })
}

//! Calls the target's routines for float `/` and `sqrt`, where its own are not correctly rounded. Until here each is one
//! operation, so a kernel is inlined, unrolled and coarsened as it is for any other GPU.
//!
//! ```text
//! a / b      ⇒    call divide(a, b)
//! a / 4.0    ⇒    a * 0.25            where subnormals are kept
//! ```

use super::Context;
use super::calls::each_body;
use super::rewrite::{Shorthand, rewrite_exprs};
use crate::Error;
use crate::ir::{
    BinaryOp, Call, Constant, Effects, Expr, FunctionId, Kernel, MathMode, Operand, Scalar, Statement,
    UnaryOp, eval, renumber_calls,
};

pub fn run(mut kernel: Kernel, context: &Context) -> Result<Kernel, Error> {
    if kernel.math == MathMode::Fast || context.target.repairs.is_empty() {
        return Ok(kernel);
    }
    if context.target.features.subnormals {
        kernel = each_body(kernel, |body| Ok(by_reciprocals(body)))?;
    }
    let is_needed = |routine: &&Kernel| {
        kernel.bodies().any(|body| {
            body.any(|it| matches!(it, Statement::Let(value, expr) if replaces(routine, body[*value], expr)))
        })
    };
    let routines = Vec::from_iter(context.target.repairs.iter().filter(is_needed).cloned());
    // A function comes before its callers.
    let moved = Vec::from_iter((routines.len() as u32..).map(FunctionId).take(kernel.functions.len()));
    kernel = each_body(kernel, |mut body| {
        renumber_calls(&mut body.body, &moved);
        Ok(rewrite_exprs(body, |b, ty, expr| {
            let function = FunctionId(routines.iter().position(|it| replaces(it, ty, expr))? as u32);
            let (arguments, effects) = (operands(expr)?, Effects::default());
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

fn operands(expr: &Expr) -> Option<Vec<Operand>> {
    match *expr {
        Expr::Binary(BinaryOp::Div, x, y) => Some(vec![x, y]),
        Expr::Unary(UnaryOp::Sqrt, x) => Some(vec![x]),
        _ => None,
    }
}

fn replaces(routine: &Kernel, ty: Scalar, expr: &Expr) -> bool {
    let interface = routine.interface.as_ref().expect("a routine is a function");
    interface.results == [ty] && operands(expr).is_some_and(|it| it.len() == interface.parameters.len())
}

/// Dividing by a power of two is multiplying by its reciprocal, if that is a float too.
fn by_reciprocals(body: Kernel) -> Kernel {
    let is_power_of_two = |it: Constant| it.float().is_normal() && it.float().to_bits() << 12 == 0;
    rewrite_exprs(body, |b, ty, expr| match *expr {
        Expr::Binary(BinaryOp::Div, x, Operand::Constant(y)) if ty.is_float() && is_power_of_two(y) => {
            let reciprocal = eval::cast(y.float().recip().into(), ty);
            is_power_of_two(reciprocal).then(|| b.mul(x, reciprocal))
        }
        _ => None,
    })
}

//! Divergence analysis: finds whether every thread is certain to reach each collective, that is, each barrier
//! or warp operation. Where they all do, the library's slower path for absent threads folds away.
//!
//! ```text
//! %a = AllAttend(Warp)                %a = true
//! if Lt(%id, %n) {               ─▶   if Lt(%id, %n) {
//!   %b = AllAttend(Warp)                %b = false
//! ```
//!
//! It also removes the library's [`Expr::Uniform`] hints, which only this pass reads.

mod paths;
mod spread;

use std::mem;

use self::paths::Survey;
use self::spread::Group;
use super::{Licence, converge};
use crate::ir::{
    Attendance, BinaryOp, Block, Builtin, CompareOp, Expr, Kernel, Missing, Operand, Scalar, Scope,
    Statement, ValueId, walk,
};

/// Resolves each [`Expr::AllAttend`] and sets [`Kernel::attendance`]. Does nothing if that is already set, or
/// if nothing depends on it. `warp_size` must be a power of two.
pub fn settle(kernel: &mut Kernel, warp_size: Option<u32>) {
    let has_hint = |it: &Statement| matches!(it, Statement::Let(_, Expr::Uniform(..)));
    if kernel.attendance.is_some() || !kernel.any(|it| paths::scope_of(it).is_some() || has_hint(it)) {
        return;
    }
    // Every load from local memory counts as varying, so promote locals to variables first.
    converge(kernel, Licence::Observed);
    let surveys = Surveys {
        threads: Survey::of(kernel, Group::Block),
        lanes: Survey::of(kernel, Group::Warp),
        lanes_in_whole_warps: warp_size.map(|size| (size, Survey::of(kernel, Group::WarpInRow { size }))),
    };
    let mut body = mem::take(&mut kernel.body);
    surveys.answer(kernel, &mut body);
    kernel.body = body;
    let lanes = surveys.lanes.worst;
    kernel.attendance = Some(Attendance {
        threads: surveys.threads.worst,
        lanes,
        lanes_in_whole_warps: surveys.lanes_in_whole_warps.map_or(lanes, |(_, survey)| survey.worst),
    });
}

struct Surveys {
    threads: Survey,
    lanes: Survey,
    lanes_in_whole_warps: Option<(u32, Survey)>,
}

impl Surveys {
    fn answer(&self, kernel: &mut Kernel, block: &mut Block) {
        for mut statement in mem::replace(block, Vec::with_capacity(block.len())) {
            match &mut statement {
                Statement::Let(value, expr) => match *expr {
                    Expr::Uniform(_, operand) => *expr = walk::copy_of(operand),
                    Expr::AllAttend(scope) => *expr = self.all_attend(kernel, block, *value, scope),
                    _ => {}
                },
                other => walk::inner_mut(other, |inner| self.answer(kernel, inner)),
            }
            block.push(statement);
        }
    }

    fn all_attend(&self, kernel: &mut Kernel, before: &mut Block, question: ValueId, scope: Scope) -> Expr {
        let is_certain = |survey: &Survey| survey.answers[&question] == Missing::Nobody;
        match (scope, &self.lanes_in_whole_warps) {
            (Scope::Block, _) => walk::copy_of(is_certain(&self.threads).into()),
            // True only if the block's width is a multiple of the warp size. The test folds to a constant
            // once the block size is known.
            (Scope::Warp, Some((size, survey))) if is_certain(survey) && !is_certain(&self.lanes) => {
                let [width, rest] = [(); 2].map(|()| kernel.add_value(Scalar::U32));
                before.push(Statement::Let(width, Expr::Builtin(Builtin::LocalSize(0))));
                let remainder = Expr::Binary(BinaryOp::Rem, Operand::Value(width), (*size).into());
                before.push(Statement::Let(rest, remainder));
                Expr::Compare(CompareOp::Eq, Operand::Value(rest), 0_u32.into())
            }
            (Scope::Warp, _) => walk::copy_of(is_certain(&self.lanes).into()),
        }
    }
}

//! WGSL source for the operations that cubecl lacks, or gives another meaning.

use super::Builtins;
use crate::back::emit::arrays::{Array, Arrays};
use crate::back::emit::translate::{Inputs, Place, Spelling};
use crate::back::legalise::Legal;
use crate::back::{Binding, Quirks};
use crate::ir::{AtomicOp, Constant, Expr, FunctionId, LabelId, MathFn, Scalar, Scope, Statement, WarpOp};

pub struct Wgsl<'a> {
    pub legal: &'a Legal,
    pub arrays: &'a Arrays,
    pub arguments_inline: bool,
    pub quirks: Quirks,
    /// For each function so far, the builtins that it takes.
    pub builtins: &'a [Builtins],
}

impl Wgsl<'_> {
    /// Whether a buffer that the kernel writes may have been accessed before a statement.
    fn has_touched_storage(&self, place: &Place) -> bool {
        self.arrays.all.iter().enumerate().any(|(number, array)| {
            matches!(self.legal.binding(array.region), Some(Binding::Buffer { writable: true, .. }))
                && place.accessed.contains(&number)
        })
    }
}

impl Spelling for Wgsl<'_> {
    fn constant(&self, constant: Constant) -> String {
        match constant.ty {
            Scalar::Bool => (constant.bits != 0).to_string(),
            Scalar::U64 => format!("{}lu", constant.bits),
            Scalar::I64 if !self.is_literal(constant) => format!("bitcast<i64>({}lu)", constant.bits),
            ty if ty.is_float() => format!("{}({:?})", ty.name(), constant.float()),
            ty => format!("{}({})", ty.name(), constant.integer()),
        }
    }

    fn in_register(&self, ty: Scalar) -> Scalar {
        if matches!(ty, Scalar::U8 | Scalar::U16) { Scalar::U32 } else { ty }
    }

    fn is_literal(&self, constant: Constant) -> bool {
        constant.ty.is_float() || constant.integer().abs() < 1 << 63
    }

    fn define(&self, name: &str, _: Scalar, value: &str) -> String {
        format!("let {name} = {value};")
    }

    fn declare(&self, name: &str, ty: Scalar, value: &str) -> String {
        format!("var {name}: {} = {value};", ty.name())
    }

    fn in_group(&self, array: &Array, size: u64, group: &str, member: u64) -> String {
        // The redundant constructor forces a load of the whole vector, not of one component.
        format!("vec{size}<{}>({}[{group}])[{member}]", array.ty.name(), array.name)
    }

    fn expression(&self, name: &str, ty: Scalar, expr: &Expr, inputs: &Inputs<'_>) -> Option<String> {
        let (operands, element) = (inputs.operands.join(", "), inputs.element);
        let value = match expr {
            Expr::Load(address, _)
                if self.arguments_inline && address.known_region() == Some(self.legal.arguments) =>
            {
                format!("arguments.row_{}[{}]", address.offset / 16, address.offset % 16 / 4)
            }
            Expr::Atomic(AtomicOp::Store, ..) => {
                return Some(format!("atomicStore(&{element}, {operands});"));
            }
            // WGSL lets a barrier depend on no other load.
            Expr::Atomic(AtomicOp::Load, .., site) if *site == self.legal.vote_site => {
                format!("workgroupUniformLoad(&{element})")
            }
            Expr::Atomic(AtomicOp::Load, ..) => format!("atomicLoad(&{element})"),
            Expr::Atomic(AtomicOp::Swap, ..) => format!("atomicExchange(&{element}, {operands})"),
            // A retry loop would use up the few iterations that such a driver allows. Only lavapipe caps
            // loops, and its exchange never fails spuriously.
            Expr::Atomic(AtomicOp::CompareExchange, ..) if self.quirks.caps_loops => {
                format!("atomicCompareExchangeWeak(&{element}, {operands}).old_value")
            }
            Expr::Atomic(AtomicOp::CompareExchange, ..) => {
                return Some(format!(
                    "var {name}: {};\nloop {{\nlet attempt = atomicCompareExchangeWeak(&{element}, {operands});\n\
                     {name} = attempt.old_value;\nif attempt.exchanged || {name} != {} {{ break; }}\n}}",
                    ty.name(),
                    inputs.operands[0],
                ));
            }
            Expr::Atomic(op, ..) => format!("atomic{op:?}(&{element}, {operands})"),
            Expr::Warp(WarpOp::Shuffle, ..) => format!("subgroupShuffle({operands})"),
            Expr::Warp(WarpOp::Ballot, ..) => match &inputs.operands[..] {
                [vote, word] => format!("subgroupBallot({vote})[{word}]"),
                _ => {
                    let words = format!("let {name}_words = subgroupBallot({operands});");
                    return Some(format!(
                        "{words}\nlet {name} = u64({name}_words.x) | (u64({name}_words.y) << 32u);"
                    ));
                }
            },
            Expr::Math(function, _) => format!("{}({operands})", math_name(*function)?),
            _ => return None,
        };
        Some(self.define(name, ty, &value))
    }

    fn statement(&self, statement: &Statement, place: &Place) -> String {
        match statement {
            Statement::Break(_) => "break;",
            Statement::Continue(_) => "continue;",
            // The load that follows begins with a barrier.
            Statement::Barrier(_, site) if *site == self.legal.vote_site => "",
            Statement::Barrier(Scope::Block, _) if self.has_touched_storage(place) => {
                "storageBarrier();\nworkgroupBarrier();"
            }
            Statement::Barrier(Scope::Block, _) => "workgroupBarrier();",
            Statement::Barrier(Scope::Warp, _) => "subgroupBarrier();",
            _ => unreachable!("WGSL has no {statement:?}"),
        }
        .into()
    }

    fn endless_loop(&self) -> &'static str {
        "loop {"
    }

    fn further_arguments(&self, function: FunctionId, lent: &[&Array]) -> Vec<String> {
        let builtins = self.builtins[function.0 as usize].iter().map(|&(name, _)| name.into());
        lent.iter().map(|array| format!("&{}", array.name)).chain(builtins).collect()
    }

    fn labels(&self, _: LabelId) -> [String; 2] {
        Default::default()
    }
}

fn math_name(function: MathFn) -> Option<String> {
    use MathFn::{Cbrt, ExpM1, Fmod, Hypot, InverseSqrt, Ln, Ln1p, Log10, Powf};
    match function {
        Ln => Some("log".into()),
        InverseSqrt => Some("inverseSqrt".into()),
        ExpM1 | Log10 | Ln1p | Cbrt | Powf | Hypot | Fmod => None,
        same => Some(format!("{same:?}").to_lowercase()),
    }
}

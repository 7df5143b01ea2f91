//! The types and the pure operations that cubecl has.

use cubecl_core::ir::{
    self as cube, Arithmetic, BinaryOperator, Bitwise, Comparison, ConstantValue, ElemType, FloatKind,
    FmaOperator, IntKind, Operation, Operator, Type, UIntKind, UnaryOperator, Variable, VariableKind,
};

use crate::ir::{BinaryOp, Builtin, CompareOp, Constant, Expr, Scalar, UnaryOp};

pub fn cube_type(ty: Scalar) -> Type {
    Type::scalar(match ty {
        Scalar::Bool => ElemType::Bool,
        Scalar::U8 => ElemType::UInt(UIntKind::U8),
        Scalar::U16 => ElemType::UInt(UIntKind::U16),
        Scalar::U32 => ElemType::UInt(UIntKind::U32),
        Scalar::U64 => ElemType::UInt(UIntKind::U64),
        Scalar::I8 => ElemType::Int(IntKind::I8),
        Scalar::I16 => ElemType::Int(IntKind::I16),
        Scalar::I32 => ElemType::Int(IntKind::I32),
        Scalar::I64 => ElemType::Int(IntKind::I64),
        Scalar::F32 => ElemType::Float(FloatKind::F32),
        Scalar::F64 => ElemType::Float(FloatKind::F64),
    })
}

pub fn literal(constant: Constant) -> Variable {
    let value = match constant.ty {
        Scalar::Bool => ConstantValue::Bool(constant.bits != 0),
        ty if ty.is_float() => ConstantValue::Float(constant.float()),
        ty if ty.is_signed() => ConstantValue::Int(constant.integer() as i64),
        _ => ConstantValue::UInt(constant.bits),
    };
    Variable::new(VariableKind::Constant(value), cube_type(constant.ty))
}

/// The operation for an expression of type `ty` with these inputs, if cubecl has one.
pub fn operation(expr: &Expr, ty: Scalar, inputs: &[Variable]) -> Option<Operation> {
    let one = || UnaryOperator { input: inputs[0] };
    let two = || BinaryOperator { lhs: inputs[0], rhs: inputs[1] };
    Some(match *expr {
        Expr::Unary(op, _) => unary(op, ty, one()),
        Expr::Binary(op, ..) => binary(op, ty, two()),
        Expr::Compare(CompareOp::Eq, ..) => Comparison::Equal(two()).into(),
        Expr::Compare(CompareOp::Ne, ..) => Comparison::NotEqual(two()).into(),
        Expr::Compare(CompareOp::Lt, ..) => Comparison::Lower(two()).into(),
        Expr::Compare(CompareOp::Le, ..) => Comparison::LowerEqual(two()).into(),
        Expr::Select(..) => {
            Operator::Select(cube::Select { cond: inputs[0], then: inputs[1], or_else: inputs[2] }).into()
        }
        Expr::Cast(_) => Operator::Cast(one()).into(),
        Expr::Bitcast(_) => Operator::Reinterpret(one()).into(),
        Expr::Fma(..) => Arithmetic::Fma(FmaOperator { a: inputs[0], b: inputs[1], c: inputs[2] }).into(),
        Expr::Builtin(name) => {
            Operation::Copy(Variable::new(VariableKind::Builtin(builtin(name)), cube_type(ty)))
        }
        _ => return None,
    })
}

fn unary(op: UnaryOp, ty: Scalar, input: UnaryOperator) -> Operation {
    match op {
        UnaryOp::Not if ty == Scalar::Bool => Operator::Not(input).into(),
        UnaryOp::Not => Bitwise::BitwiseNot(input).into(),
        UnaryOp::CountOnes => Bitwise::CountOnes(input).into(),
        UnaryOp::LeadingZeros => Bitwise::LeadingZeros(input).into(),
        UnaryOp::TrailingZeros => Bitwise::TrailingZeros(input).into(),
        UnaryOp::ReverseBits => Bitwise::ReverseBits(input).into(),
        UnaryOp::Neg => Arithmetic::Neg(input).into(),
        UnaryOp::Abs => Arithmetic::Abs(input).into(),
        UnaryOp::Floor => Arithmetic::Floor(input).into(),
        UnaryOp::Ceil => Arithmetic::Ceil(input).into(),
        UnaryOp::Trunc => Arithmetic::Trunc(input).into(),
        UnaryOp::RoundTiesEven => Arithmetic::Round(input).into(),
        UnaryOp::Sqrt => Arithmetic::Sqrt(input).into(),
    }
}

fn binary(op: BinaryOp, ty: Scalar, inputs: BinaryOperator) -> Operation {
    match op {
        BinaryOp::And if ty == Scalar::Bool => Operator::And(inputs).into(),
        BinaryOp::Or if ty == Scalar::Bool => Operator::Or(inputs).into(),
        BinaryOp::And => Bitwise::BitwiseAnd(inputs).into(),
        BinaryOp::Or => Bitwise::BitwiseOr(inputs).into(),
        BinaryOp::Xor => Bitwise::BitwiseXor(inputs).into(),
        BinaryOp::Shl => Bitwise::ShiftLeft(inputs).into(),
        BinaryOp::Shr => Bitwise::ShiftRight(inputs).into(),
        BinaryOp::Add => Arithmetic::Add(inputs).into(),
        BinaryOp::Sub => Arithmetic::Sub(inputs).into(),
        BinaryOp::Mul => Arithmetic::Mul(inputs).into(),
        BinaryOp::Div => Arithmetic::Div(inputs).into(),
        BinaryOp::Rem => Arithmetic::Modulo(inputs).into(),
        BinaryOp::MulHigh => Arithmetic::MulHi(inputs).into(),
        BinaryOp::Min => Arithmetic::Min(inputs).into(),
        BinaryOp::Max => Arithmetic::Max(inputs).into(),
    }
}

fn builtin(builtin: Builtin) -> cube::Builtin {
    use cube::Builtin as B;
    match builtin {
        Builtin::LocalId(axis) => [B::UnitPosX, B::UnitPosY, B::UnitPosZ][usize::from(axis)],
        Builtin::LocalSize(axis) => [B::CubeDimX, B::CubeDimY, B::CubeDimZ][usize::from(axis)],
        Builtin::GroupId(axis) => [B::CubePosX, B::CubePosY, B::CubePosZ][usize::from(axis)],
        Builtin::NumGroups(axis) => [B::CubeCountX, B::CubeCountY, B::CubeCountZ][usize::from(axis)],
        Builtin::WarpSize => B::PlaneDim,
        Builtin::Lane => B::UnitPosPlane,
    }
}

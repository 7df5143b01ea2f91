//! The IR as text, for people and for snapshots.

use std::fmt::{self, Display, Formatter};

use super::{Address, Block, Constant, Expr, Kernel, Operand, Scalar, Space, Statement};

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.ty {
            Scalar::Bool => write!(f, "{}", self.bits != 0),
            Scalar::F32 => write!(f, "{:?}_f32", self.float() as f32),
            Scalar::F64 => write!(f, "{:?}_f64", self.float()),
            ty => write!(f, "{}_{}", self.integer(), ty.name()),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(constant) => constant.fmt(f),
            Self::Value(value) => write!(f, "%{}", value.0),
        }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.known_region() {
            Some(region) => write!(f, "@{}[", region.0)?,
            None => write!(f, "@{}[", self.region)?,
        }
        let terms = self.terms.iter().map(|term| format!("{} * {}", term.index, term.stride));
        let offset = (self.offset != 0 || self.terms.is_empty()).then(|| self.offset.to_string());
        write!(f, "{}]", terms.chain(offset).collect::<Vec<_>>().join(" + "))
    }
}

fn list(operands: &[Operand]) -> String {
    operands.iter().map(Operand::to_string).collect::<Vec<_>>().join(", ")
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unary(op, a) => write!(f, "{op:?}({a})"),
            Self::Binary(op, a, b) => write!(f, "{op:?}({a}, {b})"),
            Self::Compare(op, a, b) => write!(f, "{op:?}({a}, {b})"),
            Self::Select(condition, a, b) => write!(f, "Select({condition}, {a}, {b})"),
            Self::Cast(a) => write!(f, "Cast({a})"),
            Self::Bitcast(a) => write!(f, "Bitcast({a})"),
            Self::Fma(a, b, c) => write!(f, "Fma({a}, {b}, {c})"),
            Self::Math(function, operands) => write!(f, "{function:?}({})", list(operands)),
            Self::Builtin(builtin) => write!(f, "{builtin:?}"),
            Self::Length(region) => write!(f, "Length(@{})", region.0),
            Self::Get(variable) => write!(f, "${}", variable.0),
            Self::Load(address, _) => address.fmt(f),
            Self::Atomic(op, address, operands, _) => {
                write!(f, "Atomic{op:?} {address} ({})", list(operands))
            }
            Self::Warp(op, operands, _) => write!(f, "{op:?}({})", list(operands)),
            Self::AllAttend(scope) => write!(f, "AllAttend({scope:?})"),
            Self::Uniform(scope, a) => write!(f, "Uniform({scope:?}, {a})"),
            Self::Parameter(place) => write!(f, "Parameter({place})"),
            Self::Returned(function, place) => write!(f, "Returned({}, {place})", function.0),
        }
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, function) in self.functions.iter().enumerate() {
            write!(f, "function {id} {function}")?;
        }
        writeln!(f, "{}{} {{", if self.interface.is_some() { "" } else { "kernel " }, self.name)?;
        for (id, region) in self.regions.iter().enumerate() {
            let space = match &region.space {
                Space::Table(_) => "Table".into(),
                space => format!("{space:?}"),
            };
            writeln!(f, "  @{id} `{}`: {space}, {} bytes", region.name, region.size)?;
        }
        self.write_block(f, &self.body, 2)?;
        writeln!(f, "}}")
    }
}

impl Kernel {
    fn write_block(&self, f: &mut Formatter<'_>, block: &Block, indent: usize) -> fmt::Result {
        for statement in block {
            write!(f, "{:indent$}", "")?;
            self.write_head(f, statement)?;
            for (place, inner) in statement.blocks().enumerate() {
                if place == 0 || !inner.is_empty() {
                    writeln!(f, "{} {{", if place == 0 { "" } else { " else" })?;
                    self.write_block(f, inner, indent + 2)?;
                    write!(f, "{:indent$}}}", "")?;
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }

    /// A statement without the blocks inside it.
    pub(super) fn write_head(&self, f: &mut impl fmt::Write, statement: &Statement) -> fmt::Result {
        match statement {
            Statement::Let(value, expr) => {
                let ty = self.values.get(value.0 as usize).map_or("?", |ty| ty.name());
                write!(f, "%{}: {ty} = {expr}", value.0)
            }
            Statement::Set(variable, operand) => write!(f, "${} = {operand}", variable.0),
            Statement::Store(address, operand, _) => write!(f, "{address} = {operand}"),
            Statement::If(condition, ..) => write!(f, "if {condition}"),
            Statement::Loop(label, ..) => write!(f, "'{}: loop", label.0),
            Statement::Block(label, _) => write!(f, "'{}:", label.0),
            Statement::Break(label) => write!(f, "break '{}", label.0),
            Statement::Continue(label) => write!(f, "continue '{}", label.0),
            Statement::Return => write!(f, "return"),
            Statement::Check { holds, arguments, site } => {
                write!(f, "check {holds} else site{}({})", site.0, list(arguments))
            }
            Statement::Print { arguments, site } => write!(f, "print site{}({})", site.0, list(arguments)),
            Statement::Barrier(scope, _) => write!(f, "barrier {scope:?}"),
            Statement::Fence(_) => write!(f, "fence"),
            Statement::Call(call) => {
                let region =
                    |it: &Operand| it.constant().map_or(format!("@{it}"), |id| format!("@{}", id.bits));
                let regions = Vec::from_iter(call.regions.iter().map(region)).join(", ");
                write!(f, "call {}({}; {regions})", call.function.0, list(&call.arguments))
            }
            Statement::SetResult(place, operand) => write!(f, "result {place} = {operand}"),
        }
    }
}

//! Translates a legalised kernel to cubecl's IR, and has one of cubecl's compilers write it.

use std::collections::{BTreeSet, HashMap};

use cubecl_core::ir::{
    self as cube, Branch, IndexAssignOperator, IndexOperator, Instruction, NonSemantic, Operation, Operator,
    Scope, Variable, VariableKind,
};
use cubecl_core::prelude::KernelDefinition;
use cubecl_core::{Compiler, CubeDim, ExecutionMode};

use super::arrays::{Array, Arrays, access};
use super::operations::{cube_type, literal, operation};
use super::text::{DECOY, ESCAPE};
use crate::Error;
use crate::ir::{
    Address, Constant, Expr, Kernel, LabelId, Operand, Scalar, Statement, Unrolling, ValueId, VariableId,
};

/// The source that a dialect writes itself, where cubecl's is missing or unsuitable.
pub trait Spelling {
    /// A constant as an expression.
    fn constant(&self, constant: Constant) -> String;

    /// Whether cubecl's own literal for a constant is valid.
    fn is_literal(&self, constant: Constant) -> bool;

    /// The statement that names the value of an expression.
    fn define(&self, name: &str, ty: Scalar, value: &str) -> String;

    /// The expression for element `member` of group `group`, with the array seen as aligned groups of `size`
    /// elements.
    fn in_group(&self, array: &Array, size: u64, group: &str, member: u64) -> String;

    /// The lines that compute an expression into `name`, or `None` to leave it to cubecl.
    fn expression(&self, name: &str, ty: Scalar, expr: &Expr, inputs: &Inputs<'_>) -> Option<String>;

    /// The lines of a jump, a barrier or a fence.
    fn statement(&self, statement: &Statement, place: &Place) -> String;

    /// The lines that go before and after a loop or a block, for jumps to land on.
    fn labels(&self, label: LabelId) -> [String; 2];

    /// The line before a loop that passes on the user's `#[unroll]`, if the dialect has one.
    fn unrolling(&self, _: Unrolling) -> String {
        String::new()
    }
}

/// The inputs of an expression, as source.
pub struct Inputs<'a> {
    /// Its operands, without those of its address.
    pub operands: Vec<String>,
    /// The array element at its address.
    pub element: &'a str,
}

/// Where a statement stands.
#[derive(Default)]
pub struct Place {
    /// The innermost loop round it.
    pub innermost: Option<LabelId>,
    /// The arrays that the statements before it access, those of earlier iterations included.
    pub accessed: BTreeSet<usize>,
}

/// Has cubecl compile the statements of a kernel.
pub fn compile<C: Compiler + Default>(
    kernel: &Kernel,
    arrays: &Arrays,
    spelling: &dyn Spelling,
    options: &C::CompilationOptions,
) -> Result<C::Representation, Error> {
    let mut translator = Translator {
        kernel,
        arrays,
        spelling,
        root: Scope::root(false),
        out: Vec::new(),
        numbers: 0,
        values: HashMap::new(),
        variables: HashMap::new(),
        place: Place::default(),
    };
    let mut body = translator.scope(&kernel.body);
    let mut variables = Vec::from_iter(translator.variables);
    variables.sort_by_key(|(_, variable)| variable.index());
    // In C++ even an unused read of an uninitialised variable is undefined.
    let zero = |id: VariableId| Operation::Copy(literal(Constant::new(kernel[id], 0)));
    body.instructions
        .splice(..0, variables.iter().map(|&(id, variable)| Instruction::new(zero(id), variable)));
    body.locals = variables.iter().map(|&(_, variable)| variable).collect();

    let definition = KernelDefinition {
        buffers: Vec::new(),
        tensor_maps: Vec::new(),
        scalars: Vec::new(),
        cube_dim: CubeDim::new_single(),
        body,
        options: Default::default(),
    };
    let address_type = cube_type(Scalar::U32).storage_type();
    let compiled = C::default().compile(definition, options, ExecutionMode::Unchecked, address_type);
    compiled.map_err(|error| Error::Internal(error.to_string()))
}

struct Translator<'a> {
    kernel: &'a Kernel,
    arrays: &'a Arrays,
    spelling: &'a dyn Spelling,
    /// The parent of every scope, however deeply nested, since cubecl counts depth in a `u8`.
    root: Scope,
    out: Vec<Instruction>,
    numbers: u32,
    values: HashMap<ValueId, Variable>,
    variables: HashMap<VariableId, Variable>,
    place: Place,
}

/// The name that all of cubecl's compilers give a value.
fn name(value: Variable) -> String {
    format!("l_{}", value.index().expect("a value has a number"))
}

impl Translator<'_> {
    fn scope(&mut self, block: &[Statement]) -> Scope {
        let outer = std::mem::take(&mut self.out);
        block.iter().for_each(|statement| self.statement(statement));
        let mut scope = self.root.child();
        scope.instructions = std::mem::replace(&mut self.out, outer);
        scope
    }

    fn escape(&mut self, lines: &str) {
        let comments = lines.lines().map(|line| NonSemantic::Comment { content: format!("{ESCAPE}{line}") });
        self.out.extend(comments.map(Instruction::no_out));
    }

    /// A dummy `break`, which is later cut from the text. The real jumps pass through cubecl as comments, and
    /// it panics on a loop that seems endless.
    fn decoy(&mut self) -> [Instruction; 3] {
        let mut scope = self.root.child();
        scope.register(Instruction::no_out(Branch::Break));
        let exit = Branch::If(Box::new(cube::If { cond: literal(false.into()), scope }));
        let marker = Instruction::no_out(NonSemantic::Comment { content: DECOY.into() });
        [marker.clone(), Instruction::no_out(exit), marker]
    }

    fn fresh(&mut self, ty: Scalar) -> Variable {
        self.numbers += 1;
        Variable::new(VariableKind::LocalConst { id: self.numbers }, cube_type(ty))
    }

    fn variable(&mut self, variable: VariableId) -> Variable {
        // `Versioned` is printed like `LocalMut`, but cubecl spends no time on converting it to SSA.
        let kind = VariableKind::Versioned { id: self.variables.len() as u32, version: 0 };
        *self.variables.entry(variable).or_insert(Variable::new(kind, cube_type(self.kernel[variable])))
    }

    fn operand(&mut self, operand: Operand) -> Variable {
        match operand {
            Operand::Value(value) => self.values[&value],
            Operand::Constant(constant) if self.spelling.is_literal(constant) => literal(constant),
            Operand::Constant(constant) => {
                let value = self.fresh(constant.ty);
                self.escape(&self.spelling.define(
                    &name(value),
                    constant.ty,
                    &self.spelling.constant(constant),
                ));
                value
            }
        }
    }

    fn source(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => name(self.values[&value]),
            Operand::Constant(constant) => self.spelling.constant(constant),
        }
    }

    /// The element at an address, as source text. Also as cubecl's array and index, unless it is part of a
    /// group, which cubecl cannot express.
    fn element(&mut self, address: &Address, ty: Scalar) -> (String, Option<[Variable; 2]>) {
        let number = self.arrays.number(address, ty);
        self.place.accessed.insert(number);
        let offset = address.offset / ty.size();
        let (index, text) = match address.terms[..] {
            [] => (literal(u32::try_from(offset).map_or(offset.into(), Constant::from)), offset.to_string()),
            [term] if term.stride > ty.size() => {
                let (size, group) = (term.stride / ty.size(), self.source(term.index));
                return (self.spelling.in_group(&self.arrays.0[number], size, &group, offset), None);
            }
            [term] if offset == 0 => (self.operand(term.index), self.source(term.index)),
            [term] => {
                let ty = self.kernel.type_of(term.index);
                let sum = cube::BinaryOperator {
                    lhs: self.operand(term.index),
                    rhs: literal(Constant::new(ty, offset)),
                };
                let index = self.fresh(ty);
                self.out.push(Instruction::new(cube::Arithmetic::Add(sum), index));
                (index, name(index))
            }
            _ => unreachable!("`memory` leaves one term"),
        };
        let array = Variable::new(VariableKind::GlobalOutputArray(number as u32), cube_type(ty));
        (format!("{}[{text}]", self.arrays.0[number].name), Some([array, index]))
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let(value, expr) => {
                let result = self.expression(self.kernel[*value], expr);
                self.values.insert(*value, result);
            }
            Statement::Set(variable, value) => {
                let copy = Instruction::new(Operation::Copy(self.operand(*value)), self.variable(*variable));
                self.out.push(copy);
            }
            Statement::Store(address, value, _) => {
                let (text, element) = self.element(address, self.kernel.type_of(*value));
                let Some([array, index]) = element else {
                    return self.escape(&format!("{text} = {};", self.source(*value)));
                };
                let store = IndexAssignOperator {
                    index,
                    value: self.operand(*value),
                    vector_size: 0,
                    unroll_factor: 1,
                };
                self.out.push(Instruction::new(Operator::UncheckedIndexAssign(store), array));
            }
            Statement::If(condition, then, otherwise) => {
                let (cond, scope) = (self.operand(*condition), self.scope(then));
                let branch = if otherwise.is_empty() {
                    Branch::If(Box::new(cube::If { cond, scope }))
                } else {
                    Branch::IfElse(Box::new(cube::IfElse {
                        cond,
                        scope_if: scope,
                        scope_else: self.scope(otherwise),
                    }))
                };
                self.out.push(Instruction::no_out(branch));
            }
            Statement::Loop(label, body, site) => {
                let [before, after] = self.spelling.labels(*label);
                self.escape(&before);
                statement.any(&mut |inner| {
                    let accessed =
                        access(self.kernel, inner).map(|(address, ty, _)| self.arrays.number(address, ty));
                    self.place.accessed.extend(accessed);
                    false
                });
                let outer = self.place.innermost.replace(*label);
                let mut scope = self.scope(body);
                self.place.innermost = outer;
                scope.instructions.extend(self.decoy());
                if let Some(unrolling) = self.kernel.unrolling(*site) {
                    self.escape(&self.spelling.unrolling(unrolling));
                }
                self.out.push(Instruction::no_out(Branch::Loop(Box::new(cube::Loop { scope }))));
                self.escape(&after);
            }
            Statement::Block(label, body) => {
                self.escape("{");
                body.iter().for_each(|statement| self.statement(statement));
                self.escape("}");
                self.escape(&self.spelling.labels(*label)[1]);
            }
            other => self.escape(&self.spelling.statement(other, &self.place)),
        }
    }

    fn expression(&mut self, ty: Scalar, expr: &Expr) -> Variable {
        let mut operands = Vec::new();
        let mut element = None;
        match expr {
            Expr::Load(address, _) => element = Some(self.element(address, ty)),
            Expr::Atomic(_, address, values, _) => {
                element = Some(self.element(address, ty));
                operands.extend(values);
            }
            _ => expr.clone().operands_mut(&mut |operand| operands.push(*operand)),
        }
        let result = self.fresh(ty);
        let inputs = Inputs {
            operands: operands.iter().map(|&operand| self.source(operand)).collect(),
            element: element.as_ref().map_or("", |(text, _)| text),
        };
        if let Some(lines) = self.spelling.expression(&name(result), ty, expr, &inputs) {
            self.escape(&lines);
            return result;
        }
        let operation = match (expr, element) {
            (Expr::Get(variable), _) => Operation::Copy(self.variable(*variable)),
            (Expr::Load(..), Some((text, None))) => {
                self.escape(&self.spelling.define(&name(result), ty, &text));
                return result;
            }
            (Expr::Load(..), Some((_, Some([list, index])))) => {
                Operator::UncheckedIndex(IndexOperator { list, index, vector_size: 0, unroll_factor: 1 })
                    .into()
            }
            _ => {
                let inputs: Vec<_> = operands.into_iter().map(|operand| self.operand(operand)).collect();
                operation(expr, ty, &inputs).unwrap_or_else(|| unreachable!("this target has no {expr:?}"))
            }
        };
        self.out.push(Instruction::new(operation, result));
        result
    }
}

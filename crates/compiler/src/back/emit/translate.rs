//! Translates a legalised kernel to cubecl's IR, and has one of cubecl's compilers write it.
//!
//! cubecl sees one straight run of instructions, with variables and the braces of branches and loops as comments.
//! It would otherwise analyse them for the sake of shared memory, recursively and in quadratic time.

use std::collections::{BTreeSet, HashMap};

use cubecl_core::ir::{
    self as cube, IndexAssignOperator, IndexOperator, Instruction, NonSemantic, Operator, Scope, Variable,
    VariableKind,
};
use cubecl_core::prelude::KernelDefinition;
use cubecl_core::{Compiler, CubeDim, ExecutionMode};

use super::arrays::{Array, Arrays};
use super::functions;
use super::operations::{cube_type, literal, operation};
use super::text::ESCAPE;
use crate::Error;
use crate::ir::{
    Address, Call, Constant, Expr, FunctionId, Kernel, LabelId, Operand, Scalar, Space, Statement, Unrolling,
    ValueId, VariableId,
};

/// The source that a dialect writes itself, where cubecl's is missing or unsuitable.
pub trait Spelling {
    /// A constant as an expression.
    fn constant(&self, constant: Constant) -> String;

    /// The type that holds a value of `ty` between its load or store and a cast.
    fn in_register(&self, ty: Scalar) -> Scalar {
        ty
    }

    /// Whether cubecl's own literal for a constant is valid.
    fn is_literal(&self, constant: Constant) -> bool;

    /// The statement that names the value of an expression.
    fn define(&self, name: &str, ty: Scalar, value: &str) -> String;

    /// The statement that declares a variable with its first value.
    fn declare(&self, name: &str, ty: Scalar, value: &str) -> String;

    /// The expression for element `member` of group `group`, with the array seen as aligned groups of `size`
    /// elements.
    fn in_group(&self, array: &Array, size: u64, group: &str, member: u64) -> String;

    /// The lines that compute an expression into `name`, or `None` to leave it to cubecl.
    fn expression(&self, name: &str, ty: Scalar, expr: &Expr, inputs: &Inputs<'_>) -> Option<String>;

    /// The line that goes before an assignment, if any.
    fn before_assignment(&self, _: VariableId, _: Operand) -> &'static str {
        ""
    }

    /// The lines of a jump, a barrier or a fence.
    fn statement(&self, statement: &Statement, place: &Place) -> String;

    /// The expression that reads a parameter or a result, which has this name.
    fn received(&self, name: String, _: Scalar) -> String {
        name
    }

    /// The arguments of a call that follow its scalars: pointers to the `lent` locals, and whatever else the
    /// function needs.
    fn further_arguments(&self, function: FunctionId, lent: &[&Array]) -> Vec<String>;

    /// The lines that go before and after a loop or a block, for jumps to land on.
    fn labels(&self, label: LabelId) -> [String; 2];

    /// The line that opens a loop with no condition.
    fn endless_loop(&self) -> &'static str;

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

/// Has cubecl compile the statements of `kernel`, which is `whole` or one of its functions.
pub fn compile<C: Compiler + Default>(
    whole: &Kernel,
    kernel: &Kernel,
    arrays: &Arrays,
    spelling: &dyn Spelling,
    options: &C::CompilationOptions,
) -> Result<C::Representation, Error> {
    let mut translator = Translator {
        whole,
        kernel,
        arrays,
        spelling,
        out: Vec::new(),
        numbers: 0,
        values: HashMap::new(),
        variables: BTreeSet::new(),
        place: Place::default(),
    };
    translator.block(&kernel.body);
    let statements = std::mem::take(&mut translator.out);
    // In C++ even an unused read of an uninitialised variable is undefined.
    for id in std::mem::take(&mut translator.variables) {
        let zero = spelling.constant(Constant::new(kernel[id], 0));
        translator.escape(&spelling.declare(&variable_name(id), kernel[id], &zero));
    }
    let mut body = Scope::root(false);
    body.instructions = translator.out.into_iter().chain(statements).collect();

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
    /// It has the functions, the regions and the sites.
    whole: &'a Kernel,
    kernel: &'a Kernel,
    arrays: &'a Arrays,
    spelling: &'a dyn Spelling,
    out: Vec<Instruction>,
    numbers: u32,
    values: HashMap<ValueId, Variable>,
    variables: BTreeSet<VariableId>,
    place: Place,
}

/// The name that all of cubecl's compilers give a value.
fn name(value: Variable) -> String {
    format!("l_{}", value.index().expect("a value has a number"))
}

fn variable_name(variable: VariableId) -> String {
    format!("l_mut_{}", variable.0)
}

impl Translator<'_> {
    fn block(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn named(&mut self, constant: Constant) -> Variable {
        let value = self.fresh(constant.ty);
        self.escape(&self.spelling.define(&name(value), constant.ty, &self.spelling.constant(constant)));
        value
    }

    fn escape(&mut self, lines: &str) {
        let comments = lines.lines().map(|line| NonSemantic::Comment { content: format!("{ESCAPE}{line}") });
        self.out.extend(comments.map(Instruction::no_out));
    }

    fn fresh(&mut self, ty: Scalar) -> Variable {
        self.numbers += 1;
        Variable::new(VariableKind::LocalConst { id: self.numbers }, cube_type(self.spelling.in_register(ty)))
    }

    fn variable(&mut self, variable: VariableId) -> String {
        self.variables.insert(variable);
        variable_name(variable)
    }

    fn operand(&mut self, operand: Operand) -> Variable {
        match operand {
            Operand::Value(value) => self.values[&value],
            Operand::Constant(constant) if self.spelling.is_literal(constant) => {
                literal(Constant::new(self.spelling.in_register(constant.ty), constant.bits))
            }
            Operand::Constant(constant) => self.named(constant),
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
                return (self.spelling.in_group(&self.arrays.all[number], size, &group, offset), None);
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
        let array = Variable::new(
            VariableKind::GlobalOutputArray(number as u32),
            cube_type(self.spelling.in_register(ty)),
        );
        (format!("{}[{text}]", self.arrays.all[number].name), Some([array, index]))
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let(value, expr) => {
                let result = self.expression(self.kernel[*value], expr);
                self.values.insert(*value, result);
            }
            Statement::Set(variable, value) => {
                self.escape(self.spelling.before_assignment(*variable, *value));
                let line = format!("{} = {};", self.variable(*variable), self.source(*value));
                self.escape(&line);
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
                self.escape(&format!("if ({}) {{", self.source(*condition)));
                self.block(then);
                if !otherwise.is_empty() {
                    self.escape("} else {");
                    self.block(otherwise);
                }
                self.escape("}");
            }
            Statement::Loop(label, body, site) => {
                let [before, after] = self.spelling.labels(*label);
                self.escape(&before);
                self.place.accessed.extend(self.arrays.accessed_in(self.kernel, body));
                let outer = self.place.innermost.replace(*label);
                if let Some(unrolling) = self.whole.unrolling(*site) {
                    self.escape(&self.spelling.unrolling(unrolling));
                }
                self.escape(self.spelling.endless_loop());
                self.block(body);
                self.escape("}");
                self.place.innermost = outer;
                self.escape(&after);
            }
            Statement::Block(label, body) => {
                self.escape("{");
                self.block(body);
                self.escape("}");
                self.escape(&self.spelling.labels(*label)[1]);
            }
            Statement::Call(call) => self.call(call),
            Statement::SetResult(place, value) => {
                self.escape(&format!("results.r{place} = {};", self.source(*value)));
            }
            other => self.escape(&self.spelling.statement(other, &self.place)),
        }
    }

    fn call(&mut self, call: &Call) {
        let id = call.function;
        self.place.accessed.extend(self.arrays.reached_by(id));
        let locals =
            call.known_regions().filter(|&it| matches!(self.whole[it].space, Space::Local | Space::Lent));
        let lent = Vec::from_iter(locals.map(|region| self.arrays.words_of(region)));
        let mut arguments = Vec::from_iter(call.arguments.iter().map(|&argument| self.source(argument)));
        arguments.extend(self.spelling.further_arguments(id, &lent));
        let receiver = functions::has_results(&self.whole[id]).then(|| functions::receiver(id) + " = ");
        let name = functions::name(self.whole, id);
        self.escape(&format!("{}{name}({});", receiver.unwrap_or_default(), arguments.join(", ")));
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
        let define =
            |value: String| Some(self.spelling.define(&name(result), ty, &self.spelling.received(value, ty)));
        let lines = match *expr {
            Expr::Parameter(place) => define(format!("p_{place}")),
            Expr::Returned(function, place) => define(format!("{}.r{place}", functions::receiver(function))),
            _ => self.spelling.expression(&name(result), ty, expr, &inputs),
        };
        if let Some(lines) = lines {
            self.escape(&lines);
            return result;
        }
        let operation = match (expr, element) {
            (Expr::Get(variable), _) => {
                let variable = self.variable(*variable);
                self.escape(&self.spelling.define(&name(result), ty, &variable));
                return result;
            }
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

//! Decides which calls are inlined, and expands the other callees as functions of the IR.
//!
//! A kernel is first expanded with every call inlined, but for `inline = never`. That lets the passes see all of it.
//! If it outgrows [`BUDGET`], it is expanded again, and now each large function is kept.
//!
//! A function is expanded once for each instantiation and each way in which its arguments are [passed](passing). It
//! knows nothing else about them, so one that cannot do without, such as a recursion on a constant, is inlined.

mod passing;

use std::collections::BTreeSet;
use std::mem;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::passing::{Passing, Received, Sent};
use super::state::{Expander, Flow, Frame, Stop};
use super::value::Value;
use super::{Expansion, Fixed, Keeping};
use crate::Error;
use crate::ir::{
    Address, Call, Effects, Expr, FunctionId, Interface, Kernel, Location, Need, Operand, Scalar, Statement,
    walk,
};
use crate::syntax::{Describe, Fact, Function, Inlining, Twin, Type};

/// The most [work](Expander::work) for which a kernel is inlined whole. NVRTC takes some seconds for that.
const BUDGET: usize = 36_000;
/// What a branch in the user's code adds to it. A GPU's compiler takes time by the square of their number.
const BRANCH: usize = 48;
/// A function of up to so many statements is inlined, since a call would cost as much.
const SMALL: usize = 128;

/// Which functions one expansion of a kernel keeps.
#[derive(Clone, Copy, Default, PartialEq)]
enum Rule {
    /// Those with `inline = never`, within the budget.
    #[default]
    Asked,
    Large,
}

/// All that a function's expansion depends on.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    twin: *const Twin,
    parameters: Vec<Passing>,
    is_in_operator: bool,
    is_in_float_routine: bool,
    inherits_overflow_checks: bool,
}

/// A function that is kept.
struct Callee {
    id: FunctionId,
    effects: Effects,
    result: Type,
    needs_ir: bool,
    sees_block_width: bool,
    operator_asks_position: bool,
    borrowed_buffers: BTreeSet<u32>,
}

/// The state that a kernel's expansion shares with those of its functions.
#[derive(Default)]
pub(super) struct Kept {
    rule: Rule,
    functions: Vec<Kernel>,
    /// `None` for one that is inlined.
    callees: FxHashMap<Key, Option<Rc<Callee>>>,
    inlined_calls: usize,
    /// The values of the bodies that are finished, abandoned or set aside.
    other_values: usize,
    branches: usize,
    is_over_budget: bool,
}

/// The state of one function's expansion.
#[derive(Default)]
pub(super) struct Body {
    inlined_calls: usize,
    /// The regions before this one hold the function's parameters.
    first_own_region: u32,
    /// Whether it may have changed a reference in one of those.
    redirects_parameter: bool,
}

impl Body {
    /// A reference is stored at `slot`.
    pub fn note_reference_at(&mut self, slot: &Address) {
        self.redirects_parameter |= slot.known_region().is_none_or(|it| it.0 < self.first_own_region);
    }
}

impl Expander {
    /// Expands a kernel, as often as it takes to choose its functions.
    pub fn with_functions(
        &mut self,
        describe: Describe,
        fixed: &[Fixed],
        needs: &[Need],
    ) -> Result<Expansion, Error> {
        let whole = self.under(Rule::Asked, describe, fixed, needs);
        if !self.kept.is_over_budget {
            return whole;
        }
        self.under(Rule::Large, describe, fixed, needs)
    }

    fn under(
        &mut self,
        rule: Rule,
        describe: Describe,
        fixed: &[Fixed],
        needs: &[Need],
    ) -> Result<Expansion, Error> {
        self.start_afresh();
        self.kept = Kept { rule, ..Kept::default() };
        self.entry(describe, fixed, needs)
    }

    /// The functions that the kernel's calls refer to.
    pub fn take_functions(&mut self) -> Vec<Kernel> {
        mem::take(&mut self.kept.functions)
    }

    /// How many values and inlined calls the expansion has come to. A call counts, since it may make no value.
    pub fn work(&self) -> usize {
        self.ir.kernel.values.len() + self.kept.other_values + self.kept.inlined_calls
    }

    /// Fails if the kernel must be expanded again with more functions kept.
    pub fn count_inlined_call(&mut self) -> Flow<()> {
        self.kept.inlined_calls += 1;
        self.body.inlined_calls += 1;
        self.kept.is_over_budget |=
            self.kept.rule == Rule::Asked && self.work() + BRANCH * self.kept.branches > BUDGET;
        if self.kept.is_over_budget { self.refuse("the kernel is too large to inline whole") } else { Ok(()) }
    }

    /// The library's branches are left out, since most fold or become selects.
    pub fn count_branch(&mut self) {
        self.kept.branches += usize::from(self.frames.last().is_some_and(|frame| !frame.function.is_builtin));
    }

    /// For what only the kernel's own body can do. The functions around it are then inlined.
    pub fn require_inlining(&self) -> Flow<()> {
        if self.ir.kernel.interface.is_some() { self.refuse("a function cannot do this") } else { Ok(()) }
    }

    fn is_candidate(&self, function: &Function, twin: &Rc<Twin>, arguments: &[Value]) -> bool {
        let keeps_large = self.kept.rule != Rule::Asked || self.options.keeping == Keeping::Everything;
        let is_wanted = match function.inlining {
            Inlining::Always => false,
            Inlining::Never => keeps_large || self.options.keeping != Keeping::ForProofs,
            Inlining::Open => keeps_large,
        };
        // The library's float routines are long on WGSL. Its other functions gain most from what they are given.
        let is_float =
            |it: &Value| matches!(*it, Value::Scalar(x @ Operand::Value(_)) if self.ir.type_of(x).is_float());
        is_wanted
            && (!function.is_builtin || !arguments.is_empty() && arguments.iter().all(is_float))
            && !self.frames.is_empty()
            && !self.frames.iter().any(|frame| Rc::ptr_eq(&frame.twin, twin))
    }

    /// Calls a function of the IR, or inlines the callee.
    pub fn call_or_inline(&mut self, frame: Frame, mut arguments: Vec<Value>) -> Flow<Value> {
        let function = frame.function;
        if self.is_candidate(function, &frame.twin, &arguments) {
            let Twin::Function(_, facts, _) = &*frame.twin else {
                unreachable!("only functions have frames")
            };
            let types = Vec::from_iter(function.parameters.iter().map(|(_, ty)| match &facts[*ty] {
                Fact::Type(ty, _) => ty.clone(),
                _ => unreachable!("a parameter has a type"),
            }));
            let coerced = arguments.into_iter().zip(&types).map(|(argument, ty)| self.coerce(argument, ty));
            arguments = coerced.collect::<Flow<_>>()?;
            if let Some(passings) = self.passings(&types, &arguments)
                && let Some(callee) = self.callee(&frame, &types, &passings)
            {
                let sent = self.send_all(&passings, &types, arguments)?;
                return self.call_kept(&callee, sent);
            }
        }
        self.inline(frame, function.parameters, arguments, &function.body)
    }

    fn call_kept(&mut self, callee: &Callee, mut sent: Sent) -> Flow<Value> {
        let &Callee { id: function, effects, .. } = callee;
        self.needs_ir |= callee.needs_ir;
        self.sees_block_width |= callee.sees_block_width;
        self.operators.1 |= callee.operator_asks_position;
        self.borrowed_buffers.extend(&callee.borrowed_buffers);
        let outputs = self.make_room(&callee.result, &mut sent);
        sent.lent.iter().for_each(|memory| self.note_lending(&memory.address, effects.writes));
        let regions = sent.lent.iter().map(|memory| memory.address.region).collect();
        let call = Call { function, arguments: sent.scalars, regions, effects, site: self.site() };
        self.ir.push(Statement::Call(call));
        self.take_outputs(function, outputs)
    }

    fn callee(&mut self, frame: &Frame, types: &[Type], passings: &[Passing]) -> Option<Rc<Callee>> {
        let key = Key {
            twin: Rc::as_ptr(&frame.twin),
            parameters: passings.to_vec(),
            is_in_operator: self.operators.0 > 0,
            is_in_float_routine: self.is_in_float_routine,
            inherits_overflow_checks: frame.function.is_builtin && frame.caller_checks_overflow,
        };
        if let Some(known) = self.kept.callees.get(&key) {
            return known.clone();
        }
        let mut caller = self.set_aside();
        self.kept.other_values += caller.ir.kernel.values.len();
        let result = self.function_body(frame.clone(), types, passings);
        self.kept.other_values += self.ir.kernel.values.len();
        self.kept.other_values -= caller.ir.kernel.values.len();
        self.swap_common(&mut caller);
        let inner = mem::replace(self, *caller);
        let callee = result.ok().and_then(|result| self.keep(frame.function, inner, result)).map(Rc::new);
        self.kept.callees.insert(key, callee.clone());
        callee
    }

    /// Starts on an empty body, and returns the state of the current one.
    fn set_aside(&mut self) -> Box<Self> {
        let mut caller = Box::new(mem::replace(self, Self::new(self.options)));
        self.swap_common(&mut caller);
        self.origin = caller.origin;
        self.operators.0 = caller.operators.0;
        self.is_in_float_routine = caller.is_in_float_routine;
        self.ir.kernel.signature = caller.ir.kernel.signature.clone();
        self.ir.kernel.math = self.options.math;
        caller
    }

    /// Gives the type of the result. It fails for a function that must be inlined, as one that never returns is.
    fn function_body(&mut self, frame: Frame, types: &[Type], passings: &[Passing]) -> Flow<Type> {
        let function = frame.function;
        self.ir.kernel.name = function.name;
        self.ir.kernel.interface = Some(Interface::default());
        if !function.is_builtin {
            self.origin = (Location { file: function.file, line: function.line }, function.name);
        }
        let Received { arguments, copies } = self.receive_all(passings, types)?;
        self.body = Body { first_own_region: self.next_ids().region, ..Body::default() };
        let frame = Frame { constants: Some(vec![None; arguments.len()]), ..frame };
        let result = self.inline(frame, function.parameters, arguments, &function.body)?;
        let holds_references = copies.iter().any(|copy| !passing::is_plain(&copy.ty));
        let ty = self.type_of(&result);
        if !passing::is_plain(&ty) || ty.holds_atomic() || holds_references && self.body.redirects_parameter {
            return Err(Stop::Diverged);
        }
        self.give_outputs(result, &copies).map(|()| ty)
    }

    /// Adds the function that `inner` has expanded, unless it is better inlined.
    fn keep(&mut self, function: &Function, inner: Self, result: Type) -> Option<Callee> {
        let code = inner.ir.finish();
        let effects = Effects::of(&code);
        let mut size = walk::size(&code.body) + inner.body.inlined_calls;
        walk::calls(&code.body, &mut |call| size += call.arguments.len());
        let Interface { parameters, results, .. } = code.interface.as_ref()?;
        let is_asked = function.inlining == Inlining::Never
            || self.options.keeping == Keeping::Everything && !function.is_builtin;
        let is_large = size > SMALL + 3 * (parameters.len() + results.len());
        // The library reports a fault at its caller's line, and only `divergence` reads hints, in the kernel.
        let needs_caller = function.is_builtin && effects != Effects::default()
            || code.any(|it| matches!(it, Statement::Let(_, Expr::AllAttend(_) | Expr::Uniform(..))));
        if needs_caller || !(is_asked || is_large) {
            return None;
        }
        self.kept.functions.push(code);
        Some(Callee {
            id: FunctionId(self.kept.functions.len() as u32 - 1),
            effects,
            result,
            needs_ir: inner.needs_ir,
            sees_block_width: inner.sees_block_width,
            operator_asks_position: inner.operators.1,
            borrowed_buffers: inner.borrowed_buffers,
        })
    }

    fn interface(&mut self) -> &mut Interface {
        self.ir.kernel.interface.as_mut().expect("a function is being expanded")
    }

    fn next_parameter(&mut self, ty: Scalar) -> Operand {
        let parameters = &mut self.interface().parameters;
        parameters.push(ty);
        let place = parameters.len() as u32 - 1;
        self.ir.compute(ty, Expr::Parameter(place))
    }
}

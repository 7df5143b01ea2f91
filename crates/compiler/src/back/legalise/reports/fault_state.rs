//! The variables in which a failed check leaves its details for the epilogue that reports them.
//!
//! GPU compilers hoist these assignments above the branch, so threads that pass the check pay for them too.
//! They are therefore kept few: a 32-bit index takes one word, and a length is only identified by a number,
//! from which the epilogue reloads it.

use std::collections::HashMap;

use crate::back::legalise::Context;
use crate::back::legalise::attendance::RUNNING;
use crate::back::legalise::rewrite::Shorthand;
use crate::ir::{Builder, Expr, Kernel, Operand, Scalar, Signature, SiteId, Statement, VariableId, walk};

/// A check's argument that is constant over a launch, so that the epilogue can recompute it. `place` is its
/// position among the check's arguments.
#[derive(Clone, PartialEq)]
struct Fixed {
    place: usize,
    ty: Scalar,
    expr: Expr,
}

pub struct FaultState {
    /// The thread's state, as `attendance` has it. After a fault it holds a code: the site in its low bits, and above
    /// them, 0 or one more than an index into `fixed`.
    pub thread: VariableId,
    site_bits: u32,
    /// The low and the high word of each argument.
    words: Vec<[VariableId; 2]>,
    fixed: Vec<Fixed>,
    definitions: HashMap<Operand, Expr>,
}

impl FaultState {
    pub fn new(kernel: &mut Kernel, body: &[Statement], arity: usize) -> Self {
        let mut definitions = HashMap::new();
        walk::each(body, &mut |statement| {
            if let Statement::Let(value, expr @ (Expr::Cast(_) | Expr::Length(_) | Expr::Load(..))) =
                statement
            {
                definitions.insert(Operand::Value(*value), expr.clone());
            }
        });
        Self {
            thread: kernel.add_variable(Scalar::U32),
            site_bits: kernel.sites.len().next_power_of_two().ilog2(),
            words: (0..arity).map(|_| [(); 2].map(|()| kernel.add_variable(Scalar::U32))).collect(),
            fixed: Vec::new(),
            definitions,
        }
    }

    pub fn variables(&self) -> Vec<VariableId> {
        self.words.iter().flatten().copied().chain([self.thread]).collect()
    }

    /// Says that the thread has not faulted.
    pub fn clear(&self, b: &mut Builder) {
        b.set(self.thread, RUNNING);
        self.words.iter().for_each(|&[_, high]| b.set(high, 0_u32));
    }

    /// A check's code, and the arguments that the code does not stand for.
    pub fn code_of<'a>(
        &mut self,
        kernel: &Kernel,
        site: SiteId,
        arguments: &'a [Operand],
    ) -> (u32, &'a [Operand]) {
        if let [others @ .., last] = arguments
            && let Some(number) = self.number_of(kernel, others.len(), *last)
        {
            return (site.0 | number << self.site_bits, others);
        }
        (site.0, arguments)
    }

    pub fn note(&self, b: &mut Builder, arguments: &[Operand]) {
        for (&[low, high], &argument) in self.words.iter().zip(arguments) {
            let argument = match self.definitions.get(&argument) {
                Some(&Expr::Cast(word))
                    if (b.type_of(word), b.type_of(argument)) == (Scalar::U32, Scalar::U64) =>
                {
                    word
                }
                _ => argument,
            };
            let bits = bits_of(b, argument);
            let words = b.split(bits);
            b.set(low, words[0]);
            b.set(high, if b.type_of(argument).size() == 8 { words[1] } else { 0_u32.into() });
        }
    }

    fn number_of(&mut self, kernel: &Kernel, place: usize, argument: Operand) -> Option<u32> {
        let expr = match self.definitions.get(&argument) {
            _ if argument.constant().is_some() => walk::copy_of(argument),
            Some(length @ Expr::Length(_)) => length.clone(),
            Some(load @ Expr::Load(address, _)) if walk::reads_argument(kernel, load) => {
                Expr::Load(address.clone(), SiteId(0))
            }
            _ => return None,
        };
        let fixed = Fixed { place, ty: kernel.type_of(argument), expr };
        let index = self.fixed.iter().position(|known| *known == fixed).unwrap_or(self.fixed.len());
        // Keep the code's top two bits clear, so that a state can hold it.
        let number =
            u32::try_from(index + 1).ok().filter(|number| number.leading_zeros() > self.site_bits + 1)?;
        if index == self.fixed.len() {
            self.fixed.push(fixed);
        }
        Some(number)
    }

    /// The site and the arguments that a code stands for.
    pub fn recall(&self, b: &mut Builder, context: &Context, code: Operand) -> (Operand, Vec<Operand>) {
        // Hide the code, or the compiler would trace it back and copy this work into every check.
        let zero = context.argument(b, Signature::OPAQUE_ZERO);
        let code = b.xor(code, zero);
        let (site, number) = (b.and(code, (1_u32 << self.site_bits) - 1), b.shr(code, self.site_bits));
        let mut arguments = Vec::from_iter(self.words.iter().map(|words| {
            let words = words.map(|word| b.get(word));
            b.join(words)
        }));
        for (own, Fixed { place, ty, expr }) in (1_u32..).zip(&self.fixed) {
            let value = b.compute(*ty, expr.clone());
            let (is_meant, bits) = (b.equal(number, own), bits_of(b, value));
            arguments[*place] = b.select(is_meant, bits, arguments[*place]);
        }
        (site, arguments)
    }
}

/// The bits of a scalar, zero-extended.
pub fn bits_of(b: &mut Builder, value: Operand) -> Operand {
    let ty = b.type_of(value);
    let bits = if ty == Scalar::Bool { value } else { b.bitcast(value, ty.unsigned()) };
    b.cast(bits, Scalar::U64)
}

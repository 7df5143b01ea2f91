//! The body of a device function. Locals and labels are numbered within it.
#![allow(missing_docs)]

use super::text::{Read, Reader, nodes};

/// A place in the function's list of [`Fact`](super::Fact)s.
pub type FactId = usize;
/// One binding of a function.
pub type LocalId = usize;
/// One loop, labelled block, closure or function body: whatever `break` or `return` can leave.
pub type Label = usize;

type Inner = &'static Expr;
type List = &'static [Expr];

/// A device function or a kernel.
#[derive(Debug, Hash)]
pub struct Function {
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
    /// A function of the library, whose faults are reported at its caller's line.
    pub is_builtin: bool,
    /// Whether a trait has it, and not a type or a module.
    pub is_of_trait: bool,
    pub inlining: Inlining,
    /// Each with the fact that gives its type.
    pub parameters: &'static [(Pattern, FactId)],
    pub locals: usize,
    pub body: Expr,
}

nodes! {
    /// What `#[device(inline = …)]` or `#[inline(…)]` asks for.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Inlining {
        Open,
        Always,
        Never,
    }

    /// Where a literal gets its type from.
    #[derive(Clone, Copy, Debug, Hash)]
    pub enum Typing {
        Inferred(FactId),
        /// Its suffix, or `bool`, or `u8` for a byte.
        Stated(&'static str),
        /// That of the other operand, or of the receiver. As an index or a shift count it is a `u64`.
        OfContext,
    }

    /// Which function an operator is.
    #[derive(Clone, Copy, Debug, Hash)]
    pub enum Operation {
        Resolved(FactId),
        /// The syntax shows that the operands are numbers. It has the name of the method of std's trait.
        Builtin(&'static str),
    }

    #[derive(Clone, Copy, Debug, Hash)]
    pub enum Literal {
        Bool(bool),
        Integer(i128),
        /// The bits of the text as an `f32` and as an `f64`; narrowing the latter would round twice.
        Float(u64, u64),
    }

    #[derive(Debug, Hash)]
    pub enum Expr {
        Literal(Literal, Typing),
        /// A path that is not a local: a constant, a static, or a function as a value.
        Constant(FactId),
        Local(LocalId),
        Field(Inner, &'static str),
        Index {
            base: Inner,
            index: Inner,
            /// `None` where the syntax shows an array or a slice, and an integer.
            subscript: Option<FactId>,
            name: &'static str,
            line: u32,
        },
        Deref(Inner),
        Borrow {
            place: Inner,
            is_mutable: bool,
        },
        /// The value, adjusted to the type that rustc found for it.
        Coerce(Inner, FactId),
        Cast(Inner, FactId),
        Assign {
            place: Inner,
            value: Inner,
        },
        /// `place += value` and its like.
        Update {
            place: Inner,
            value: Inner,
            operation: Operation,
            /// Whether both sides are primitives in the source. Only a place with something to evaluate has it.
            are_primitive: Option<FactId>,
            line: u32,
        },
        And(Inner, Inner),
        Or(Inner, Inner),
        /// `let pattern = value`, as a condition.
        Let(&'static Pattern, Inner),
        Operator {
            operation: Operation,
            operands: List,
            line: u32,
        },
        Call {
            callee: FactId,
            arguments: List,
            line: u32,
        },
        /// A `Call` that is written `Qualifier::name(…)`, where the qualifier is no type parameter.
        Qualified(&'static str, Inner),
        /// `receiver.name(…)`
        Method {
            callee: FactId,
            name: &'static str,
            receiver: Inner,
            arguments: List,
            /// The numbers that have an inherent method of this name.
            numbers: &'static [&'static str],
            /// If it is named like an operator's method, whether that trait is in scope and fits the operands.
            operator: Option<FactId>,
            line: u32,
        },
        CallClosure {
            closure: Inner,
            arguments: List,
        },
        /// A struct or a variant.
        Construct {
            ty: FactId,
            name: &'static str,
            fields: &'static [(&'static str, Expr)],
            rest: Option<Inner>,
        },
        Tuple(List),
        Array(List, FactId),
        Repeat(Inner, FactId),
        Range {
            start: Option<Inner>,
            end: Option<Inner>,
            is_inclusive: bool,
        },
        Block(&'static [Statement], Option<Inner>),
        Labelled(Label, Inner),
        If {
            condition: Inner,
            then: Inner,
            otherwise: Option<Inner>,
        },
        Match(Inner, &'static [Arm]),
        Loop {
            label: Label,
            body: Inner,
            line: u32,
        },
        For {
            label: Label,
            pattern: &'static Pattern,
            items: Inner,
            body: Inner,
            line: u32,
        },
        /// The body of a loop under `#[unroll]`. Without a number of copies it is to be unrolled fully.
        Unroll {
            label: Label,
            copies: Option<u64>,
            body: Inner,
        },
        Break(Label, Option<Inner>),
        Continue(Label),
        /// `moved` lists the locals that a `move` closure copies, and `state` those of them that it may change.
        Closure {
            parameters: &'static [(Pattern, FactId)],
            body: Inner,
            moved: &'static [LocalId],
            state: &'static [LocalId],
        },
        /// `shared!`. `id` tells apart the uses in one function.
        Shared {
            ty: FactId,
            id: usize,
            name: &'static str,
            line: u32,
        },
        Panic {
            message: FactId,
            arguments: List,
            line: u32,
        },
        Print {
            message: FactId,
            arguments: List,
            destination: Destination,
            line: u32,
        },
    }

    /// `println!`, `eprintln!` or `warp_println!`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Destination {
        Output,
        Error,
        Warp,
    }

    #[derive(Debug, Hash)]
    pub enum Statement {
        Let { pattern: Pattern, value: Option<Expr>, otherwise: Option<Expr> },
        Expr(Expr),
    }

    #[derive(Debug, Hash)]
    pub struct Arm {
        pub pattern: Pattern,
        pub guard: Option<Expr>,
        pub body: Expr,
    }

    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum BindingMode {
        /// By value, or by reference if the pattern looked through one.
        Plain,
        Mutable,
        Reference,
    }

    #[derive(Debug, Hash)]
    pub struct Binding {
        pub local: LocalId,
        pub name: &'static str,
        pub mode: BindingMode,
    }

    #[derive(Debug, Hash)]
    pub enum Pattern {
        Wild,
        /// `name @ pattern`; a bare name has `Wild`.
        Bind(Binding, &'static Pattern),
        Reference(&'static Pattern),
        Literal(Literal),
        Constant(FactId),
        /// The ends are `Literal` or `Constant`.
        Range {
            start: Option<&'static Pattern>,
            end: Option<&'static Pattern>,
            is_inclusive: bool,
        },
        /// A struct or a variant, by the names of its fields.
        Named(&'static str, &'static [(&'static str, Pattern)]),
        /// A tuple, a tuple struct or a variant: the patterns before a `..`, and those after it.
        Positional(&'static str, &'static [Pattern], &'static [Pattern]),
        /// An array or a slice: the patterns before a `..`, what takes the `..`, and those after it.
        Elements(&'static [Pattern], Option<&'static Pattern>, &'static [Pattern]),
        Or(&'static [Pattern]),
    }
}

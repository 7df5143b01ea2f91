//! Reads a function's tree from the text that the macros write.
//!
//! rustc takes far longer over a constant of nested enums than over one string. The text lists each node's name and
//! then its fields in order, with lists in brackets, names in backticks and `_` for `None`:
//!
//! ```text
//! Operator(Builtin(`mul`) [Local(0) Literal(Integer(2) OfContext)] 0)
//! ```
//!
//! The types say what comes next, so parentheses are there only for the eye.

use std::sync::OnceLock;

use super::Function;

/// A device function, as the macros write it.
pub struct Source {
    file: &'static str,
    /// Only rustc knows which line it reports for code from a macro, so the text refers to these.
    lines: &'static [u32],
    text: &'static str,
    function: OnceLock<Function>,
}

impl Source {
    /// Nothing is read until [`Source::function`] is called.
    pub const fn new(file: &'static str, lines: &'static [u32], text: &'static str) -> Self {
        Self { file, lines, text, function: OnceLock::new() }
    }

    /// The function's tree.
    pub fn function(&'static self) -> &'static Function {
        self.function.get_or_init(|| {
            let reader = &mut Reader { rest: self.text, lines: self.lines };
            Function {
                file: self.file,
                name: Read::read(reader),
                line: Read::read(reader),
                is_builtin: Read::read(reader),
                is_of_trait: Read::read(reader),
                inlining: Read::read(reader),
                parameters: Read::read(reader),
                locals: Read::read(reader),
                body: Read::read(reader),
            }
        })
    }
}

pub(super) struct Reader {
    rest: &'static str,
    lines: &'static [u32],
}

const BLANKS: [char; 3] = [' ', '(', ')'];

impl Reader {
    /// Takes `mark` if it comes next.
    fn takes(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_start_matches(BLANKS);
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    pub fn word(&mut self) -> &'static str {
        let text = self.rest.trim_start_matches(BLANKS);
        let (word, rest) = text.split_at(text.find([' ', '(', ')', ']']).unwrap_or(text.len()));
        self.rest = rest;
        word
    }
}

/// The macros and the compiler have one version, so the text is always well formed.
pub(super) trait Read {
    fn read(reader: &mut Reader) -> Self;
}

macro_rules! words {
    ($($ty:ty)*) => {$(
        impl Read for $ty {
            fn read(reader: &mut Reader) -> Self {
                reader.word().parse().expect("the macro wrote this type here")
            }
        }
    )*};
}

words!(bool usize u64 i128);

/// A line.
impl Read for u32 {
    fn read(reader: &mut Reader) -> Self {
        reader.lines[usize::read(reader)]
    }
}

impl Read for &'static str {
    fn read(reader: &mut Reader) -> Self {
        assert!(reader.takes('`'), "the macro wrote a name here");
        let name;
        (name, reader.rest) = reader.rest.split_once('`').expect("a name ends");
        name
    }
}

impl<T: Read> Read for Option<T> {
    fn read(reader: &mut Reader) -> Self {
        (!reader.takes('_')).then(|| T::read(reader))
    }
}

impl<A: Read, B: Read> Read for (A, B) {
    fn read(reader: &mut Reader) -> Self {
        (A::read(reader), B::read(reader))
    }
}

/// Each function is read once, and lives as long as the program's own code.
impl<T: Read> Read for &'static T {
    fn read(reader: &mut Reader) -> Self {
        Box::leak(Box::new(T::read(reader)))
    }
}

impl<T: Read> Read for &'static [T] {
    fn read(reader: &mut Reader) -> Self {
        assert!(reader.takes('['), "the macro wrote a list here");
        Vec::from_iter(std::iter::from_fn(|| (!reader.takes(']')).then(|| T::read(reader)))).leak()
    }
}

/// Declares the types of the tree, each with its [`Read`].
macro_rules! nodes {
    () => {};
    ($(#[$attribute:meta])* pub struct $name:ident { $(pub $field:ident: $ty:ty),* $(,)? } $($rest:tt)*) => {
        $(#[$attribute])*
        pub struct $name { $(pub $field: $ty),* }

        impl Read for $name {
            fn read(reader: &mut Reader) -> Self {
                Self { $($field: Read::read(reader)),* }
            }
        }

        nodes!($($rest)*);
    };
    (
        $(#[$attribute:meta])*
        pub enum $name:ident {$(
            $(#[$doc:meta])*
            $variant:ident $(($($part:ty),*))? $({ $($(#[$field_doc:meta])* $field:ident: $ty:ty),* $(,)? })?,
        )*}
        $($rest:tt)*
    ) => {
        $(#[$attribute])*
        pub enum $name {$(
            $(#[$doc])*
            $variant $(($($part),*))? $({ $($(#[$field_doc])* $field: $ty),* })?,
        )*}

        impl Read for $name {
            fn read(reader: &mut Reader) -> Self {
                match reader.word() {
                    $(stringify!($variant) => {
                        Self::$variant $(($(<$part>::read(reader)),*))? $({ $($field: Read::read(reader)),* })?
                    })*
                    other => unreachable!("the macro wrote `{other}` for a node"),
                }
            }
        }

        nodes!($($rest)*);
    };
}

pub(super) use nodes;

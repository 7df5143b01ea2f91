//! A kernel's parameters, and the layout of the bytes that carry a launch's arguments.

/// What a kernel may do with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// `&[T]`
    Read,
    /// `&mut Global<T>`
    Write,
    /// `&[Atomic<T>]`
    Atomic,
}

/// How a kernel takes a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct BufferParameter {
    pub access: Access,
    pub element_size: u64,
}

/// How a kernel takes one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ParameterKind {
    /// `T` or `&T`. The argument block holds its host bytes, with zeros for padding.
    Value { size: u64, align: u64 },
    /// The argument block holds two `u64`: the number of elements, then the byte at which they
    /// start in what is bound. That byte is 0 except on WGSL, which binds at coarse offsets only.
    Buffer(BufferParameter),
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Parameter {
    pub name: &'static str,
    /// The type of the value or of the buffer's elements, for messages.
    pub type_name: &'static str,
    pub kind: ParameterKind,
    /// Where it lies in the argument block.
    pub offset: u64,
    /// For a column, the number of the first buffer that lies in its allocation. That may be its own.
    pub allocation: Option<u32>,
}

/// How much a kernel needs of an argument. Only the buffers of a struct are ever less than `Whole`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Need {
    /// It has no [`Parameter`].
    Nothing,
    /// Its parameter is a `usize`.
    Length,
    /// Its parameter is a buffer that is read, whatever its type allows.
    Reading,
    /// Its parameter is as it is declared.
    Whole,
}

/// A value or a buffer that the host passes: a parameter of the source, or a field of a struct of buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Argument {
    /// The place of that parameter in the source.
    pub position: usize,
    pub need: Need,
    /// For a buffer of a struct, the size of an element.
    pub field_element: Option<u64>,
}

/// The layout of the argument block: a header of `u32` words, then each parameter in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// In the order of the source.
    pub parameters: Vec<Parameter>,
    /// In the same order, with those that the kernel does not need.
    pub arguments: Vec<Argument>,
    end: u64,
}

impl Signature {
    /// Header word: tells this launch's records from those of others. Never 0.
    pub const LAUNCH_SERIAL: u64 = 0;
    /// Header word: tells the host whose sites a record refers to.
    pub const PROGRAM_ID: u64 = 4;
    /// Header word: 0, which a driver's optimiser cannot know.
    pub const OPAQUE_ZERO: u64 = 8;
    /// Three header words: the blocks of the whole grid on each axis.
    pub const NUM_GROUPS: u64 = 12;
    /// Three header words: the id of the first block, where a grid is dispatched in parts.
    pub const FIRST_GROUP: u64 = 24;
    const HEADER_SIZE: u64 = 36;

    /// Adds a parameter, and returns its offset.
    pub fn push(&mut self, name: &'static str, type_name: &'static str, kind: ParameterKind) -> u64 {
        let (size, align) = match kind {
            ParameterKind::Value { size, align } => (size, align.max(4)),
            ParameterKind::Buffer(_) => (16, 8),
        };
        let offset = self.end.next_multiple_of(align);
        self.end = offset + size;
        self.parameters.push(Parameter { name, type_name, kind, offset, allocation: None });
        offset
    }

    /// The size of the argument block in bytes.
    pub fn size(&self) -> u64 {
        self.end.next_multiple_of(16)
    }

    /// Each argument, with its parameter if it has one.
    #[inline]
    pub fn passed(&self) -> impl Iterator<Item = (&Argument, Option<&Parameter>)> {
        let mut parameters = self.parameters.iter();
        self.arguments
            .iter()
            .map(move |it| (it, if it.need == Need::Nothing { None } else { parameters.next() }))
    }

    /// The parameters that are buffers. A buffer's number is its place in this sequence.
    pub fn buffers(&self) -> impl Iterator<Item = (&Parameter, BufferParameter)> {
        self.parameters.iter().filter_map(|parameter| match parameter.kind {
            ParameterKind::Buffer(buffer) => Some((parameter, buffer)),
            ParameterKind::Value { .. } => None,
        })
    }
}

impl Default for Signature {
    fn default() -> Self {
        Self { parameters: Vec::new(), arguments: Vec::new(), end: Self::HEADER_SIZE }
    }
}

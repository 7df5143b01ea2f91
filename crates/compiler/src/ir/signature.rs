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
}

/// The layout of the argument block: a header of `u32` words, then each parameter in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// In the order of the source.
    pub parameters: Vec<Parameter>,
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
        self.parameters.push(Parameter { name, type_name, kind, offset });
        offset
    }

    /// The size of the argument block in bytes.
    pub fn size(&self) -> u64 {
        self.end.next_multiple_of(16)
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
        Self { parameters: Vec::new(), end: Self::HEADER_SIZE }
    }
}

//! What a cooperative kernel is made of. Every value is a `u32`.

/// The blocks of a launch.
pub const BLOCKS: usize = 2;
/// The words in the kernel's input, each below that number, so that one can index the next.
pub const INPUT_WORDS: usize = 97;
/// The atomics in the global counters: a sum, a maximum and an exclusive or.
pub const COUNTERS: usize = 3;

/// A level of uniformity: the threads that agree on a value, or that all reach a statement unless they have
/// returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Thread,
    Warp,
    Block,
}

/// The level at which each variable is kept uniform.
pub const VARIABLES: [Level; 4] = [Level::Thread, Level::Thread, Level::Warp, Level::Block];

pub struct Kernel {
    pub block: [u32; 2],
    pub body: Vec<Statement>,
}

pub enum Value {
    Constant(u32),
    Variable(usize),
    /// Of the enclosing loop at this depth.
    Iteration(usize),
    /// `(iteration + offset) % period`, of the enclosing loop at this depth.
    Phase {
        depth: usize,
        offset: u32,
        period: u32,
    },
    Group,
    /// The input's length, which a launch can be compiled for.
    Length,
    WarpIndex,
    Rank,
    /// `get_global_id(0)` divided by a power of two, which is uniform in a warp only for some block shapes.
    GlobalIdOver(u32),
    /// `input[input[a % INPUT_WORDS]]`. The outer index comes from memory, so its bounds check cannot be
    /// removed.
    Input(Box<Value>),
    Mix(Box<Value>, Box<Value>),
}

pub enum Condition {
    /// Whether the value is a multiple of the number.
    Divides(u32, Value),
    Below(Value, u32),
}

/// What a warp or a block computes of one value from each thread.
#[derive(Clone, Copy, Debug)]
pub enum Collective {
    Sum,
    Min,
    /// With an operator that is not associative, so that the result depends on the shape of the tree.
    Reduce,
    Scan,
    ExclusiveSum,
    CountOdd,
    AllOdd,
    Leader,
    FromLeader,
    FromLast,
}

pub enum Statement {
    Set {
        variable: usize,
        value: Value,
    },
    /// Mixes a value into the thread's own word of the output.
    Record(Value),
    Count {
        counter: usize,
        value: Value,
    },
    Collect {
        level: Level,
        collective: Collective,
        variable: usize,
        value: Value,
    },
    /// Writes the thread's word of the level's shared tile, and reads another's between two barriers.
    Exchange {
        level: Level,
        variable: usize,
        value: Value,
        distance: usize,
    },
    /// Writes the thread's word of the block's tile.
    Publish(Value),
    Sort,
    AddToShared(Value),
    ReadShared {
        variable: usize,
    },
    /// `is_negated` only changes how it is printed. Only `then` may hold a barrier that the other arm's
    /// threads miss.
    If {
        condition: Condition,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
        is_negated: bool,
    },
    /// Makes `trips % limit` trips.
    Loop {
        trips: Value,
        limit: u32,
        body: Vec<Statement>,
    },
    Break {
        depth: usize,
    },
    Continue {
        depth: usize,
    },
    Return,
}

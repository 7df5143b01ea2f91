//! What a thread knows of its launch.

use std::alloc::{self, Layout};
use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::ptr::{self, NonNull};

use isokern_compiler::ir::MathMode;
use isokern_compiler::report::ThreadId;

use super::Launch;

/// A thread's place in the grid, by axis.
#[derive(Clone, Copy)]
pub struct Position {
    pub local_id: [usize; 3],
    pub local_size: [usize; 3],
    pub group_id: [usize; 3],
    pub num_groups: [usize; 3],
}

impl Position {
    pub(crate) fn id(&self) -> ThreadId {
        ThreadId { block: self.group_id.map(|id| id as u32), thread: self.local_id.map(|id| id as u32) }
    }

    /// The thread's number in its block.
    #[inline(always)]
    pub(crate) fn rank(&self) -> usize {
        (self.local_id[2] * self.local_size[1] + self.local_id[1]) * self.local_size[0] + self.local_id[0]
    }
}

/// The state of the block that a worker is running.
pub struct Block<'a> {
    pub(crate) launch: &'a Launch<'a>,
    /// Of the thread whose turn it is. It is apart from the rest of the position, which a turn
    /// would otherwise copy.
    pub(crate) local_id: Cell<[usize; 3]>,
    group: Cell<Position>,
    shared: RefCell<Vec<SharedValue>>,
}

struct SharedValue {
    key: (*const u8, TypeId),
    memory: NonNull<u8>,
    layout: Layout,
}

impl Drop for SharedValue {
    fn drop(&mut self) {
        // SAFETY: `Block::shared` allocated it with this layout.
        unsafe { alloc::dealloc(self.memory.as_ptr(), self.layout) }
    }
}

thread_local! {
    static CURRENT: Cell<*const Block<'static>> = const { Cell::new(ptr::null()) };
    static ASKS_ABOUT_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Runs host code. The result is `None` if that asks for its thread's position or for its block.
pub(crate) fn for_any_thread<R>(run: impl FnOnce() -> R) -> Option<R> {
    ASKS_ABOUT_THREAD.set(false);
    let result = run();
    (!ASKS_ABOUT_THREAD.get()).then_some(result)
}

#[inline]
pub(crate) fn is_in_launch() -> bool {
    !CURRENT.get().is_null()
}

impl<'a> Block<'a> {
    pub(crate) fn new(launch: &'a Launch<'a>) -> Self {
        Self {
            launch,
            local_id: Cell::new([0; 3]),
            group: Cell::new(launch.position(0)),
            shared: RefCell::default(),
        }
    }

    /// Of the thread whose turn it is.
    #[inline(always)]
    pub(crate) fn position(&self) -> Position {
        Position { local_id: self.local_id.get(), ..self.group.get() }
    }

    #[inline(always)]
    pub(crate) fn set_position(&self, position: Position) {
        self.group.set(position);
        self.local_id.set(position.local_id);
    }

    /// Makes this the block of [`Careful::current`] while `run` runs, which must not unwind.
    pub(crate) fn enter(&self, run: impl FnOnce()) {
        let outer = CURRENT.replace(ptr::from_ref(self).cast());
        run();
        CURRENT.set(outer);
    }

    /// Later blocks on this worker find what earlier ones left, which is unspecified but valid.
    #[inline]
    pub(crate) fn shared(&self, key: (*const u8, TypeId), layout: Layout) -> NonNull<u8> {
        let found = self.shared.borrow().iter().find(|value| value.key == key).map(|value| value.memory);
        found.unwrap_or_else(|| self.allocate(key, layout))
    }

    #[cold]
    fn allocate(&self, key: (*const u8, TypeId), layout: Layout) -> NonNull<u8> {
        let layout = Layout::from_size_align(layout.size().max(1), layout.align()).unwrap_or(layout);
        // SAFETY: The layout is not empty.
        let memory = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })
            .unwrap_or_else(|| alloc::handle_alloc_error(layout));
        self.shared.borrow_mut().push(SharedValue { key, memory, layout });
        memory
    }
}

/// The last argument of every native function.
pub trait Context: Copy {
    /// Whether the IR has shown that every index is in range, and that no blocks share an element.
    const IS_PROVEN: bool = false;

    fn position(self) -> Position;
    fn math(self) -> MathMode;
    fn block(&self) -> Option<&Block<'_>>;

    /// Whether `get_global_id(0)` is known to be below the length of every buffer.
    #[inline(always)]
    fn is_inside(self) -> bool {
        false
    }
}

/// A host caller: one thread in one block.
#[derive(Clone, Copy)]
pub struct Outside;

impl Context for Outside {
    #[inline(always)]
    fn position(self) -> Position {
        ASKS_ABOUT_THREAD.set(true);
        Position { local_id: [0; 3], local_size: [1; 3], group_id: [0; 3], num_groups: [1; 3] }
    }

    #[inline(always)]
    fn math(self) -> MathMode {
        MathMode::Precise
    }

    #[inline(always)]
    fn block(&self) -> Option<&Block<'_>> {
        ASKS_ABOUT_THREAD.set(true);
        None
    }
}

/// A thread that checks every index, and accesses written buffers through relaxed atomics.
#[derive(Clone, Copy)]
pub struct Careful(*const Block<'static>);

impl Careful {
    /// For operators, whose signatures have no room for a context.
    #[inline(always)]
    pub fn current() -> Self {
        Self(CURRENT.get())
    }
}

impl Context for Careful {
    #[inline(always)]
    fn position(self) -> Position {
        self.block().map_or_else(|| Outside.position(), Block::position)
    }

    #[inline(always)]
    fn math(self) -> MathMode {
        self.block().map_or(Outside.math(), |block| block.launch.math)
    }

    #[inline(always)]
    fn block(&self) -> Option<&Block<'_>> {
        // SAFETY: A context does not outlive the call of the kernel, which `Block::enter` spans.
        unsafe { self.0.as_ref() }
    }
}

/// A thread of a kernel without barriers or shared memory, whose accesses need no care.
#[derive(Clone, Copy)]
pub struct Proven {
    pub(crate) position: Position,
    pub(crate) math: MathMode,
    pub(crate) is_inside: bool,
}

impl Context for Proven {
    const IS_PROVEN: bool = true;

    #[inline(always)]
    fn is_inside(self) -> bool {
        self.is_inside
    }

    #[inline(always)]
    fn position(self) -> Position {
        self.position
    }

    #[inline(always)]
    fn math(self) -> MathMode {
        self.math
    }

    #[inline(always)]
    fn block(&self) -> Option<&Block<'_>> {
        None
    }
}

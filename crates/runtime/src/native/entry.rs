//! The entry of a kernel's native form: its arguments, and the bodies that it hands to the scheduler.

use std::cell::UnsafeCell;
use std::{hint, slice};

use super::arguments::Arguments;
use super::fields::{Fields, Unpack, Unpacked};
use super::rows::{self, ProvenRow, Row};
use crate::Global;
use crate::thread::context::{Block, Careful, Context};
use crate::types::Storable;

/// An argument that each thread gets a copy of.
#[derive(Clone, Copy)]
pub struct Held<T>(T);

impl<T> Held<T> {
    #[inline(always)]
    pub fn get(self, _: impl Context) -> T {
        self.0
    }

    pub fn length(self) -> usize {
        usize::MAX
    }
}

/// Lets the optimiser drop a kernel's `if i < buffer.len()`, and with it the masks of its vector loop.
///
/// # Safety
/// `length` is at least the `shortest` that [`Threads::run`] was given.
#[inline(always)]
pub(super) unsafe fn assume_inside(length: usize, context: impl Context) {
    if context.is_inside() {
        let at = context.position();
        // SAFETY: A row is inside only if it ends within `shortest`.
        unsafe { hint::assert_unchecked(at.group_id[0] * at.local_size[0] + at.local_id[0] < length) }
    }
}

pub struct HeldSlice<'a, T>(&'a [T]);

impl<T> Clone for HeldSlice<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for HeldSlice<'_, T> {}

impl<'a, T> HeldSlice<'a, T> {
    /// # Safety
    /// [`Threads::run`] has been told its length.
    #[inline(always)]
    pub unsafe fn get(self, context: impl Context) -> &'a [T] {
        // SAFETY: The caller's promise.
        unsafe { assume_inside(self.0.len(), context) };
        self.0
    }

    pub fn length(self) -> usize {
        self.0.len()
    }
}

pub struct HeldGlobal<T>(*mut Global<T>);

impl<T> Clone for HeldGlobal<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for HeldGlobal<T> {}

impl<T> HeldGlobal<T> {
    /// # Safety
    /// The result must not outlive the launch, and [`Threads::run`] has been told its length.
    #[inline(always)]
    pub unsafe fn get<'a>(self, context: impl Context) -> &'a mut Global<T> {
        // SAFETY: The caller's promise; and a `&mut Global` need not be unique.
        unsafe {
            assume_inside(self.length(), context);
            &mut *self.0
        }
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        (self.0 as *mut [T]).len()
    }
}

pub struct SharedElements<T>(Box<[UnsafeCell<T>]>);

impl<T> SharedElements<T> {
    pub fn global(&self) -> HeldGlobal<T> {
        HeldGlobal(Global::from_raw(UnsafeCell::raw_get(self.0.as_ptr()), self.0.len()))
    }

    pub fn slice(&self) -> Held<&[T]> {
        // SAFETY: The macro asks for a slice or a `Global`, never for both.
        Held(unsafe { slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len()) })
    }
}

/// The forms of a kernel's body, from which the scheduler picks one.
pub(crate) struct Bodies<'a> {
    /// The least length of a buffer.
    pub shortest: usize,
    pub careful_row: &'a dyn Fn(&Block<'_>, &Row),
    pub proven_row: Option<&'a dyn Fn(ProvenRow<'_>)>,
}

/// What a kernel's native entry is given. The macro asks for each argument by its parameter's type.
pub struct Threads<'a> {
    pub(crate) arguments: &'a Arguments,
    /// Runs blocks until none is left.
    pub(crate) run: &'a dyn Fn(Bodies<'_>),
}

impl Threads<'_> {
    fn place<T>(&self, parameter: usize) -> (*mut T, usize) {
        Fields::new(self.arguments.of(parameter)).take()
    }

    /// A struct of buffers, for the blocks that this worker runs.
    pub fn unpack<P: Unpack>(&self, parameter: usize) -> Unpacked<'_, P> {
        // SAFETY: The caller of `Program::run` vouches for the arguments.
        unsafe { Unpacked::new(self.arguments.of(parameter)) }
    }

    pub fn value<T: Copy>(&self, parameter: usize) -> Held<T> {
        Held(*self.reference(parameter).0)
    }

    pub fn reference<T>(&self, parameter: usize) -> Held<&T> {
        Held(&self.slice(parameter).0[0])
    }

    pub fn slice<T>(&self, parameter: usize) -> HeldSlice<'_, T> {
        let (start, length) = self.place(parameter);
        // SAFETY: The caller of `Program::run` vouches for the arguments.
        HeldSlice(unsafe { slice::from_raw_parts(start, length) })
    }

    pub fn global<T>(&self, parameter: usize) -> HeldGlobal<T> {
        let (start, length) = self.place(parameter);
        HeldGlobal(Global::from_raw(start, length))
    }

    /// The memory of a `#[shared]` parameter, for the blocks that this worker runs.
    pub fn shared<T: Storable>(&self, parameter: usize) -> SharedElements<T> {
        let elements = Box::new_zeroed_slice(self.value(parameter).0);
        // SAFETY: All zeros is a valid `Storable`.
        SharedElements(unsafe { elements.assume_init() })
    }

    /// Runs blocks until none is left. `shortest` is the least `length` of the arguments that the
    /// closures hold. On x86-64, `proven` is called only if the processor has AVX2 and FMA.
    #[inline(always)]
    pub fn run(
        &self,
        shortest: usize,
        careful: impl Fn(Careful) + Copy,
        proven: Option<&dyn Fn(ProvenRow<'_>)>,
    ) {
        let careful_row = &|block: &Block<'_>, row: &Row| rows::careful(block, row, careful);
        (self.run)(Bodies { shortest, careful_row, proven_row: proven });
    }
}

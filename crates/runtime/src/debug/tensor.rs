//! A shape for a slice or a buffer.

use std::fmt;
use std::ops::{Index, IndexMut};

use crate::host::{Argument, Arguments, Parameter};
use crate::native::fields::{Fields, Unpack};
use crate::{DeviceSlice, DeviceType, Error, Global, Reason, Result, device};

/// An axis longer than this is shown by its ends, in a tensor of more than [`MOST_ELEMENTS_SHOWN`].
const SHOWN_AT_EACH_END: usize = 3;
const MOST_ELEMENTS_SHOWN: usize = 1000;

/// Gives elements a shape of `N` axes, in kernels and on the host.
///
/// | `N` | Axes |
/// | --- | --- |
/// | 1 | column |
/// | 2 | row, column |
/// | 3 | batch, row, column |
/// | 4 | batch, row, column, channel |
///
/// ```
/// use isokern::TensorView;
///
/// let matrix = TensorView::new(&[1.0, 2.5, 3.0, 4.0, 5.0, 60.0], [2, 3]);
/// assert_eq!(matrix[[1, 2]], 60.0);
/// assert_eq!(format!("{matrix:.1}"), "[\n   1.0  2.5  3.0\n   4.0  5.0 60.0\n]");
/// ```
///
/// A view of a `&[T]` or a `&mut Global<T>` can be a kernel's parameter, or a field of one. The host passes a view of
/// the buffer, such as `TensorView::new(&buffer, [2, 3])`.
///
/// An index outside the shape, or outside the elements, is a fault in a kernel. On the host it
/// panics as a slice's does, and [`get`](Self::get) gives `None`.
///
/// It prints as a bracketed block for each batch, with a line for each row. In a tensor of more than 1,000
/// elements, each long axis shows its first and last three.
#[device(__flattened)]
#[derive(Clone, Copy, Debug)]
pub struct TensorView<S, const N: usize> {
    elements: S,
    shape: [usize; N],
    strides: [usize; N],
}

#[device(__builtin)]
impl<S, const N: usize> TensorView<S, N> {
    /// The last axis varies fastest, and there are no gaps.
    pub fn new(elements: S, shape: [usize; N]) -> Self {
        let mut strides = [1_usize; N];
        for axis in (1..N).rev() {
            strides[axis - 1] = strides[axis].saturating_mul(shape[axis]);
        }
        Self::with_strides(elements, shape, strides)
    }

    /// A step along each axis moves by its stride, in elements.
    pub fn with_strides(elements: S, shape: [usize; N], strides: [usize; N]) -> Self {
        const { assert!(N >= 1 && N <= 4, "a `TensorView` has one to four axes") };
        Self { elements, shape, strides }
    }

    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// The stride of each axis.
    pub fn strides(&self) -> [usize; N] {
        self.strides
    }

    /// What it looks at.
    pub fn elements(&self) -> &S {
        &self.elements
    }

    /// What it looks at.
    pub fn elements_mut(&mut self) -> &mut S {
        &mut self.elements
    }

    /// Saturating keeps an absurd stride from wrapping back into the elements.
    fn offset(&self, index: [usize; N]) -> Option<usize> {
        let mut offset = 0_usize;
        for (axis, position) in index.into_iter().enumerate() {
            if position >= self.shape[axis] {
                return None;
            }
            offset = offset.saturating_add(position.saturating_mul(self.strides[axis]));
        }
        Some(offset)
    }

    fn checked_offset(&self, index: [usize; N]) -> usize {
        let Some(offset) = self.offset(index) else {
            panic!("index {index:?} is out of bounds for a tensor of shape {:?}", self.shape);
        };
        offset
    }
}

impl<T: DeviceType, const N: usize> TensorView<Vec<T>, N> {
    /// Downloads a buffer, and gives it a shape.
    ///
    /// # Errors
    /// `LengthMismatch` if the buffer is too short for the shape, and as for [`DeviceSlice::to_vec`].
    pub fn from_buffer(buffer: &DeviceSlice<T>, shape: [usize; N]) -> Result<Self> {
        if shape.into_iter().fold(1, usize::saturating_mul) > buffer.len() {
            let message = format!("the buffer's {} elements do not fill the shape {shape:?}", buffer.len());
            return Err(Error::new(Reason::LengthMismatch, message).logged());
        }
        Ok(Self::new(buffer.to_vec()?, shape))
    }
}

// SAFETY: Beside its elements it has only numbers.
unsafe impl<S: Parameter, const N: usize> Parameter for TensorView<S, N> {
    type Owner = TensorView<S::Owner, N>;
    type Mode = S::Mode;
}

// SAFETY: These are its fields, in their order.
unsafe impl<S, A: Argument<S>, const N: usize> Argument<TensorView<S, N>> for TensorView<A, N> {
    fn lend<'a>(&'a self, list: &mut Arguments<'a>) {
        self.elements.lend(list);
        list.value(&self.shape);
        list.value(&self.strides);
    }
}

// SAFETY: Each field may be copied.
unsafe impl<S: Unpack, const N: usize> Unpack for TensorView<S, N> {
    unsafe fn unpack(fields: &mut Fields<'_>) -> Self {
        // SAFETY: The caller's promise.
        unsafe { Self { elements: S::unpack(fields), shape: *fields.value(), strides: *fields.value() } }
    }

    #[inline(always)]
    fn lengths(&self, visit: &mut impl FnMut(usize)) {
        self.elements.lengths(visit);
    }
}

mod sealed {
    pub trait Sealed {}
}

/// What a [`TensorView`] can look at: a slice, an array, a `Vec` or a [`Global`].
pub trait TensorStorage: sealed::Sealed {
    /// The type of its elements.
    type Element;

    #[doc(hidden)]
    fn element(&self, offset: usize) -> Option<&Self::Element>;
}

impl<S: TensorStorage, const N: usize> TensorView<S, N> {
    /// On the host: the element at `index`, if there is one.
    pub fn get(&self, index: [usize; N]) -> Option<&S::Element> {
        self.elements.element(self.offset(index)?)
    }
}

macro_rules! storage {
    ($($(#[$in_kernels:meta])? [$($generics:tt)*] $ty:ty $(: $mutable:ident)?;)*) => {$(
        impl<$($generics)*> sealed::Sealed for $ty {}

        impl<$($generics)*> TensorStorage for $ty {
            type Element = T;

            fn element(&self, offset: usize) -> Option<&T> {
                self.get(offset)
            }
        }

        $(#[$in_kernels])?
        impl<$($generics)*, const N: usize> Index<[usize; N]> for TensorView<$ty, N> {
            type Output = T;

            fn index(&self, index: [usize; N]) -> &T {
                &self.elements[self.checked_offset(index)]
            }
        }

        storage!(@mutable $(#[$in_kernels])? [$($generics)*] $ty $(: $mutable)?);
    )*};
    (@mutable $(#[$in_kernels:meta])? [$($generics:tt)*] $ty:ty) => {};
    (@mutable $(#[$in_kernels:meta])? [$($generics:tt)*] $ty:ty: mutable) => {
        $(#[$in_kernels])?
        impl<$($generics)*, const N: usize> IndexMut<[usize; N]> for TensorView<$ty, N> {
            fn index_mut(&mut self, index: [usize; N]) -> &mut T {
                let offset = self.checked_offset(index);
                &mut self.elements[offset]
            }
        }
    };
}

storage! {
    #[device(__builtin)] ['a, T] &'a [T];
    #[device(__builtin)] ['a, T] &'a mut [T]: mutable;
    #[device(__builtin)] ['a, T, const M: usize] &'a [T; M];
    #[device(__builtin)] ['a, T, const M: usize] &'a mut [T; M]: mutable;
    #[device(__builtin)] ['a, T] &'a Global<T>;
    #[device(__builtin)] ['a, T] &'a mut Global<T>: mutable;
    ['a, T] &'a Vec<T>;
    [T] Vec<T>: mutable;
}

/// The positions shown along an axis. `None` stands for those left out.
fn shown(length: usize, elides: bool) -> Vec<Option<usize>> {
    if !elides || length <= 2 * SHOWN_AT_EACH_END {
        return (0..length).map(Some).collect();
    }
    (0..SHOWN_AT_EACH_END)
        .map(Some)
        .chain([None])
        .chain((length - SHOWN_AT_EACH_END..length).map(Some))
        .collect()
}

/// A bracketed block for each batch, a line for each row, and parentheses around the channels of
/// a column. An element that the storage lacks is `?`.
impl<S: TensorStorage<Element: fmt::Display>, const N: usize> fmt::Display for TensorView<S, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first_axis = 3_usize.saturating_sub(N);
        let mut lengths = [1; 4];
        lengths[first_axis..][..N].copy_from_slice(&self.shape);
        let elides = lengths.iter().fold(1_usize, |count, length| count.saturating_mul(*length.max(&1)))
            > MOST_ELEMENTS_SHOWN;
        let [batches, rows, columns, channels] = lengths.map(|length| shown(length, elides));

        let precision = f.precision();
        let number = |index: [usize; 4]| match (
            self.get(std::array::from_fn(|axis| index[first_axis + axis])),
            precision,
        ) {
            (Some(element), Some(precision)) => format!("{element:.precision$}"),
            (Some(element), None) => element.to_string(),
            (None, _) => "?".into(),
        };
        let cell = |batch, row, column| {
            let numbers = channels
                .iter()
                .map(|channel| channel.map_or("...".into(), |channel| number([batch, row, column, channel])));
            let numbers = numbers.collect::<Vec<_>>().join(", ");
            if N == 4 { format!("({numbers})") } else { numbers }
        };
        let line = |batch, row| {
            columns
                .iter()
                .map(|column| column.map_or("...".into(), |column| cell(batch, row, column)))
                .collect()
        };
        let block =
            |batch| rows.iter().map(|row| row.map_or(vec!["...".into()], |row| line(batch, row))).collect();
        let blocks: Vec<Option<Vec<Vec<String>>>> = batches.iter().map(|batch| batch.map(block)).collect();

        let widest = blocks.iter().flatten().flatten().flatten().map(|cell| cell.chars().count()).max();
        let width = widest.max(f.width()).unwrap_or(0);
        for (position, block) in blocks.iter().enumerate() {
            f.write_str(if position == 0 { "" } else { "\n" })?;
            let Some(lines) = block else {
                f.write_str("...")?;
                continue;
            };
            f.write_str("[\n")?;
            for line in lines {
                writeln!(f, " {}", line.iter().map(|cell| format!(" {cell:>width$}")).collect::<String>())?;
            }
            f.write_str("]")?;
        }
        Ok(())
    }
}

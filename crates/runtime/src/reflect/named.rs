//! A path in lower case that is not called: a function as a value, or else a constant.

use isokern_compiler::syntax::Fact;

use super::Reflect;
use super::slot::{Call, Describes, Lazy, Slot, conjure, data, pointer};
use crate::thread::context::Outside;

/// What stands for the sibling of a path that leads to no device function.
pub struct NoFunction;

impl NoFunction {
    #[allow(non_upper_case_globals)]
    pub const __call: Self = Self;
}

/// The sibling of a `T`. `Shape` only keeps the impls apart.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use this function, which runs on the host only",
    note = "put `#[device]` on the function"
)]
pub trait SiblingOf<T, Shape> {
    fn fact<Path: Fn() -> T + Copy>() -> Lazy;
}

#[diagnostic::do_not_recommend]
impl<T: Reflect> SiblingOf<T, NoFunction> for NoFunction {
    fn fact<Path: Fn() -> T + Copy>() -> Lazy {
        Lazy::Fact(|| Fact::Constant(data(&conjure::<Path>()())))
    }
}

macro_rules! arities {
    (@one $($argument:ident)*) => {
        impl<Sibling, T, D: Describes, R, $($argument),*> SiblingOf<T, (D, R, $($argument),*)> for Sibling
        where
            Sibling: Fn($($argument,)* Outside) -> Call<D, R>,
            T: Fn($($argument),*) -> R,
        {
            fn fact<Path>() -> Lazy {
                Lazy::Callee(pointer::<D>())
            }
        }
    };
    () => { arities!(@one); };
    ($first:ident $($rest:ident)*) => {
        arities!(@one $first $($rest)*);
        arities!($($rest)*);
    };
}

arities!(A B C E F G H I);

impl<Path: Fn() -> T + Copy, Sibling, T, Shape> Slot<(Path, Sibling, T, Shape)> {
    pub fn name(self, path: Path, _: Sibling) -> T {
        path()
    }

    pub fn named(self) -> Lazy
    where
        Sibling: SiblingOf<T, Shape>,
    {
        Sibling::fact::<Path>()
    }
}

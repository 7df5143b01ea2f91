//! Operators by the names of their methods: `a.add(b)`.

use std::ops;

use isokern_compiler::syntax::Fact;

use crate::native::operators;
use crate::reflect::slot::{Lazy, Slot};
use crate::{Shared, device};

/// Asks whether Rust considers an operator's trait for `a.add(b)`. The same call on this type reaches one of the
/// impls below if the trait is in scope and fits the operands, and otherwise the inherent method.
pub struct ByName<A: ?Sized, B>(pub Slot<(B, *const A)>);

macro_rules! asked {
    ($trait:ident $(<$operand:ident as $unit:ty>)? :: $method:ident) => {
        asked!(impl ByName<A, B>, $trait $(<$operand as $unit>)? :: $method);
        asked!(impl &ByName<&mut A, B>, $trait $(<$operand as $unit>)? :: $method);
        asked!(impl &ByName<Shared<A>, B>, $trait $(<$operand as $unit>)? :: $method);

        impl<A: ?Sized, B> ByName<A, B> {
            pub fn $method(&mut self $(, _: $unit)?) -> Lazy {
                Lazy::Fact(|| Fact::Holds(false))
            }
        }
    };
    (impl $asker:ty, $trait:ident $(<$operand:ident as $unit:ty>)? :: $method:ident) => {
        impl<A: ops::$trait$(<$operand>)?, B> ops::$trait$(<$unit>)? for $asker {
            type Output = Lazy;

            fn $method(self $(, _: $unit)?) -> Lazy {
                Lazy::Fact(|| Fact::Holds(true))
            }
        }
    };
}

asked!(Neg::neg);
asked!(Not::not);

macro_rules! by_name {
    ($($trait:ident $method:ident, $assign_trait:ident $assign:ident;)*) => {$(
        asked!($trait<B as ()>::$method);

        #[device(__extends = $trait)]
        impl<A: ops::$trait<B>, B> A {
            #[twin(Slot::<(A, B)>::new().$method().twin())]
            fn $method(self, other: B) -> A::Output {
                operators::$method(self, other)
            }
        }

        #[device(__extends = $assign_trait)]
        impl<A: ops::$assign_trait<B>, B> A {
            #[twin(Slot::<(A, B)>::new().$assign().twin())]
            fn $assign(&mut self, other: B) {
                operators::$assign(self, other, false);
            }
        }
    )*};
}

by_name! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
    Rem rem, RemAssign rem_assign;
    BitAnd bitand, BitAndAssign bitand_assign;
    BitOr bitor, BitOrAssign bitor_assign;
    BitXor bitxor, BitXorAssign bitxor_assign;
    Shl shl, ShlAssign shl_assign;
    Shr shr, ShrAssign shr_assign;
}

#[device(__extends = Neg)]
impl<A: ops::Neg> A {
    #[twin(Slot::<A>::new().neg().twin())]
    fn neg(self) -> A::Output {
        operators::neg(self)
    }
}

#[device(__extends = Not)]
impl<A: ops::Not> A {
    #[twin(Slot::<A>::new().not().twin())]
    fn not(self) -> A::Output {
        operators::not(self)
    }
}

macro_rules! comparisons {
    ($($own:ident for $trait:ident: $($method:ident)*;)*) => {$(
        #[device(__extends = $own)]
        impl<A: $trait<B>, B> A {
            $(
                #[twin(Slot::<(A, B)>::new().$method().twin())]
                fn $method(&self, other: &B) -> bool {
                    operators::$method(self, other)
                }
            )*
        }
    )*};
}

comparisons! {
    Equality for PartialEq: eq ne;
    Order for PartialOrd: lt le gt ge;
}

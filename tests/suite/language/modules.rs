//! `#[device]` on a module.

use isokern::prelude::*;

#[device]
mod geometry {
    use std::fmt;

    use isokern::prelude::*;

    #[cfg(any())]
    macro_rules! sides {
        () => {
            3
        };
    }

    #[cfg(test)]
    macro_rules! sides {
        () => {
            4
        };
    }

    macro_rules! shapes {
        ($($name:ident: $ty:ty, |$side:ident| $area:expr;)*) => {$(
            #[derive(Clone, Copy, Debug, PartialEq)]
            pub struct $name(pub $ty);

            impl Error for $name {
                fn area(&self) -> i32 {
                    let side = 1;
                    let $side = self.0 as i32;
                    $area + side
                }
            }
        )*};
    }

    macro_rules! getter {
        ($name:ident = $value:expr) => {
            pub fn $name(&self) -> i32 {
                $value * sides!()
            }
        };
    }

    /// It has the name of one of std's.
    pub trait Error {
        fn area(&self) -> i32;
    }

    shapes! {
        Square: i16, |side| side * side;
        Strip: u8, |length| length * 2;
    }

    impl Square {
        getter!(corners = 2 - 1);
    }

    impl fmt::Display for Square {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "a square of {}", self.0)
        }
    }

    impl std::error::Error for Square {}

    pub mod inner {
        pub fn perimeter(square: super::Square) -> i32 {
            fn widened(side: i16) -> i32 {
                side.into()
            }
            widened(square.0) * sides!()
        }
    }

    pub mod u8 {
        pub fn i32(byte: u8) -> i32 {
            i32::from(byte) - 1
        }
    }

    pub enum Nothing {}

    pub fn area_of<S: Error + ?Sized>(shape: &S, _: std::marker::PhantomData<Nothing>) -> i32 {
        shape.area()
    }

    #[kernel]
    pub fn count_sides(sides: &mut Global<i32>) {
        sides[0] = sides!();
    }
}

same_as_host! {
    fn a_module_covers_its_items_and_what_its_macros_make(x: i32) -> [i32; 7] {
        use geometry::{Error, Square, Strip, inner};
        let square = Square(x as i16);
        [square.area(), Strip(x as u8).area(), square.corners(), inner::perimeter(square), (square == Square(3)).into(),
            geometry::u8::i32(x as u8), geometry::area_of(&square, std::marker::PhantomData)]
    }
}

#[isokern::test]
fn a_kernel_in_a_module_sees_its_macros(device: &Device) -> isokern::Result<()> {
    use geometry::Error;
    assert_eq!((geometry::Square(5).area(), geometry::Square(5).corners()), (26, 4));
    let mut sides = device.zeros(1)?;
    geometry::count_sides::launch(device, Grid::new(1, 1), &mut sides)?;
    assert_eq!(sides.to_vec()?, [4]);
    Ok(())
}

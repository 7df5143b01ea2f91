//! A `macro_rules!` that is defined in a body. The host's form is expanded by rustc, and the kernel's by isokern.

use isokern::prelude::*;

#[device]
fn offset() -> i32 {
    1000
}

same_as_host! {
    fn fragments_keep_their_grouping(x: i32) -> [i32; 6] {
        macro_rules! square { ($value:expr) => { $value * $value }; }
        macro_rules! convert { ($value:expr => $ty:ty) => { ($value) as $ty as i32 + <$ty>::MAX as i32 + -$value }; }
        macro_rules! operate { ($a:tt $op:tt $b:literal) => { $a $op $b }; }
        macro_rules! test { ($value:expr, $pattern:pat, $then:block) => { if let $pattern = $value $then else { -1 } }; }
        macro_rules! run { ($($statement:stmt);* => $name:ident) => {{ $($statement)* $name }}; }
        [
            square!(x + 1) - 2,
            convert!(x - 300 => u8),
            operate!(x << 2) + operate!((x + 1) - -3),
            test!(x, 1 | 4..=7, { x * 2 }),
            run!(let mut y = x; y *= 3 => y),
            7 - square!(2),
        ]
    }

    fn repetitions_nest_and_recur(x: i32) -> [i32; 4] {
        macro_rules! sum_of_products { ($([$($factor:expr),+ $(,)?] $scale:literal);*) => { 0 $(+ 1 $(* ($factor + $scale))+)* }; }
        macro_rules! horner {
            ($x:expr; $last:expr) => { $last };
            ($x:expr; $first:expr, $($rest:expr),+) => { $first + $x * horner!($x; $($rest),+) };
        }
        macro_rules! count { () => { 0 }; ($head:tt $($tail:tt)*) => { 1 + count!($($tail)*) }; }
        macro_rules! all { ($($test:expr),*) => { $($test)&&* }; }
        [sum_of_products!([x, 2,] 1; [3] 2), horner!(x; 1, 2, 3), count!(a => 'b ..= (c d) <<= ::), all!(x > 0, x < 7).into()]
    }

    fn locals_and_labels_are_hygienic(x: i32) -> [i32; 5] {
        let (mut a, mut spare, scale) = (x, 5, 3);
        macro_rules! exchange { ($a:expr, $b:expr) => { let held = $a; $a = $b * scale; $b = held; }; }
        macro_rules! plus_one { ($value:expr) => {{ let one = 1; $value + one + offset() }}; }
        macro_rules! twice { ($body:block) => { 'again: for _ in 0..2 { $body; continue 'again; } }; }
        let (held, one, offset) = (40, 70, 9);
        exchange!(a, spare);
        let mut trips = 0;
        'again: for _ in 0..3 {
            twice!({
                trips += 1;
                if trips == x {
                    break 'again;
                }
            });
        }
        [a, spare, held, plus_one!(one + offset), trips]
    }

    fn an_expansion_may_be_a_place_or_return(x: i32) -> [i32; 3] {
        let mut grid = [[1_i32, 2], [3, 4]];
        macro_rules! cell { ($i:expr) => { grid[$i / 2][$i % 2] }; }
        macro_rules! give_up_unless { ($test:expr) => { if !$test { return [0; 3]; } }; }
        give_up_unless!(x != 3 && x != 4);
        cell!(x as usize % 4) += 10;
        cell!(1) = cell!(2).pow(2);
        match cell!(3) {
            ref mut last => *last -= 1,
        }
        std::mem::swap(&mut cell!(0), &mut 6);
        [grid[0][0] + grid[0][1], grid[1][0], grid[1][1]]
    }
}

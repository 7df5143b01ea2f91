//! Tuples, structs, enums, arrays and constants.

use std::cmp::Ordering;
use std::mem;

use isokern::prelude::*;

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, DeviceType)]
#[repr(C)]
struct Cell {
    flag: bool,
    small: i8,
    wide: i64,
    pair: [u16; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceType)]
#[repr(i8)]
enum Charge {
    Negative = -1,
    Neutral = 0,
    Positive = 1,
}

#[device]
impl Charge {
    fn of(x: i32) -> Self {
        match x.cmp(&0) {
            Ordering::Less => Self::Negative,
            Ordering::Equal => Self::Neutral,
            Ordering::Greater => Self::Positive,
        }
    }
}

#[device]
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Point,
    Square(i32),
    Rectangle { width: i32, height: u8 },
}

#[device]
#[derive(Clone)]
struct Window<'a> {
    values: &'a [i32],
    start: usize,
}

#[device]
impl Window<'_> {
    fn next(&mut self) -> Option<i32> {
        self.start += 1;
        self.values.get(self.start - 1).copied()
    }
}

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Metres(i32);

const CELLS: [Cell; 2] = [
    Cell { flag: true, small: -5, wide: -1 << 40, pair: [1, 65535] },
    Cell { flag: false, small: 7, wide: 9, pair: [2, 3] },
];
const PRIMES: &[i32] = &[2, 3, 5, 7, 11];
const LIMITS: (Option<i32>, Option<i32>) = (Some(4), None);
static SQUARES: [u32; 300] = {
    let (mut squares, mut i) = ([0; 300], 0);
    while i < 300 {
        squares[i] = (i * i) as u32;
        i += 1;
    }
    squares
};

same_as_host! {
    fn tuples_destructure(x: i32) -> [i32; 4] {
        let ((a, _), mut b, .., c) = ((x, 0.5), x + 1, 7, 8, x * 2);
        let mut pair = (a, b);
        pair.1 -= 3;
        (pair.0, b) = (pair.1, pair.0);
        let [d, .., e] = [a, b, c];
        [pair.0, pair.1, d - e, b]
    }

    fn structs_update_and_copy(x: i32) -> Cell {
        let mut cell = Cell { small: x as i8, ..CELLS[x.rem_euclid(2) as usize] };
        let earlier = cell;
        cell.pair[(x & 1) as usize] ^= 0xF0;
        cell.wide += i64::from(earlier.pair[0]) + Metres(x).0 as i64;
        if x == 3 { Cell::default() } else if x == 4 { Cell { wide: From::from(x), ..Default::default() } } else { cell }
    }

    fn derived_comparisons_go_field_by_field(x: i32) -> [bool; 6] {
        let cell = Cell { small: (x - 7) as i8, ..CELLS[0] };
        [cell == CELLS[0], cell < CELLS[0], cell >= CELLS[1], (x, 1.5) > (2, 1.0), [x, 2] == [1, 2], Some(x) != LIMITS.0]
    }

    fn fieldless_enums_match_compare_and_cast(x: i32) -> [i32; 3] {
        let charge = Charge::of(x);
        [charge as i32, (charge == Charge::Neutral) as i32, (charge < Charge::Positive) as i32]
    }

    fn enums_are_stored(x: i32) -> Charge {
        Charge::of(-x)
    }

    fn local_enums_hold_fields(x: i32) -> i32 {
        let mut shape = match x { 0 => Shape::Point, 1..5 => Shape::Square(x), _ => Shape::Rectangle { width: x, height: 3 } };
        if let Shape::Square(side) = &mut shape {
            *side += 1;
        }
        let area = match shape { Shape::Point => 0, Shape::Square(side) => side * side, Shape::Rectangle { width, height } => width * height as i32 };
        area + 1000 * (shape == Shape::Square(3)) as i32
    }

    fn arrays_nest(x: i32) -> [[i32; 3]; 2] {
        let mut grid = [[1; 3]; 2];
        let (row, column) = (x.rem_euclid(2) as usize, x.rem_euclid(3) as usize);
        grid[row][column] = x;
        let copy = grid[row];
        grid[row][0] += 5;
        grid[1 - row] = copy;
        grid[grid[0][1].rem_euclid(2) as usize][2] *= 2;
        grid
    }

    fn long_arrays_are_values_too(x: i32) -> i32 {
        let mut long = [x; 200];
        long[x.unsigned_abs() as usize] = 7;
        let earlier = long;
        long[3] += 1;
        let chosen = if x > 2 { earlier } else { long };
        chosen[3] + chosen[100] + earlier[199]
    }

    fn constants_are_indexed_at_run_time(x: i32) -> [i32; 4] {
        let (i, table) = (x.unsigned_abs() as usize, &SQUARES);
        [PRIMES[i % PRIMES.len()], SQUARES[i * 2] as i32, table[i] as i32, LIMITS.1.unwrap_or(size_of::<Cell>() as i32)]
    }

    fn references_are_chosen_at_run_time(x: i32) -> [i32; 5] {
        let (mut a, mut b) = ([1, 2, 3], [10, 20, 30]);
        let (mut from, mut to) = (&mut a, &mut b);
        for step in 0..x.rem_euclid(4) {
            to[step as usize] += from[0];
            mem::swap(&mut from, &mut to);
        }
        let mut slice: &[i32] = &a;
        if x < 0 {
            slice = PRIMES;
        }
        let greatest = if a[1] > b[0] { &a[1] } else { &b[0] };
        [a[1], b[0], b[2], slice[slice.len() - 1], *greatest]
    }

    fn local_structs_hold_slices(x: i32) -> i32 {
        let values = [x, 2, 3, 4];
        let mut window = Window { values: &values[..x.rem_euclid(5) as usize], start: 0 };
        let mut again = window.clone();
        let mut total = 0;
        while let Some(value) = window.next() {
            total = total * 3 + value;
        }
        total + again.next().unwrap_or(-9)
    }

    fn patterns_look_through_references(x: i32) -> [i32; 3] {
        let mut pairs = [(x, 1), (2, x)];
        for (a, b) in &mut pairs {
            *a += *b;
        }
        let (ref mut first, _) = pairs[0];
        *first *= 2;
        let &(second, _) = &pairs[1];
        let rest = match &PRIMES[..x.rem_euclid(4) as usize] { [] => 0, [only] => *only, [head, tail @ ..] => head * tail[tail.len() - 1] };
        [pairs[0].0, second, rest]
    }

    fn vectors_do_arithmetic(x: i32) -> int4 {
        let mut v = int4(x, 1, 2, 3) * 2 - int4::from([1, x, 1, 1]);
        v += 3 * -v / int4(1, 2, 3, 4);
        v *= 2;
        let [a, b]: [f32; 2] = (float2(x as f32, 1.0) / 4.0 + 0.5).into();
        v + int4((a * 4.0) as i32, (b * 4.0) as i32, (v == int4::default()) as i32, 0)
    }
}

#[device]
struct Barrel {
    radius: i32,
    staves: std::ops::Range<i32>,
}

static BARRELS: [Barrel; 2] = [Barrel { radius: 3, staves: 0..4 }, Barrel { radius: 7, staves: 4..12 }];
const NO_BARREL: Option<Barrel> = None;

same_as_host! {
    fn a_static_table_need_not_be_copy(x: i32) -> [i32; 3] {
        let barrel = &BARRELS[x as usize % 2];
        [barrel.radius, BARRELS[1].staves.contains(&x) as i32, BARRELS.iter().map(|it| it.radius).sum()]
    }

    fn a_constant_that_is_repeated_need_not_be_copy(x: i32) -> [i32; 2] {
        let (mut named, mut inline) = ([NO_BARREL; 3], [const { None }; 3]);
        named[x as usize % 3] = Some(Barrel { radius: x, staves: 0..1 });
        inline[1] = named[1].take();
        [&named[0], &inline[1]].map(|it| it.as_ref().map_or(-1, |it| it.radius))
    }
}

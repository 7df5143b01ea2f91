//! An expression keeps its meaning wherever a macro puts it.

use isokern::Result;
use isokern::prelude::*;

#[isokern::test]
fn a_block_size_is_any_constant_expression(device: &Device) -> Result<()> {
    const TILE: usize = 4;

    #[kernel(block = TILE * TILE, min_blocks = TILE - 3)]
    fn threads(out: &mut Global<u32>) {
        out[get_local_id(0)] = block::size() as u32;
    }

    let mut out = device.zeros(16)?;
    threads::launch(device, Grid::covering(1), &mut out)?;
    assert_eq!(out.to_vec()?, [16; 16]);
    Ok(())
}

macro_rules! with_three {
    ($three:expr) => {
        #[derive(Clone, Copy, DeviceType)]
        #[repr(C)]
        struct Row([u32; $three * 2]);

        #[device]
        fn check_six(length: usize) {
            assert!($three * 2 == length);
        }

        #[kernel(block = $three * 2)]
        fn reverse(rows: &[Row], out: &mut Global<u32>) {
            let (mut tile, thread) = (shared!([u32; $three * 2]), get_local_id(0));
            check_six(block::size());
            tile[thread] = rows[1].0[thread];
            barrier!();
            out[thread] = tile[5 - thread];
        }
    };
}

with_three!(1 + 2);

#[isokern::test]
fn a_fragment_of_macro_rules_stays_one_operand(device: &Device) -> Result<()> {
    check_six(6);
    let (rows, mut out) = (device.upload(&[Row([0; 6]), Row([1, 2, 3, 4, 5, 6])])?, device.zeros(6)?);
    reverse::launch(device, Grid::covering(1), &rows, &mut out)?;
    assert_eq!(out.to_vec()?, [6, 5, 4, 3, 2, 1]);
    Ok(())
}

macro_rules! with_statements {
    ($x:ident, $label:lifetime, $step:block, $value:block, $($statement:stmt),*) => {
        #[device]
        fn ended(mut $x: i32) -> i32 {
            $($statement;)*
            $x += $value;
            $x
        }

        #[device]
        fn unended(mut $x: i32) -> i32 {
            $($statement)*
            $label: loop {
                $step
                if $x % 4 == 0 {
                    break $label $x;
                }
            }
        }
    };
}

with_statements!(x, 'search, { x += 1 }, { x * 2 }, let y: i32 = x + 1, x *= y, let z = 7, x -= z);

same_as_host! {
    fn statements_blocks_and_labels_may_be_fragments(x: i32) -> [i32; 2] {
        [ended(x), unended(x)]
    }
}

macro_rules! with_type_and_blocks {
    ($ty:ty, $x:ident, $($step:block)*) => {
        #[device]
        fn stepped<T>(mut $x: i32, value: T) -> $ty
        where
            T: Copy,
        {
            $($step)*
            'once: {
                break 'once ($x, [value; 2]);
            }
        }
    };
}

with_type_and_blocks!((i32, [T; 2]), x, { x += 1; } { x *= 3; });

same_as_host! {
    fn blocks_may_follow_one_another(x: i32) -> i32 {
        stepped(x, 1_u8).0
    }
}

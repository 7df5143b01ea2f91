//! Three steps of heat flow in an insulated plate, by the five-point stencil on a tile in shared memory.

use isokern::prelude::*;
use rayon::prelude::*;

use crate::workloads::harness::*;

/// Width and height.
const SHAPES: Sizes<(usize, usize)> =
    Sizes { gpu: (8192, 6144), host: (1024, 1024), check: (256, 128), quick: (45, 19) };
const COLUMNS: usize = 32;
const ROWS: usize = 8;
const RATE: f32 = 0.2;

#[kernel(block = COLUMNS * ROWS)]
fn conduct(width: usize, height: usize, rate: f32, old: &[f32], new: &mut Global<f32>) {
    let mut tile = shared!([[f32; COLUMNS + 2]; ROWS + 2]);
    let (left, top) = (get_group_id(0) * COLUMNS, get_group_id(1) * ROWS);
    for i in (get_local_id(1)..ROWS + 2).step_by(ROWS) {
        for j in (get_local_id(0)..COLUMNS + 2).step_by(COLUMNS) {
            let (x, y) = ((left + j).clamp(1, width) - 1, (top + i).clamp(1, height) - 1);
            tile[i][j] = old[y * width + x];
        }
    }
    barrier!();
    let (x, y) = (get_global_id(0), get_global_id(1));
    if x < width && y < height {
        let (i, j) = (get_local_id(1) + 1, get_local_id(0) + 1);
        let around = tile[i - 1][j] + tile[i + 1][j] + tile[i][j - 1] + tile[i][j + 1];
        new[y * width + x] = tile[i][j] + rate * (around - 4.0 * tile[i][j]);
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (width, height) = SHAPES.choose(setup, |(width, height)| width * height * size_of::<f32>());
    let (len, grid) = (width * height, covering_2d(width, height, [COLUMNS, ROWS]));
    let plate = Plate { width, height, start: random(len, 1, signed) };
    let is_right = |i, found| is_near(found, plate.after(3, i % width, i / width), 1e-5);
    let (spare, end) = (setup.output(len, f32::NAN)?, setup.output(len, f32::NAN)?);
    Contest::new(
        (width, height, RATE, setup.input(&plate.start)?, spare, end),
        |device, (.., start, spare, end)| {
            conduct::launch(device, grid, width, height, RATE, start, end)?;
            conduct::launch(device, grid, width, height, RATE, end, spare)?;
            conduct::launch(device, grid, width, height, RATE, spare, end)
        },
        |(.., end)| ensure_sample(&end.written()?, 1 << 14, is_right),
    )
    .pocl(
        include_str!("heat.cl"),
        &[c"first", c"second", c"third"],
        [width.div_ceil(COLUMNS), height.div_ceil(ROWS)],
        [COLUMNS, ROWS],
    )
    .rayon(|(width, height, rate, start, spare, end)| {
        with_rayon(width, height, rate, start, end);
        with_rayon(width, height, rate, end, spare);
        with_rayon(width, height, rate, spare, end);
    })
    .size(format!("{width} × {height}"))
    .bytes(3 * 2 * len * size_of::<f32>())
    .measure(setup)
}

/// With no tile, and with the ends of a row apart, so that the loop over the rest is vectorised.
fn with_rayon(width: usize, height: usize, rate: f32, old: &[f32], new: &mut [f32]) {
    par_for_each!(new.par_chunks_mut(width).enumerate(), |(y, new)| {
        let row = |y: usize| &old[y * width..][..width];
        let (north, here, south) = (row(y.saturating_sub(1)), row(y), row((y + 1).min(height - 1)));
        let stepped = |here: f32, around: f32| here + rate * (around - 4.0 * here);
        for (((new, line), north), south) in
            new[1..].iter_mut().zip(here.windows(3)).zip(&north[1..]).zip(&south[1..])
        {
            *new = stepped(line[1], north + south + line[0] + line[2]);
        }
        for x in [0, width - 1] {
            let (west, east) = (here[x.saturating_sub(1)], here[(x + 1).min(width - 1)]);
            new[x] = stepped(here[x], north[x] + south[x] + west + east);
        }
    });
}

struct Plate {
    width: usize,
    height: usize,
    start: Vec<f32>,
}

impl Plate {
    fn after(&self, steps: u32, x: usize, y: usize) -> f64 {
        if steps == 0 {
            return self.start[y * self.width + x].into();
        }
        let old = |x: usize, y: usize| self.after(steps - 1, x.min(self.width - 1), y.min(self.height - 1));
        let around =
            old(x.saturating_sub(1), y) + old(x + 1, y) + old(x, y.saturating_sub(1)) + old(x, y + 1);
        f64::from(RATE) * around + (1.0 - 4.0 * f64::from(RATE)) * old(x, y)
    }
}

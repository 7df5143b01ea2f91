//! Finds the clusters of a pixel detector: the pixels of one module that touch, at a side or a corner.
//!
//! A block takes a module. It lists the pixels by column in shared memory, so that each is compared with few
//! others, and joins neighbours in a forest whose trees are the clusters.

use isokern::prelude::*;

const ROWS: usize = 160;
const COLUMNS: usize = 416;
/// The most pixels that may fire in one module.
const MOST_PIXELS: usize = 1536;
const THREADS: usize = 256;

/// A pixel that has fired. Those of a module follow each other, in any order.
#[derive(Clone, Copy, DeviceType, Columns)]
#[repr(C)]
struct Pixel {
    row: u16,
    column: u16,
    charge: u32,
}

/// A pixel in the list of its column.
#[derive(Clone, Copy, DeviceType)]
#[repr(C, align(4))]
struct Member {
    row: u16,
    /// Its place among the pixels of its module.
    place: u16,
}

/// Each pixel's parent is an earlier one of its cluster, or itself if it is the first.
type Parents = [Atomic<u32>; MOST_PIXELS];

#[device]
fn root(parents: &Parents, mut pixel: u32) -> u32 {
    loop {
        let parent = parents[pixel as usize].load();
        if parent >= pixel {
            return pixel;
        }
        pixel = parent;
    }
}

/// Joins the clusters of two pixels, while other threads join others.
#[device]
fn unite(parents: &Parents, mut earlier: u32, mut later: u32) {
    while earlier < later {
        let parent = parents[later as usize].fetch_min(earlier);
        if parent >= later {
            return;
        }
        // It had a parent already, which is still to be joined with `earlier`.
        (earlier, later) = (earlier.min(parent), earlier.max(parent));
    }
}

/// Labels each pixel with the index of its cluster's first, and counts each module's clusters.
#[kernel(block = THREADS)]
fn find_clusters(
    module_starts: &[u32],
    pixels: PixelColumns<'_>,
    labels: &mut Global<u32>,
    counts: &[Atomic<u32>],
) {
    let module = get_group_id(0);
    let (first, end) = (module_starts[module] as usize, module_starts[module + 1] as usize);
    let (pixels, labels) = (pixels.slice(first..end), &mut labels[first..end]);
    assert!(pixels.len() <= MOST_PIXELS, "module {module} has too many pixels");
    let (mut by_column, parents) = (shared!(block::Lists<Member, COLUMNS, MOST_PIXELS>), shared!(Parents));
    let own = || (get_local_id(0)..pixels.len()).step_by(THREADS);

    by_column.clear();
    for i in own() {
        by_column.count(pixels.column[i] as usize);
    }
    by_column.scan();
    for i in own() {
        by_column.fill(pixels.column[i] as usize, Member { row: pixels.row[i], place: i as u16 });
        parents[i].store(i as u32);
    }
    let by_column = by_column.finish();

    // Of two neighbours, the later joins the earlier.
    for i in own() {
        let (row, column) = (pixels.row[i], pixels.column[i] as usize);
        for &other in by_column.span(column.saturating_sub(1)..COLUMNS.min(column + 2)) {
            if other.row.abs_diff(row) <= 1 {
                unite(&parents, other.place as u32, i as u32);
            }
        }
    }
    barrier!();

    for i in own() {
        let root = root(&parents, i as u32);
        labels[i] = first as u32 + root;
        if root == i as u32 {
            counts[module].fetch_add(1);
        }
    }
}

/// Short tracks across a module, some of which meet.
fn simulate(module: usize) -> Vec<Pixel> {
    let (mut random, mut pixels) = (Philox::new(1, module as u64), Vec::<Pixel>::new());
    let mut below = |end: usize| random.next_u32() as usize % end;
    for _ in 0..25 * module {
        let (mut row, mut column) = (below(ROWS), below(COLUMNS));
        for _ in 0..=below(8) {
            if !pixels.iter().any(|it| (it.row.into(), it.column.into()) == (row, column)) {
                pixels.push(Pixel { row: row as u16, column: column as u16, charge: below(30_000) as u32 });
            }
            (row, column) =
                ((row + below(3)).saturating_sub(1).min(ROWS - 1), (column + below(2)).min(COLUMNS - 1));
        }
    }
    // The charges are random, so this shuffles them.
    pixels.sort_by_key(|pixel| pixel.charge);
    pixels
}

/// The labels of one module, by flooding from each pixel that has none yet.
fn flood(pixels: &[Pixel], first: u32) -> Vec<u32> {
    let touch = |a: Pixel, b: Pixel| a.row.abs_diff(b.row) <= 1 && a.column.abs_diff(b.column) <= 1;
    let mut labels = vec![None; pixels.len()];
    for seed in 0..pixels.len() {
        let mut front = vec![seed];
        while let Some(i) = front.pop() {
            if labels[i].is_none() {
                labels[i] = Some(first + seed as u32);
                front.extend((0..pixels.len()).filter(|&j| touch(pixels[i], pixels[j])));
            }
        }
    }
    labels.into_iter().flatten().collect()
}

fn main() -> isokern::Result<()> {
    let modules = Vec::from_iter((0..8).map(simulate));
    let mut starts = vec![0];
    for (module, pixels) in modules.iter().enumerate() {
        starts.push(starts[module] + pixels.len() as u32);
    }

    let device = Device::from_env()?;
    let pixels = ColumnBuffer::upload(&device, &modules.concat())?;
    let (mut labels, mut counts) = (device.uninit(pixels.len())?, device.zeros(modules.len())?);
    let grid = Grid::new(modules.len(), THREADS);
    find_clusters::launch(&device, grid, &device.upload(&starts)?, &pixels, &mut labels, &mut counts)?;

    let (labels, counts) = (labels.to_vec()?, counts.to_vec()?);
    for (module, pixels) in modules.iter().enumerate() {
        let (first, expected) = (starts[module], flood(pixels, starts[module]));
        assert_eq!(labels[first as usize..][..pixels.len()], expected);
        assert_eq!(counts[module] as usize, (first..).zip(expected).filter(|(i, label)| i == label).count());
        println!("module {module}: {} pixels in {} clusters", pixels.len(), counts[module]);
    }
    Ok(())
}

//! The kernel of `examples/pixel_clusters.rs`: connected pixels in each module of a detector, a module a block.

use fastrand::Rng;
use isokern::prelude::*;
use rayon::prelude::*;

use super::harness::*;
use crate::rivals::cuda::Argument;
use crate::rivals::opencl;

const MODULES: Sizes<usize> = Sizes { gpu: 1 << 15, host: 1 << 9, check: 1 << 5, quick: 5 };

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

/// A module's pixels, and for each the place of its cluster's first.
struct Module {
    pixels: Vec<Pixel>,
    labels: Vec<u32>,
}

impl Module {
    /// Short tracks, some of which meet.
    fn simulate(rng: &mut Rng) -> Self {
        const LONGEST_TRACK: usize = 8;
        let mut cells = Vec::new();
        for _ in 0..rng.usize(..=MOST_PIXELS / LONGEST_TRACK) {
            let (mut row, mut column) = (rng.usize(..ROWS), rng.usize(..COLUMNS));
            for _ in 0..rng.usize(1..=LONGEST_TRACK) {
                cells.push((row, column));
                row = (row + rng.usize(..3)).saturating_sub(1).min(ROWS - 1);
                column = (column + rng.usize(..2)).min(COLUMNS - 1);
            }
        }
        cells.sort_unstable();
        cells.dedup();
        rng.shuffle(&mut cells);
        let pixel =
            |&(row, column)| Pixel { row: row as u16, column: column as u16, charge: rng.u32(..30_000) };
        Self { pixels: cells.iter().map(pixel).collect(), labels: flood(&cells) }
    }
}

fn flood(cells: &[(usize, usize)]) -> Vec<u32> {
    // With a margin, each fired cell holds one more than its place until it is labelled.
    let mut image = vec![[0_u16; COLUMNS + 2]; ROWS + 2];
    (1..).zip(cells).for_each(|(number, &(row, column))| image[row + 1][column + 1] = number);
    let (mut labels, mut front) = (vec![0; cells.len()], Vec::new());
    for (seed, &(row, column)) in (0..).zip(cells) {
        front.push((row + 1, column + 1));
        while let Some((row, column)) = front.pop() {
            if let Some(place) = std::mem::take(&mut image[row][column]).checked_sub(1) {
                labels[usize::from(place)] = seed;
                let around = (0..9).map(|step| (row + step / 3 - 1, column + step % 3 - 1));
                front.extend(around.filter(|&(row, column)| image[row][column] != 0));
            }
        }
    }
    labels
}

impl Arguments for ColumnBuffer<Pixel> {
    fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>> {
        [Pixel::ROW, Pixel::COLUMN]
            .into_iter()
            .map(|it| Argument::address(device, &mut self.column_mut(it)))
            .collect()
    }
}

impl ForRust for ColumnBuffer<Pixel> {
    /// The rows and the columns.
    type View<'a> = [&'a [u16]; 2];

    unsafe fn view(&mut self) -> Self::View<'_> {
        // SAFETY: the caller's promise, and the buffer stays borrowed.
        [Pixel::ROW, Pixel::COLUMN].map(|it| unsafe { &*memory(&self.column_mut(it)) })
    }
}

impl ForOpenCl for ColumnBuffer<Pixel> {
    fn for_opencl(&mut self) -> Vec<opencl::Argument> {
        [Pixel::ROW, Pixel::COLUMN].map(|it| memory(&self.column_mut(it)).into()).into()
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let count = MODULES.choose(setup, |count| count * MOST_PIXELS * size_of::<Pixel>());
    let modules = Vec::from_par_iter(
        (0..count as u64).into_par_iter().map(|seed| Module::simulate(&mut Rng::with_seed(seed))),
    );
    let (mut starts, mut pixels, mut labels, mut counts) = (vec![0], Vec::new(), Vec::new(), Vec::new());
    for module in &modules {
        labels.extend(module.labels.iter().map(|label| pixels.len() as u32 + label));
        counts.push((0..).zip(&module.labels).filter(|&(place, &label)| place == label).count() as u32);
        pixels.extend_from_slice(&module.pixels);
        starts.push(pixels.len() as u32);
    }
    Contest::new(
        (
            count,
            setup.input(&starts)?,
            ColumnBuffer::upload(&setup.device, &pixels)?,
            setup.output(pixels.len(), u32::MAX)?,
            setup.output(count, u32::MAX)?,
        ),
        |device, (_, starts, pixels, labels, counts)| {
            device.fill(counts, 0)?;
            find_clusters::launch(device, Grid::new(count, THREADS), starts, pixels, labels, counts)
        },
        |(.., found_labels, found_counts)| {
            ensure_equal(&found_labels.to_vec()?, &labels)?;
            ensure_equal(&found_counts.to_vec()?, &counts)
        },
    )
    .pocl(include_str!("pixel_clusters.cl"), &[c"find_clusters"], [count, 1], [THREADS, 1])
    .rust("serial", |(_, starts, [rows, columns], labels, counts)| {
        for (ends, count) in starts.windows(2).zip(counts) {
            let own = || ends[0] as usize..ends[1] as usize;
            *count = label_serially(ends[0], &rows[own()], &columns[own()], &mut labels[own()]);
        }
    })
    .size(format!("{count} modules"))
    .items(pixels.len(), "pixels")
    .measure(setup)
}

/// Counts one module's clusters. Each pixel joins the earlier ones in the lists of three columns.
fn label_serially(first: u32, rows: &[u16], columns: &[u16], labels: &mut [u32]) -> u32 {
    const END: u16 = u16::MAX;
    let (mut heads, mut next, mut parents) = ([END; COLUMNS + 2], [END; MOST_PIXELS], [0; MOST_PIXELS]);
    for (i, (&row, &column)) in rows.iter().zip(columns).enumerate() {
        let (column, mut own) = (usize::from(column), i);
        parents[i] = i;
        for &head in &heads[column..column + 3] {
            let mut other = usize::from(head);
            while other != usize::from(END) {
                if rows[other].abs_diff(row) <= 1 {
                    let mut root = other;
                    while parents[root] != root {
                        root = parents[root];
                    }
                    parents[own.max(root)] = own.min(root);
                    own = own.min(root);
                }
                other = next[other].into();
            }
        }
        next[i] = std::mem::replace(&mut heads[column + 1], i as u16);
    }
    let mut count = 0;
    for i in 0..labels.len() {
        labels[i] = if parents[i] == i { first + i as u32 } else { labels[parents[i]] };
        count += u32::from(parents[i] == i);
    }
    count
}

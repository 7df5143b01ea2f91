//! A hand-written `Default`, `Clone`, `Ord` or `IndexMut` is called where Rust calls it.

#![allow(
    clippy::unnecessary_literal_unwrap,
    clippy::obfuscated_if_else,
    reason = "these calls are under test"
)]
#![allow(clippy::non_canonical_clone_impl, reason = "a clone that is no copy shows whether it was called")]

use std::cmp::Ordering;
use std::ops::{AddAssign, Index, IndexMut};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isokern::Real;
use isokern::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Place(u32);

#[device]
impl Default for Place {
    fn default() -> Self {
        Self(get_global_id(0) as u32 + 1)
    }
}

/// Its derive is out of the macros' sight.
#[derive(Clone, Copy, Default, DeviceType)]
#[repr(C)]
struct Stored {
    size: dim3,
    count: u32,
}

#[device]
#[derive(Default)]
struct Nested {
    places: [Place; 2],
    pair: (u32, Place),
    absent: Option<Place>,
}

#[device]
#[derive(Default)]
struct Mixed(Stored, Place);

#[device]
fn fresh<T: Default>() -> T {
    T::default()
}

#[isokern::test]
fn a_device_default_runs_in_each_thread(device: &Device) -> isokern::Result<()> {
    #[kernel]
    fn defaults(out: &mut Global<[u32; 7]>) {
        let (nested, mut taken) = (Nested { pair: (5, Place(0)), ..Default::default() }, Place(0));
        std::mem::take(&mut taken);
        out[get_global_id(0)] = [
            Place::default().0,
            fresh::<Nested>().pair.1.0,
            nested.places[1].0,
            nested.absent.unwrap_or_default().0,
            taken.0,
            fresh::<(Place, [Place; 20])>().1[19].0,
            Err::<Place, u32>(3).unwrap_or_default().0,
        ];
    }

    #[kernel]
    fn mixed(out: &mut Global<[u32; 7]>) {
        let Mixed(stored, place) = Mixed::default();
        out[get_global_id(0)] = [place.0 * stored.size.z + stored.count; 7];
    }

    // Enough threads for `cpu` to look for a proof.
    for launch in [defaults::launch, mixed::launch] {
        let mut out = device.zeros(4096)?;
        launch(device, Grid::new(16, 256), &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((1..=4096).map(|i| [i; 7])));
    }
    Ok(())
}

#[isokern::test]
fn a_default_is_not_made_unless_it_is_needed(device: &Device) -> isokern::Result<()> {
    #[device]
    struct Never(u32);

    #[device]
    impl Default for Never {
        fn default() -> Self {
            panic!("there is no default")
        }
    }

    #[kernel]
    fn present(out: &mut Global<u32>) {
        out[0] = (out[0] > 0).then_some(Never(7)).unwrap_or_default().0;
    }

    let mut out = device.upload(&[1])?;
    present::launch(device, Grid::new(1, 1), &mut out)?;
    assert_eq!(out.to_vec()?, [7]);
    present::launch(device, Grid::new(1, 1), &mut device.zeros(1)?)?;
    assert!(device.sync().unwrap_err().message().contains("there is no default"));
    Ok(())
}

#[device]
impl std::ops::Add for Stored {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { size: self.size + other.size, count: self.count + other.count }
    }
}

#[isokern::test]
fn a_dim3_is_ones_and_its_sums_start_from_zero(device: &Device) -> isokern::Result<()> {
    #[kernel(block = 4)]
    fn scan(out: &mut Global<[dim3; 4]>) {
        let one = dim3 { x: 2, ..Default::default() };
        let held = block::exclusive_sum(Stored { size: one, count: 1 }).size;
        let in_warp = warp::exclusive_sum(one) - one * warp::lane() as u32;
        out[get_local_id(0)] = [one, block::exclusive_sum(one), held, in_warp];
    }

    assert_eq!(dim3::default(), dim3(1, 1, 1));
    let mut out = device.zeros(4)?;
    scan::launch(device, Grid::new_3d(dim3::default(), dim3 { x: 4, ..Default::default() }), &mut out)?;
    let expected = (0..4).map(|i| [dim3(2, 1, 1), dim3(2 * i, i, i), dim3(2 * i, i, i), dim3(0, 0, 0)]);
    assert_eq!(out.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

#[device]
#[derive(Copy)]
struct Tag(i32);

#[device]
impl Clone for Tag {
    fn clone(&self) -> Self {
        Self(self.0 + 1000)
    }
}

/// Its derived `Clone` is a copy.
#[device]
#[derive(Clone, Copy)]
struct Copied(Tag);

#[device]
#[derive(Clone, Copy)]
struct Generic<T>(T, i32);

#[device]
#[derive(Clone)]
enum Either {
    Left(i32),
    Right(i32, [Tag; 2]),
}

#[device]
fn duplicate<T: Copy>(value: &T) -> T {
    #[allow(clippy::clone_on_copy)]
    value.clone()
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq)]
struct Corner(i32, i32);

#[device]
impl PartialOrd for Corner {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[device]
impl Ord for Corner {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }

    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.max(other.1))
    }

    fn clamp(self, low: Self, high: Self) -> Self {
        Self(self.0.clamp(low.0, high.0), self.1.clamp(low.1, high.1))
    }
}

/// Its `cmp` disagrees with its `<`, which is what `sort` goes by.
#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
struct Backwards(i32);

#[device]
#[allow(clippy::derive_ord_xor_partial_ord)]
impl Ord for Backwards {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

#[device]
fn bump(counter: &mut usize) -> usize {
    *counter += 1;
    *counter
}

#[device]
fn deposit<T: Real>(weights: [T; 4]) -> [T; 4] {
    let (mut sums, mut counter) = ([T::ZERO; 4], 0);
    sums[bump(&mut counter)] += weights[bump(&mut counter)];
    sums
}

#[device]
impl AddAssign<usize> for Tag {
    fn add_assign(&mut self, more: usize) {
        self.0 += more as i32;
    }
}

/// Its rows are short for reading, and long for writing.
#[device]
struct Rows([i32; 8]);

#[device]
impl Index<usize> for Rows {
    type Output = [i32];

    fn index(&self, _: usize) -> &[i32] {
        &self.0[..1]
    }
}

#[device]
impl IndexMut<usize> for Rows {
    fn index_mut(&mut self, start: usize) -> &mut [i32] {
        &mut self.0[start..]
    }
}

same_as_host! {
    fn a_written_clone_is_called_at_any_depth(x: i32) -> [i32; 10] {
        let tag = Tag(x);
        let either = if x > 2 { Either::Right(x, [tag, Tag(2)]) } else { Either::Left(x) };
        let from_enum = match either.clone() {
            Either::Left(value) => value,
            Either::Right(value, [first, second]) => value + first.0 + second.0,
        };
        [
            tag.clone().0, duplicate(&tag).0, duplicate(&(1, tag)).1.0, [tag; 40].clone()[39].0, (x > 1).then_some(tag).clone().map_or(0, |it| it.0),
            Copied(tag).clone().0.0, Generic(tag, 1).clone().0.0, duplicate(&&tag).0, from_enum, Clone::clone(&tag).0,
        ]
    }

    fn the_library_clones_where_std_does(x: i32) -> [i32; 7] {
        let (mut tags, mut target) = ([Tag(0); 3], Tag(0));
        tags.fill(Tag(x));
        target.clone_from(&tags[2]);
        [
            tags[0].0, tags[2].0, target.0, tags.iter().cloned().map(|it| it.0).sum(), tags.iter().copied().map(|it| it.0).sum(),
            tags.first().cloned().unwrap().0, (tags[2]..tags[2]).clone().end.0,
        ]
    }

    fn an_overridden_method_of_ord_is_called(x: i32) -> [i32; 5] {
        let (a, b) = (Corner(x, 9), Corner(2, x));
        [a.max(b).1, std::cmp::max(b, a).1, a.min(b).1, a.clamp(Corner(0, 0), Corner(3, 3)).1, (&a).max(&b).1]
    }

    fn sort_goes_by_less_than(x: i32) -> [i32; 3] {
        let mut values = [Backwards(3), Backwards(x), Backwards(1)];
        values.sort();
        [values[0].0, values[2].0, values.iter().min().unwrap().0]
    }

    fn the_sides_of_an_assignment_come_in_the_order_of_their_written_types(x: i32) -> [i32; 7] {
        let generic = deposit([1.0, 2.0, x as f32, 4.0]);
        let (mut numbers, mut tags, mut counter) = ([0; 8], [Tag(x); 8], 0);
        numbers[bump(&mut counter)] += bump(&mut counter);
        tags[bump(&mut counter)] += bump(&mut counter);
        numbers[bump(&mut counter)] += &bump(&mut counter);
        [generic[1] as i32, generic[2] as i32, numbers[2] as i32, tags[3].0, tags[4].0, numbers[5] as i32, numbers[6] as i32]
    }

    fn a_place_that_jumps_comes_before_its_value(x: i32) -> i32 {
        let (mut tags, steps) = ([Tag(0); 2], [1, 2, 3]);
        for i in 0..9 {
            tags[if i < 3 { (x & 1) as usize } else { break }] += steps[i];
        }
        tags[1].0
    }

    fn only_index_mut_gives_what_is_written(x: i32) -> [i32; 8] {
        let mut rows = Rows([0; 8]);
        rows[1][5] = x;
        rows[2][1..3].fill(x + 1);
        for value in rows[7].iter_mut() {
            *value -= 4;
        }
        rows.0
    }
}

static CALLS: AtomicU32 = AtomicU32::new(0);

#[device]
struct Counting(u32);

impl Default for Counting {
    fn default() -> Self {
        Self(CALLS.fetch_add(1, Relaxed))
    }
}

#[device]
struct Asking(u32);

impl Default for Asking {
    fn default() -> Self {
        Self(Place::default().0 * 2)
    }
}

#[device]
#[derive(Default)]
struct Around(Place, Counting);

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
struct HostOrder(u32);

#[allow(clippy::derive_ord_xor_partial_ord)]
impl Ord for HostOrder {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

#[device]
#[derive(Copy)]
struct HostClone(u32);

impl Clone for HostClone {
    fn clone(&self) -> Self {
        Self(self.0 & !64)
    }
}

#[device]
#[derive(Copy)]
struct Reused(u32);

#[device]
impl Clone for Reused {
    fn clone(&self) -> Self {
        *self
    }

    fn clone_from(&mut self, source: &Self) {
        self.0 += source.0;
    }
}

#[device]
struct Loose(u32);

#[device]
impl PartialOrd for Loose {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.partial_cmp(&other.0)
    }

    fn lt(&self, other: &Self) -> bool {
        self.0 + 2 < other.0
    }
}

#[device]
impl PartialEq for Loose {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

refusals! {
    a_host_default_that_varies_is_refused: "differs", |out| { out[0] = Counting::default().0; }
    a_host_default_that_varies_in_a_field_is_refused: "differs", |out| { out[0] = Around::default().1.0; }
    a_host_default_that_asks_for_the_thread_is_refused: "depends on the thread", |out| { out[0] = fresh::<[Asking; 1]>()[0].0; }
    a_host_clone_is_refused: "impl Clone", |out| { out[0] = duplicate(&Some(HostClone(out[1]))).unwrap().0; }
    a_host_clone_in_an_iterator_is_refused: "impl Clone", |out| { out[0] = [HostClone(out[1])].iter().cloned().count() as u32; }
    an_own_clone_from_inside_the_library_is_refused: "clone_from", |out| { [Reused(1); 2].fill(Reused(out[0])); }
    a_host_cmp_is_refused: "#[device]", |out| { out[0] = HostOrder(1).cmp(&HostOrder(out[1])) as u32; }
    the_max_of_a_host_order_is_refused: "#[device]", |out| { out[0] = HostOrder(1).max(HostOrder(out[1])).0; }
    an_own_lt_inside_a_tuple_is_refused: "`lt` of its own", |out| { out[0] = ((Loose(1), Loose(1)) < (Loose(1), Loose(out[1]))) as u32; }
}

#[isokern::test]
fn a_reference_that_may_live_across_a_barrier_is_never_stale(device: &Device) -> isokern::Result<()> {
    #[device(inline = never)]
    fn neighbours_gain(mine: &mut u32, theirs: &u32) -> u32 {
        let before = *theirs;
        barrier!();
        *mine += 5;
        barrier!();
        *theirs - before
    }

    #[kernel(block = 2)]
    fn on_one_path(alone: bool, out: &mut Global<u32>) {
        let (mut tile, t) = (shared!([u32; 2]), get_local_id(0));
        let (mut own, zero) = (0, 0);
        let [a, b] = &mut *tile;
        let (mut mine, mut theirs) = if t == 0 { (a, &*b) } else { (b, &*a) };
        *mine = 0;
        barrier!();
        if alone {
            (mine, theirs) = (&mut own, &zero);
        }
        out[t] = neighbours_gain(mine, theirs);
    }

    let mut out = device.zeros(2)?;
    on_one_path::launch(device, Grid::new(1, 2), false, &mut out)?;
    assert_eq!(out.to_vec()?, [5, 5]);
    Ok(())
}

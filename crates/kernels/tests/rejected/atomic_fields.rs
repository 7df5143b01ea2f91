use isokern::prelude::*;

#[derive(DeviceType)]
#[repr(C)]
struct Cell {
    size: Atomic<u32>,
}

#[kernel]
fn updates_what_it_may_only_read(cells: &[Cell]) {
    cells[0].size.fetch_add(1);
}

fn main() {}

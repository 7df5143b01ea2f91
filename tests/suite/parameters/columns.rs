//! Rows that are stored as one array for each field.

use isokern::Target;

use super::*;
use crate::support;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(u8)]
enum Kind {
    Noise,
    Signal,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType, Columns)]
#[repr(C)]
struct Hit {
    layer: u8,
    x: f32,
    position: float4,
    kind: Kind,
    id: u64,
    pixels: [i16; 3],
    #[atomic]
    uses: u32,
}

fn hit(i: usize) -> Hit {
    let (x, kind, pixel) = (i as f32, [Kind::Noise, Kind::Signal][i % 2], i as i16);
    let position = float4(x, -x, 0.5, 1.0);
    Hit {
        layer: i as u8,
        x,
        position,
        kind,
        id: (i as u64) << 33,
        pixels: [pixel, -pixel, 7],
        uses: i as u32,
    }
}

fn hits(rows: impl Iterator<Item = usize>) -> Vec<Hit> {
    rows.map(hit).collect()
}

#[kernel]
fn reverse(from: HitColumns<'_>, to: &mut HitColumnsMut<'_>) {
    let i = get_global_id(0);
    if i < from.len() {
        to.set_row(to.len() - 1 - i, from.row(i));
    }
}

#[kernel]
fn add_layer(hits: HitColumnsMut<'_>) {
    let i = get_global_id(0);
    if i < hits.len() {
        hits.x[i] += f32::from(hits.layer[i]);
    }
}

#[isokern::test]
fn rows_and_columns_go_there_and_back_in_one_allocation(device: &Device) -> Result<()> {
    let before = device.memory().driver_allocations;
    let mut buffer = ColumnBuffer::upload(device, &hits(0..301))?;
    assert_eq!(device.memory().driver_allocations, before + 1);
    assert_eq!(buffer.to_vec()?, hits(0..301));
    assert_eq!(buffer.slice(299..)?.column(Hit::KIND).to_vec()?, [Kind::Signal, Kind::Noise]);

    buffer.slice_mut(1..3)?.write(device, &hits(7..9))?;
    device.write(&mut buffer.slice_mut(..2)?.column_mut(Hit::LAYER), &[50, 51])?;
    let wanted = [Hit { layer: 50, ..hit(0) }, Hit { layer: 51, ..hit(7) }, hit(8), hit(3)];
    assert_eq!(buffer.slice(..4)?.to_vec()?, wanted);

    refused(buffer.slice(..302), Reason::OutOfRange);
    refused(buffer.write(device, &[]), Reason::LengthMismatch);
    refused(buffer.write(&Device::open("cpu")?, &hits(0..301)), Reason::WrongDevice);
    refused(ColumnBuffer::<Hit>::zeros(device, usize::MAX), Reason::BufferTooLarge);
    Ok(())
}

#[isokern::test]
fn kernels_take_whole_rows_of_ranges(device: &Device) -> Result<()> {
    let (from, mut to) =
        (ColumnBuffer::upload(device, &hits(0..2600))?, ColumnBuffer::upload(device, &hits(0..2505))?);
    reverse::launch(device, Grid::covering(2501), &from.slice(99..)?, &mut to.slice_mut(3..2504)?)?;
    assert_eq!(to.to_vec()?, hits((0..3).chain((99..2600).rev()).chain([2504])));

    let mut none = ColumnBuffer::zeros(device, 0)?;
    reverse::launch(device, Grid::new(1, 1), &from.slice(5..5)?, &mut none)?;
    assert_eq!(none.to_vec()?, []);
    Ok(())
}

#[isokern::test]
fn columns_are_fields_with_ranges_and_atomics(device: &Device) -> Result<()> {
    #[device(host = ModuleBuffers)]
    struct Modules<'a> {
        starts: &'a [u32],
        input: HitColumns<'a>,
        output: HitColumnsMut<'a>,
    }

    #[kernel]
    fn total(mut modules: Modules<'_>) {
        let (module, i) = (get_group_id(0), get_local_id(0));
        let input = modules.input.slice(modules.starts[module] as usize..modules.starts[module + 1] as usize);
        let output = modules.output.slice_mut(module..module + 1);
        if i < input.len() {
            output.uses[0].fetch_add(input.row(i).uses);
        }
        if i == 0 {
            output.x[0] = input.x.iter().sum();
        }
    }

    let (starts, input) = (device.upload(&[0, 3, 3, 7])?, ColumnBuffer::upload(device, &hits(0..7))?);
    let mut modules = ModuleBuffers { starts, input: &input, output: ColumnBuffer::zeros(device, 3)? };
    total::launch(device, Grid::new(3, 4), &mut modules)?;
    assert_eq!(modules.output.column(Hit::USES).to_vec()?, [3, 0, 18]);
    assert_eq!(modules.output.column(Hit::X).to_vec()?, [3.0, 0.0, 18.0]);
    Ok(())
}

#[isokern::test]
fn a_row_may_be_generic_and_need_not_be_stored(device: &Device) -> Result<()> {
    #[device]
    #[derive(Clone, Copy, Debug, PartialEq, Columns)]
    struct Pair<T, const N: usize> {
        len: T,
        rest: [T; N],
    }

    #[kernel]
    fn spread<T: DeviceType, const N: usize>(mut pairs: PairColumnsMut<'_, T, N>) {
        let len = pairs.len[get_global_id(0)];
        pairs.set_row(get_global_id(0), Pair { len, rest: [len; N] });
    }

    let mut pairs = ColumnBuffer::upload(device, &[Pair { len: 3_u16, rest: [0, 0] }])?;
    spread::launch(device, Grid::new(1, 1), &mut pairs)?;
    assert_eq!(pairs.to_vec()?, [Pair { len: 3, rest: [3, 3] }]);
    Ok(())
}

macro_rules! wide {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, DeviceType, Columns)]
        #[repr(C)]
        struct Wide { $($name: u32),* }

        fn wide(first: u32) -> Wide {
            let mut values = first..;
            Wide { $($name: values.next().unwrap()),* }
        }
    };
}

with_100_names!(wide);

#[kernel]
fn copy(from: WideColumns<'_>, mut to: WideColumnsMut<'_>) {
    to.set_row(get_global_id(0), from.row(get_global_id(0) + 1));
}

#[test]
fn the_gpus_compilers_take_200_columns() {
    support::compiles(copy::kernel());
}

#[isokern::test]
fn a_kernel_may_use_200_columns(device: &Device) -> Result<()> {
    let (from, mut to) =
        (ColumnBuffer::upload(device, &[0, 1000, 2000].map(wide))?, ColumnBuffer::uninit(device, 2)?);
    copy::launch(device, Grid::new(1, 2), &from, &mut to)?;
    assert_eq!(to.to_vec()?, [1000, 2000].map(wide));
    Ok(())
}

#[test]
fn a_gpu_reads_only_the_columns_that_are_used() {
    #[kernel]
    fn pick(hits: HitColumns<'_>, out: &mut Global<f32>) {
        out[get_global_id(0)] = hits.row(get_global_id(0)).x;
    }

    let Some(source) = support::emit(pick::kernel(), Target::Cuda) else { return };
    let columns = ["layer", "x", "position", "kind", "id", "pixels", "uses"];
    let read = Vec::from_iter(columns.into_iter().filter(|name| source.contains(&format!("hits_{name}_"))));
    assert_eq!(read, ["x"], "{source}");
}

#[isokern::test]
fn graphs_and_the_autotuner_take_columns(device: &Device) -> Result<()> {
    let mut buffer = ColumnBuffer::upload(device, &hits(0..3))?;
    device.autotune(|stream| add_layer::launch(stream, Grid::covering(2), &mut buffer.slice_mut(1..)?))?;
    assert_eq!(buffer.to_vec()?, hits(0..3));

    let graph = device.capture(|stream| {
        let mut own = ColumnBuffer::upload(stream, &hits(4..7))?;
        add_layer::launch(stream, Grid::covering(3), &mut own)?;
        reverse::launch(stream, Grid::covering(3), &own, &mut buffer)
    })?;
    graph.launch().and(graph.launch())?;
    assert_eq!(buffer.column(Hit::X).to_vec()?, [12.0, 10.0, 8.0]);
    Ok(())
}

#[isokern::test]
fn a_fault_marks_every_column_until_all_rows_are_replaced(device: &Device) -> Result<()> {
    let (from, mut to) = (ColumnBuffer::upload(device, &hits(0..3))?, ColumnBuffer::zeros(device, 2)?);
    reverse::launch(device, Grid::covering(3), &from, &mut to)?;
    let error = refused(device.sync(), Reason::KernelFault);
    assert!(
        error.fault().unwrap().file.ends_with("parameters/columns.rs")
            && error.fault().unwrap().function == "reverse",
        "{error}"
    );
    to.slice_mut(..1)?.write(device, &hits(0..1))?;
    assert!(is_marked(&to.column(Hit::ID)) && !is_marked(&from.column(Hit::ID)));
    to.write(device, &hits(0..2))?;
    assert!(!is_marked(&to.column(Hit::ID)));
    Ok(())
}

#[test]
fn check_knows_which_columns_are_written() -> Result<()> {
    let device = Device::open("check")?;
    let mut buffer = ColumnBuffer::<Hit>::uninit(&device, 1)?;
    device.fill(&mut buffer.column_mut(Hit::X), 1.0)?;
    add_layer::launch(&device, Grid::new(1, 1), &mut buffer)?;
    let error = refused(device.sync(), Reason::KernelFault);
    assert!(error.message().contains("`hits.layer[0]`"), "{error}");
    device.fill(&mut buffer.column_mut(Hit::LAYER), 2)?;
    add_layer::launch(&device, Grid::new(1, 1), &mut buffer)?;
    device.sync()
}

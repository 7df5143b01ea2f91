//! A struct of buffers as one parameter.

use std::sync::Arc;

use isokern::{Backend, FaultKind};

use super::*;
use crate::support;

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Calibration {
    gains: [u32; 200],
    pedestal: u8,
}

#[device(host = ConditionBuffers)]
#[derive(Clone, Copy)]
struct Conditions<'a> {
    channels: &'a [u8],
    calibration: &'a Calibration,
}

#[device(host = EventBuffers)]
struct Event<'a, 'b> {
    hits: &'a [u32],
    is_enabled: bool,
    conditions: Conditions<'b>,
    charges: &'a mut Global<u32>,
    spare: &'a mut Global<u32>,
    first: usize,
    total: &'a [Atomic<u32>],
}

#[device]
impl Event<'_, '_> {
    fn charge(&self, i: usize) -> u32 {
        let Conditions { channels, calibration } = self.conditions;
        self.hits[i] * calibration.gains[channels[i] as usize] + u32::from(calibration.pedestal)
    }

    #[inline(never)]
    fn record(&mut self, i: usize) {
        let charge = self.charge(i);
        self.charges[i] = charge;
        self.total[0].fetch_add(charge);
    }
}

#[kernel]
fn by_value(mut event: Event<'_, '_>) {
    let i = event.first + get_global_id(0);
    if event.is_enabled && i < event.hits.len() {
        event.record(i);
    }
}

#[kernel]
fn by_reference(
    step: usize,
    event: &mut Event<'_, '_>,
    #[shared] tile: &mut View<usize>,
    #[specialize] skip: usize,
) {
    tile[get_local_id(0)] = get_local_id(0) * step + skip;
    barrier!();
    event.record(tile[get_local_size(0) - 1 - get_local_id(0)]);
}

fn conditions(device: &Device, len: usize) -> Result<ConditionBuffers> {
    let calibration = Calibration { gains: std::array::from_fn(|i| 10 * i as u32), pedestal: 5 };
    Ok(ConditionBuffers {
        channels: device.upload(&Vec::from_iter((0..len).map(|i| (i % 200) as u8)))?,
        calibration,
    })
}

fn event(device: &Device, len: usize) -> Result<EventBuffers> {
    Ok(EventBuffers {
        hits: device.upload(&Vec::from_iter(0..len as u32))?,
        is_enabled: true,
        conditions: conditions(device, len)?,
        charges: device.zeros(len)?,
        spare: device.zeros(1)?,
        first: 0,
        total: device.zeros(1)?,
    })
}

fn charge(i: u32) -> u32 {
    i * 10 * (i % 200) + 5
}

#[isokern::test]
fn one_value_owns_the_buffers(device: &Device) -> Result<()> {
    // Enough threads for `cpu` to prove the launch.
    let mut event = event(device, 2500)?;
    by_value::launch(device, Grid::covering(2500), &mut event)?;
    assert_eq!(event.charges.to_vec()?, Vec::from_iter((0..2500).map(charge)));
    assert_eq!(event.total.to_vec()?, [(0..2500).map(charge).sum::<u32>()]);
    Ok(())
}

#[isokern::test]
fn each_field_may_borrow_among_other_parameters(device: &Device) -> Result<()> {
    let (hits, mut charges, mut spare) =
        (device.upload(&[9, 0, 1, 2, 3])?, device.zeros(6)?, device.zeros(0)?);
    let mut event = EventBuffers {
        hits: hits.slice(1..)?,
        is_enabled: false,
        conditions: Arc::new(conditions(device, 4)?),
        charges: charges.slice_mut(2..)?,
        spare: &mut spare,
        first: 0,
        total: device.zeros(1)?,
    };
    by_value::launch(device, Grid::covering(4), &mut event)?;
    by_reference::launch(device, Grid::new(1, 2), 2, &mut event, 2, 1)?;
    assert_eq!(event.total.to_vec()?, [charge(1) + charge(3)]);
    assert_eq!(charges.to_vec()?, [0, 0, 0, charge(1), 0, charge(3)]);
    Ok(())
}

#[isokern::test]
fn a_struct_that_is_only_read_is_shared(device: &Device) -> Result<()> {
    #[kernel]
    fn both(a: Conditions<'_>, b: &Conditions<'_>, out: &mut Global<u32>) {
        out[0] = a.calibration.gains[b.channels[7] as usize] + a.channels.len() as u32;
    }

    let (conditions, mut out) = (conditions(device, 9)?, device.zeros(1)?);
    both::launch(device, Grid::new(1, 1), &conditions, &conditions, &mut out)?;
    assert_eq!(out.to_vec()?, [79]);
    Ok(())
}

#[isokern::test]
fn generics_and_tensors_are_inferred(device: &Device) -> Result<()> {
    #[device(host = ImageBuffers)]
    struct Images<'a, T, const N: usize>(
        TensorView<&'a [T], 2>,
        TensorView<&'a mut Global<T>, 2>,
        [usize; N],
    );

    #[kernel]
    fn transpose<T: DeviceType>(mut images: Images<'_, T, 1>) {
        let (row, column) = (get_group_id(0), get_local_id(0));
        images.1[[column + images.2[0], row]] = images.0[[row, column]];
    }

    #[kernel]
    fn corner<T: DeviceType>(image: TensorView<&[T], 2>, out: &mut Global<T>) {
        out[0] = image[[image.shape()[0] - 1, 0]];
    }

    let input = device.upload(&[1_i16, 2, 3, 4, 5, 6])?;
    let mut images =
        ImageBuffers(TensorView::new(&input, [2, 3]), TensorView::new(device.zeros(8)?, [4, 2]), [1]);
    transpose::launch(device, Grid::new(2, 3), &mut images)?;
    assert_eq!(images.1.elements().to_vec()?, [0, 0, 1, 4, 2, 5, 3, 6]);
    let mut out = device.zeros(1)?;
    corner::launch(device, Grid::new(1, 1), &images.1, &mut out)?;
    assert_eq!(out.to_vec()?, [3]);
    Ok(())
}

#[isokern::test]
fn a_buffer_may_be_chosen_at_run_time(device: &Device) -> Result<()> {
    #[kernel]
    fn choose(event: Event<'_, '_>) {
        let target = if event.is_enabled { event.spare } else { event.charges };
        target[0] = 7;
    }

    let mut event = event(device, 1)?;
    choose::launch(device, Grid::new(1, 1), &mut event)?;
    assert_eq!([event.spare.to_vec()?, event.charges.to_vec()?], [[7], [0]]);
    event.is_enabled = false;
    choose::launch(device, Grid::new(1, 1), &mut event)?;
    assert_eq!(event.charges.to_vec()?, [7]);
    Ok(())
}

#[isokern::test]
fn containers_are_fields(device: &Device) -> Result<()> {
    #[device(host = GraphBuffers)]
    struct Graph<'a, T: isokern::Element> {
        nodes: &'a mut Global<T>,
        edges: isokern::Appender<'a, u32>,
    }

    #[kernel]
    fn link(mut graph: Graph<'_, AtomicVec<u32, 4>>) {
        graph.nodes[1].push(7);
        graph.edges.push(8);
    }

    #[kernel]
    fn degree(graph: &Graph<'_, AtomicVec<u32, 4>>, out: &mut Global<u32>) {
        out[0] = graph.nodes[1].len() as u32;
    }

    let mut graph: GraphBuffers<_> =
        GraphBuffers { nodes: device.zeros(2)?, edges: isokern::AppendBuffer::new(device, 4)? };
    let mut out = device.zeros(1)?;
    link::launch(device, Grid::new(1, 3), &mut graph)?;
    degree::launch(device, Grid::new(1, 1), &mut graph, &mut out)?;
    assert_eq!((out.to_vec()?, graph.edges.to_vec()?), (vec![3], vec![8; 3]));
    Ok(())
}

macro_rules! wide {
    ($($name:ident)*) => {
        #[device(host = WideBuffers)]
        struct Wide<'a> { $($name: &'a mut Global<u32>),* }

        impl WideBuffers {
            /// The first has 3,000 elements, and each has one more than that before it. They hold their lengths.
            fn new(device: &Device) -> Result<Self> {
                let mut lengths = 3000_u32..;
                Ok(Self { $($name: lengths.next().map(|len| device.upload(&vec![len; len as usize])).unwrap()?),* })
            }
        }
    };
}

with_100_names!(wide);

#[isokern::test]
fn a_launch_binds_only_what_it_uses_of_100_buffers(device: &Device) -> Result<()> {
    #[device(inline = never)]
    fn sum(wide: &Wide<'_>, i: usize) -> u32 {
        wide.a0[i] + wide.j9[i] + wide.c0.len() as u32
    }

    #[kernel]
    fn add(wide: Wide<'_>) {
        let i = get_global_id(0);
        if i < wide.e5.len() && i < wide.a0.len() {
            wide.e5[i] = sum(&wide, i);
        }
    }

    let mut wide = WideBuffers::new(device)?;
    // A launch refuses to bind a buffer of another device.
    let other = Device::open("cpu")?;
    (wide.b0, wide.c0) = (other.zeros(1)?, other.zeros(4000)?);
    add::launch(device, Grid::covering(3000), &mut wide)?;
    assert_eq!(wide.e5.to_vec()?, [&[3000 + 3099 + 4000; 3000][..], &[3045; 45]].concat());
    wide.j9 = other.zeros(3000)?;
    let error = refused(add::launch(device, Grid::covering(3000), &mut wide), Reason::WrongDevice);
    assert!(error.message().contains("`wide.j9` of kernel `add`"), "{error}");
    Ok(())
}

#[kernel]
fn copy_to_spare(event: Event<'_, '_>) {
    event.spare[event.first] = event.charges[0];
}

#[isokern::test]
fn a_fault_marks_only_what_the_kernel_writes(device: &Device) -> Result<()> {
    let mut event = EventBuffers { first: 1, ..event(device, 1)? };
    copy_to_spare::launch(device, Grid::new(1, 1), &mut event)?;
    let error = refused(device.sync(), Reason::KernelFault);
    assert!(error.message().contains("index 1 is out of bounds for `event.spare`"), "{error}");
    assert_eq!([&event.spare, &event.charges, &event.total].map(|it| is_marked(it)), [true, false, false]);

    // Nor does a mark pass on from a buffer that the kernel leaves alone.
    event.first = 0;
    by_value::launch(device, Grid::new(1, 1), &mut event)?;
    assert!(!is_marked(&event.charges));
    Ok(())
}

#[isokern::test]
fn a_graph_holds_only_the_buffers_that_it_uses(device: &Device) -> Result<()> {
    let mut event = event(device, 1)?;
    let graph = device.capture(|stream| {
        copy_to_spare::launch(stream, Grid::new(1, 1), &mut event)?;
        refused(event.spare.to_vec(), Reason::NotCapturable);
        assert_eq!([event.charges.to_vec()?, event.total.to_vec()?], [[0], [0]]);
        Ok(())
    })?;
    for value in [4, 6] {
        device.create_stream()?.fill(&mut event.charges, value)?;
        graph.launch()?;
        assert_eq!(event.spare.to_vec()?, [value]);
    }
    Ok(())
}

#[test]
fn check_names_the_field() -> Result<()> {
    let device = support::devices().into_iter().find(|it| it.info().backend == Backend::Check).unwrap();
    let fault = |event: &mut EventBuffers, kernel: fn(&Device, &mut EventBuffers) -> Result<()>| {
        kernel(&device, event).unwrap();
        refused(device.sync(), Reason::KernelFault).fault().unwrap().clone()
    };
    let race =
        fault(&mut event(&device, 1)?, |device, it| copy_to_spare::launch(device, Grid::new(2, 1), it));
    assert!(race.kind == FaultKind::DataRace && race.message.contains("`event.spare[0]`"), "{race}");

    let mut event = event(&device, 1)?;
    event.conditions.channels = device.uninit(1)?;
    let unwritten = fault(&mut event, |device, it| by_value::launch(device, Grid::new(1, 1), it));
    assert!(unwritten.message.contains("`event.conditions.channels[0]`"), "{unwritten}");
    Ok(())
}

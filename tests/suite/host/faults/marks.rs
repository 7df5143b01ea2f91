//! Which data a fault marks.

use isokern::Backend;

use super::*;
use crate::host::kernels::accumulate;
use crate::support;

#[isokern::test]
fn a_pipeline_of_streams_gives_no_spoilt_result(device: &Device) -> Result<()> {
    let (transfers, compute) = (device.create_stream()?, device.create_stream()?);
    let (mut result, mut copy, mut host) = (device.zeros(4)?, device.zeros(4)?, device.pinned(4)?);
    store_at::launch(&compute, Grid::new(1, 4), 2, &mut result)?;
    transfers.download_async(&result, &mut host)?;
    transfers.copy(&result, &mut copy)?;
    device.sync()?;

    assert_eq!(on_another_thread(|| labels(copy.to_vec())), [4]);
    assert_eq!(labels(host.as_slice()), [4]);
    // This thread has been given the fault, so it may see the partial results.
    let partial = [host.as_slice()?.to_vec(), copy.to_vec()?, result.to_vec()?];
    assert!(partial[0][..2] == [0, 0] && partial.iter().all(|values| *values == partial[0]));
    assert_eq!(on_another_thread(|| labels(host.as_slice())), [4]);
    compute.sync().and(transfers.sync())
}

#[isokern::test]
fn marks_pass_from_inputs_to_outputs_only(device: &Device) -> Result<()> {
    let streams = [device.create_stream()?, device.create_stream()?];
    let [mut first, mut second, mut sum, mut earlier, mut later, sound] =
        [(); 6].map(|()| device.zeros(1).unwrap());
    streams[1].copy(&first, &mut earlier)?;
    spoil(&streams[0], 11, &mut first)?;
    spoil(device, 12, &mut second)?;
    for input in [&first, &sound, &second] {
        accumulate::launch(&streams[1], Grid::new(1, 1), input, &mut sum)?;
    }
    streams[0].copy(&sum, &mut later)?;
    // The copies have already read what these clear.
    device.fill(&mut sum, 0)?;
    streams[1].fill(&mut first, 0)?;

    assert_eq!([&first, &sum, &earlier, &sound].map(|buffer| marks(buffer)), [NONE; 4]);
    assert_eq!(marks(&second), [12]);
    let mut both = marks(&later);
    both.sort();
    assert_eq!(both, [11, 12]);
    Ok(())
}

#[isokern::test]
fn only_a_full_overwrite_clears_a_mark(device: &Device) -> Result<()> {
    type Overwrite<'a> = &'a dyn Fn(&mut DeviceSlice<u32>) -> Result<()>;

    let (sound, pinned) = (device.zeros(4)?, device.pinned(4)?);
    let overwrites: [Overwrite<'_>; 4] = [
        &|to| device.fill(to, 7),
        &|to| device.write(to, &[7; 4][..to.len()]),
        &|to| device.copy(&sound.slice(..to.len())?, to),
        &|to| device.upload_async(&pinned, to),
    ];
    for overwrite in overwrites {
        let mut buffer = device.zeros(4)?;
        spoil(device, 9, &mut buffer.slice_mut(..1)?)?;
        overwrite(&mut buffer.slice_mut(..3)?)?;
        store_at::launch(device, Grid::new(1, 4), 0, &mut buffer)?;
        assert_eq!([marks(&buffer), marks(&buffer.slice(3..)?)], [[9], [9]]);
        overwrite(&mut buffer.slice_mut(..)?)?;
        assert_eq!(marks(&buffer), NONE);
    }
    Ok(())
}

#[isokern::test]
fn a_fill_in_several_pieces_clears_a_mark(device: &Device) -> Result<()> {
    #[kernel]
    fn store_pair(index: usize, output: &mut Global<[u32; 2]>) {
        output[index] = [0; 2];
    }

    let mut buffer = device.zeros(600_000)?;
    store_pair::launch(device, Grid::new(1, 1), 600_000, &mut buffer)?;
    assert_eq!(marks(&buffer), [600_000]);
    device.fill(&mut buffer, [1, 2])?;
    assert!(on_another_thread(|| buffer.to_vec())? == vec![[1, 2]; 600_000]);
    Ok(())
}

#[isokern::test]
fn memory_from_the_pool_is_unmarked(device: &Device) -> Result<()> {
    let makers: [&dyn Fn() -> Result<Buffer<u32>>; 3] =
        [&|| device.zeros(3), &|| device.uninit(3), &|| device.upload(&[1; 3])];
    for make in makers {
        let (mut spoilt, mut pinned) = (device.zeros(4)?, device.pinned(4)?);
        spoil(device, 9, &mut spoilt)?;
        device.download_async(&spoilt, &mut pinned)?;
        drop((spoilt, pinned));
        let (buffer, pinned) = (make()?, device.pinned::<u32>(4)?);
        assert_eq!(marks(&buffer), NONE);
        assert!(on_another_thread(|| pinned.as_slice().is_ok()));
        assert_eq!(labels(device.sync()), [9]);
    }
    assert_eq!(device.memory().driver_allocations, 1);
    Ok(())
}

#[isokern::test]
fn pinned_memory_carries_a_mark_both_ways(device: &Device) -> Result<()> {
    let (mut spoilt, mut back, sound, mut pinned) =
        (device.zeros(2)?, device.zeros(2)?, device.zeros(2)?, device.pinned(2)?);
    spoil(device, 9, &mut spoilt)?;
    device.download_async(&spoilt, &mut pinned)?;
    device.download_async(&sound.slice(..1)?, &mut pinned)?;
    device.create_stream()?.upload_async(&pinned, &mut back)?;
    assert_eq!(marks(&back), [9]);

    assert_eq!(labels(pinned.as_mut_slice()), [9]);
    pinned.as_mut_slice()?.fill(3);
    device.upload_async(&pinned, &mut back)?;
    assert_eq!(marks(&back), NONE);

    device.download_async(&spoilt, &mut pinned)?;
    device.download_async(&sound, &mut pinned)?;
    assert!(on_another_thread(|| pinned.as_slice().is_ok()));
    Ok(())
}

#[isokern::test]
fn each_launch_of_a_graph_marks_only_its_own_results(device: &Device) -> Result<()> {
    let (mut index, zero) = (device.zeros(1)?, device.zeros(1)?);
    let (mut output, mut unrelated) = (device.zeros(1)?, device.zeros(1)?);
    let graph = device.capture(|queue| {
        let mut scratch = queue.zeros(1)?;
        store_where_told::launch(queue, Grid::new(1, 1), &zero, &mut unrelated)?;
        store_where_told::launch(queue, Grid::new(1, 1), &index, &mut scratch)?;
        queue.copy(&scratch, &mut output)
    })?;
    let other =
        device.capture(|queue| store_where_told::launch(queue, Grid::new(1, 1), &zero, &mut unrelated))?;
    let (reader, indices) = (device.create_stream()?, [0, 5, 0, 0, 6, 7, 0]);
    for _ in 0..2 {
        let mut results = Vec::new();
        for value in indices {
            device.fill(&mut index, value)?;
            graph.launch().and_then(|()| other.launch())?;
            store_where_told::launch(device, Grid::new(1, 1), &zero, &mut unrelated)?;
            let mut result = reader.zeros(1)?;
            reader.copy(&output, &mut result)?;
            results.push(result);
        }
        for (value, result) in indices.into_iter().zip(results) {
            assert_eq!(marks(&result), Vec::from_iter((value > 0).then_some(value as usize)));
        }
        assert_eq!(marks(&unrelated), NONE);
    }
    Ok(())
}

#[isokern::test]
fn a_graph_passes_on_the_marks_of_its_inputs(device: &Device) -> Result<()> {
    let (mut input, mut output) = (device.zeros(1)?, device.zeros(1)?);
    let graph = device.capture(|queue| queue.copy(&input, &mut output))?;
    let producer = device.create_stream()?;
    spoil(&producer, 9, &mut input)?;
    graph.launch()?;
    assert_eq!(marks(&output), [9]);
    producer.fill(&mut input, 0)?;
    graph.launch()?;
    assert_eq!(marks(&output), NONE);
    Ok(())
}

#[isokern::test]
fn a_line_that_panics_marks_the_data(device: &Device) -> Result<()> {
    #[kernel]
    fn print_wide(width: usize, output: &mut Global<u32>) {
        println!("{:1$}", output[0], width);
    }

    let mut buffer = device.zeros(1)?;
    print_wide::launch(device, Grid::new(1, 1), 70_000, &mut buffer)?;
    refused(on_another_thread(|| buffer.to_vec()), Reason::KernelFault);
    Ok(())
}

#[test]
fn foreign_work_mixes_the_marks_of_the_buffers_that_it_borrows() {
    let has_pointers = |device: &Device| matches!(device.info().backend, Backend::Cuda | Backend::Hip);
    for device in support::devices().into_iter().filter(has_pointers) {
        let stream = device.create_stream().unwrap();
        let [mut input, mut output, mut apart] = [(); 3].map(|()| device.zeros(1).unwrap());
        spoil(&device, 9, &mut input).unwrap();
        // SAFETY: no work uses the addresses.
        unsafe {
            let lend_both =
                stream.with_raw_pointer(&mut input, |_| stream.with_raw_pointer(&mut output, drop));
            lend_both.flatten().and_then(|()| stream.with_raw_pointer(&mut apart, drop)).unwrap();
        }
        assert_eq!(labels(stream.sync()), [9]);
        assert_eq!([marks(&input), marks(&output), marks(&apart)], [vec![9], vec![9], vec![]]);
    }
}

//! Opening and listing devices.

use isokern::{Backend, Buffer, Device, DeviceOptions, Event, Graph, PinnedBuffer, Reason, Stream};

use super::refused;
use crate::support;

#[test]
fn bad_names_and_options_are_refused() {
    for name in ["", "gpu", "cuda:", "cuda:x", "cpu:-1", "cpu:0:0"] {
        refused(Device::open(name), Reason::UnknownDevice);
    }
    for device in support::devices() {
        refused(Device::open(&format!("{}:999", device.info().backend)), Reason::NoSuchDevice);
    }
    for threads in [0, 65] {
        refused(
            Device::open_with("check", &DeviceOptions::default().warp_size(threads)),
            Reason::InvalidSetting,
        );
    }
}

#[test]
fn the_list_accounts_for_every_backend() {
    let list = Device::list();
    for &backend in Backend::ALL {
        let mut listed =
            list.devices.iter().map(|it| it.backend).chain(list.absent.iter().map(|it| it.backend));
        assert!(listed.any(|listed| listed == backend), "{backend}");
    }
    for info in &list.devices {
        assert_eq!(Device::open(&info.id).unwrap().info().name, info.name);
    }
    for absent in &list.absent {
        if list.devices.iter().all(|info| info.backend != absent.backend) {
            assert_eq!(Device::open(absent.backend.name()).unwrap_err().reason(), absent.reason);
        }
    }
    let json = serde_json::to_value(&list).unwrap();
    assert!(json["devices"].as_array().unwrap().iter().any(|device| device["backend"] == "cpu"));
}

#[test]
fn handles_can_be_shared_between_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Device, Stream, Event, Graph, Buffer<f32>, PinnedBuffer<f32>, isokern::Error)>();
    for device in support::devices() {
        let clone = device.clone();
        let mut buffer = std::thread::spawn(move || clone.upload(&[1_u32, 2]).unwrap()).join().unwrap();
        device.fill(&mut buffer, 3).unwrap();
        assert_eq!(buffer.to_vec().unwrap(), [3, 3], "{device}");
    }
}

#[test]
fn the_manual_lists_every_reason_with_its_remedy() {
    let manual = include_str!("../../../docs/errors.md");
    for reason in Reason::ALL {
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{}` |", reason.code())));
        assert!(row.is_some_and(|row| row.contains(reason.remedy())), "{}", reason.code());
    }
}

#[test]
fn backends_and_reasons_show_their_names() {
    for &backend in Backend::ALL {
        assert_eq!(backend.to_string().to_uppercase().parse::<Backend>().unwrap(), backend);
    }
    refused("cuda:0".parse::<Backend>(), Reason::InvalidArgument);
    assert_eq!(Reason::OutOfMemory.to_string(), "out-of-memory");
}

//! The log, as an application's `tracing` subscriber sees it.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use isokern::prelude::*;
use isokern_kernels::primitives::{Sum, reduce};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber};

use super::kernels::store_at;
use crate::support;

#[derive(Default)]
struct Transcript(Mutex<String>);

impl Subscriber for Transcript {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "isokern"
    }

    fn event(&self, event: &Event<'_>) {
        let mut text = self.0.lock().unwrap();
        write!(text, "\n{}", event.metadata().level()).unwrap();
        event.record(&mut |field: &Field, value: &dyn Debug| write!(text, " {field}={value:?}").unwrap());
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_subscriber_sees_launches_faults_and_refusals() {
    // While only one subscriber exists, `tracing` asks just the thread that first reaches an event
    // whether it is wanted, and that may be another test's.
    let _second = Dispatch::new(Transcript::default());
    let (device, transcript) = (support::open("cpu").unwrap(), Arc::new(Transcript::default()));
    tracing::subscriber::with_default(transcript.clone(), || {
        store_at::launch(&device, Grid::new(1, 2), 0, &mut device.zeros(1).unwrap()).unwrap();
        device.sync().unwrap_err();
        reduce(&device, &device.zeros::<u32>(3).unwrap(), &mut device.zeros(2).unwrap(), Sum).unwrap_err();
    });
    let text = transcript.0.lock().unwrap();
    let has = |parts: [&str; 3]| text.lines().any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(has(["TRACE", r#"kernel="store_at""#, "block=2x1x1"]), "{text}");
    assert!(has(["ERROR", r#"device="cpu""#, "code=kernel-fault"]), "{text}");
    assert!(has(["ERROR", "code=invalid-argument", "`reduce` needs"]), "{text}");
}

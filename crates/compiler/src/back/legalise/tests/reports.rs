//! Several launches that fault into one record buffer.

use super::*;
use crate::ir::Statement;

/// A stream whose kernel faults in its threads from the third on, with the arguments that it is given.
struct Stream {
    legal: Kernel,
    program: Program,
    records: Vec<u8>,
}

impl Stream {
    fn new(arguments: usize) -> Self {
        let mut b = start();
        let (site, id) = (add_site(&mut b, Event::DivisionByZero), global_id(&mut b));
        let holds = b.less(id, 2_u32);
        b.push(Statement::Check { holds, arguments: vec![id; arguments], site });
        let target = target(Dialect::Cuda, Features::NATIVE, 4);
        let mut legal = super::super::run(b.finish(), &target).unwrap().kernel;
        add_buffer(&mut legal, 4);
        add_buffer(&mut legal, 4);
        Self { program: Program::new(legal.clone()), legal, records: vec![0; records::BYTES as usize] }
    }

    fn launch(&mut self, serial: u32) {
        let mut arguments = vec![0; self.legal.signature.size() as usize];
        arguments[Signature::LAUNCH_SERIAL as usize..][..4].copy_from_slice(&serial.to_le_bytes());
        arguments[Signature::NUM_GROUPS as usize] = 1;
        let mut alarm = [0; 4];
        let mut memory =
            [&mut self.records[..], &mut alarm].map(|bytes| Memory::Write { bytes, written: None });
        let outcome = self.program.run(&Settings::default(), [1; 3], [4, 1, 1], &arguments, &mut memory);
        assert!(outcome.fault.is_none() && alarm[0] == 1);
    }

    /// Each launch's serial, and its fault's thread unless that found no room.
    fn faults(&self) -> Vec<(u32, Option<u64>)> {
        let faults = decode(&self.records, &self.legal).into_iter();
        faults.map(|(launch, it)| (launch.serial, it.fault.unwrap().arguments.first().copied())).collect()
    }
}

#[test]
fn the_launches_of_a_graph_are_told_apart_by_its_counter() {
    let mut stream = Stream::new(1);
    for count in [0_u32, 3, u32::MAX] {
        stream.records[records::GRAPH_COUNTER_OFFSET as usize..].copy_from_slice(&count.to_le_bytes());
        stream.launch(records::IN_GRAPH | 2);
    }
    stream.launch(2);
    let serials = [records::IN_GRAPH | 2, records::IN_GRAPH | 5, records::IN_GRAPH | 1, 2];
    assert_eq!(stream.faults(), serials.map(|serial| (serial, Some(2))));
}

#[test]
fn a_launch_whose_message_finds_no_room_is_still_known_to_have_faulted() {
    let mut stream = Stream::new(1000);
    (1..=250).for_each(|serial| stream.launch(serial));
    let faults = stream.faults();
    assert!(faults.iter().map(|&(serial, _)| serial).eq(1..=250));
    let kept = faults.iter().take_while(|(_, thread)| *thread == Some(2)).count();
    assert!(
        (100..250).contains(&kept) && faults[kept..].iter().all(|(_, thread)| thread.is_none()),
        "{kept}"
    );
}

//! What is ordered, and what is not.

use super::*;
use crate::ir::BinaryOp::{Sub, Xor};
use crate::ir::{AtomicOp as Atomic, WarpOp};

/// Each thread writes its own word of shared memory, and then reads that of `thread ^ distance`.
fn exchange(distance: u32, between: impl FnOnce(&mut Builder)) -> Program {
    program(|b, out| {
        let (thread, id, tile) = (b.thread(), b.global_id(), b.shared());
        b.write(&tile, thread, id);
        between(b);
        let other = b.with(Xor, thread, distance);
        let value = b.read(&tile, other);
        b.write(out, id, value);
    })
}

#[test]
fn a_barrier_orders_its_own_scope() {
    assert_eq!(clean(&exchange(64, |b| b.sync(Scope::Block)), 3, 128)[130], 194);
    clean(&exchange(31, |b| b.sync(Scope::Warp)), 3, 128);
    finds(Finding::DataRace, &exchange(32, |b| b.sync(Scope::Warp)), 3, 128);
    finds(Finding::DataRace, &exchange(64, |_| {}), 3, 128);
    finds(Finding::DataRace, &exchange(1, |b| b.fence_if(true)), 3, 128);
    let votes = exchange(1, |b| {
        let site = b.here();
        b.compute(Scalar::U64, Expr::Warp(WarpOp::Ballot, vec![true.into()], site));
    });
    finds(Finding::DataRace, &votes, 1, 32);
}

#[test]
fn a_race_names_both_accesses() {
    let line = line!();
    let program = program(|b, out| {
        let id = b.global_id();
        b.if_equal(id, 2, |b| b.write(out, 7_u32, id));
        b.sync(Scope::Block);
        b.if_equal(id, 5, |b| _ = b.read(out, 7_u32));
    });
    let (write, read) = (line + 3, line + 5);
    assert_eq!(
        finds(Finding::DataRace, &program, 2, 4),
        format!(
            "data race on `out[7]`: nothing orders the write at test.rs:{write} by block [0, 0, 0], \
             thread [2, 0, 0] and the read at test.rs:{read} by block [1, 0, 0], thread [1, 0, 0]"
        )
    );
    clean(&program, 1, 8);
}

#[test]
fn a_write_races_with_any_one_of_many_readers() {
    for (scope, writer) in [Scope::Warp, Scope::Block].into_iter().flat_map(|scope| [(scope, 0), (scope, 32)])
    {
        let program = program(|b, out| {
            let id = b.global_id();
            b.read(out, 0_u32);
            b.sync(scope);
            b.if_equal(id, writer, |b| b.write(out, 0_u32, 1_u32));
        });
        finds(Finding::DataRace, &program, 2, 33);
        match scope {
            Scope::Warp => _ = finds(Finding::DataRace, &program, 1, 33),
            Scope::Block => _ = clean(&program, 1, 33),
        }
    }
}

#[test]
fn neighbouring_bytes_do_not_race() {
    let program = program(|b, out| {
        let (id, site) = (b.global_id(), b.here());
        let byte = b.cast(id, Scalar::U8);
        b.push(Statement::Store(out.indexed(id, 1), byte, site));
    });
    assert_eq!(clean(&program, 3, 3)[1], 0x0706_0504);
}

#[test]
fn atomics_race_with_plain_accesses_only() {
    let mixed = |op, operands: &[u32], plain: fn(&mut Builder, &Address)| {
        program(|b, out| {
            let id = b.global_id();
            b.atomic_at(op, out, 0_u32, operands);
            b.if_equal(id, 3, |b| plain(b, out));
        })
    };
    assert_eq!(clean(&mixed(Atomic::Add, &[1], |_, _| {}), 3, 70)[0], 210);
    clean(&mixed(Atomic::Load, &[], |b, out| _ = b.read(out, 0_u32)), 2, 2);
    finds(Finding::DataRace, &mixed(Atomic::Add, &[1], |b, out| _ = b.read(out, 0_u32)), 2, 2);
    finds(Finding::DataRace, &mixed(Atomic::Load, &[], |b, out| b.write(out, 0_u32, 1_u32)), 2, 2);
}

#[test]
fn a_flag_orders_data_only_with_a_fence_on_each_side() {
    let message = |release, acquire, is_late| {
        program(|b, out| {
            let id = b.global_id();
            b.if_equal(id, 3, |b| {
                b.write(out, 1_u32, 42_u32);
                b.fence_if(release);
                b.when(Operand::from(is_late), |b| b.write(out, 1_u32, 43_u32));
                b.atomic_at(Atomic::Store, out, 0_u32, &[1]);
            });
            b.if_equal(id, 0, |b| {
                b.spin(1, |b| b.atomic_at(Atomic::Load, out, 0_u32, &[]));
                b.fence_if(acquire);
                let value = b.read(out, 1_u32);
                b.write(out, 2_u32, value);
            });
        })
    };
    for (groups, block) in [(1, 4), (4, 1)] {
        assert_eq!(clean(&message(true, true, false), groups, block)[2], 42);
        for (release, acquire, is_late) in [(false, true, false), (true, false, false), (true, true, true)] {
            finds(Finding::DataRace, &message(release, acquire, is_late), groups, block);
        }
    }
}

#[test]
fn the_last_block_follows_every_block_that_fenced() {
    let reduction = |forgetful: u32| {
        program(|b, out| {
            let (thread, group, tile) = (b.thread(), b.group(), b.shared());
            b.read(out, 1_u32);
            b.sync(Scope::Block);
            b.if_equal(thread, 0, |b| {
                let remembers = b.compare(CompareOp::Ne, group, forgetful.into());
                b.when(remembers, |b| b.fence_if(true));
                let ticket = b.atomic_at(Atomic::Add, out, 0_u32, &[1]);
                b.write(&tile, 0_u32, ticket);
            });
            b.sync(Scope::Block);
            let ticket = b.read(&tile, 0_u32);
            b.if_equal(ticket, 19, |b| {
                b.if_equal(thread, 1, |b| {
                    b.fence_if(true);
                    b.write(out, 1_u32, 7_u32);
                });
            });
        })
    };
    assert_eq!(clean(&reduction(20), 20, 3)[..2], [20, 7]);
    let (outcome, _) = run(&reduction(11), Settings::default(), 20, 3);
    assert!(outcome.fault.unwrap().text().contains("by block [11, 0, 0]"));
}

#[test]
fn a_spinning_thread_lets_the_holder_of_a_lock_run() {
    let program = program(|b, out| {
        b.spin(0, |b| b.atomic_at(Atomic::CompareExchange, out, 0_u32, &[0, 1]));
        b.fence_if(true);
        let count = b.read(out, 1_u32);
        let count = b.with(Add, count, 1);
        b.write(out, 1_u32, count);
        b.fence_if(true);
        b.atomic_at(Atomic::Store, out, 0_u32, &[0]);
    });
    assert_eq!(clean(&program, 3, 70)[1], 210);
}

#[test]
fn blocks_can_wait_for_each_other_in_a_chain() {
    let program = program(|b, out| {
        let (group, flags) = (b.group(), out.plus(4));
        let follows = b.compare(CompareOp::Ne, group, 0_u32.into());
        b.when(follows, |b| {
            let before = b.with(Sub, group, 1);
            b.spin(1, |b| b.atomic_at(Atomic::Load, &flags, before, &[]));
        });
        b.fence_if(true);
        let sum = b.read(out, 0_u32);
        let sum = b.binary(Add, sum, group);
        b.write(out, 0_u32, sum);
        b.fence_if(true);
        b.atomic_at(Atomic::Store, &flags, group, &[1]);
    });
    assert_eq!(clean(&program, 60, 1)[0], 1770);
}

#[test]
fn shared_memory_is_unwritten_in_each_block() {
    let program = program(|b, _| {
        let (thread, group, tile) = (b.thread(), b.group(), b.shared());
        b.if_equal(group, 0, |b| b.write(&tile, thread, 1_u32));
        b.sync(Scope::Block);
        b.read(&tile, 2_u32);
    });
    clean(&program, 1, 4);
    assert_eq!(
        finds(Finding::UnwrittenRead, &program, 2, 4),
        "read of shared `tile[2]`, which nothing has written"
    );
}

#[test]
fn an_atomic_must_follow_the_store_that_initialises_it() {
    let counter = |waits: bool| {
        program(|b, _| {
            let (thread, tile) = (b.thread(), b.shared());
            b.if_equal(thread, 0, |b| _ = b.atomic_at(Atomic::Store, &tile, 0_u32, &[0]));
            b.when(waits.into(), |b| b.sync(Scope::Block));
            b.atomic_at(Atomic::Add, &tile, 0_u32, &[1]);
        })
    };
    clean(&counter(true), 2, 200);
    finds(Finding::UnwrittenRead, &counter(false), 2, 200);
}

#[test]
fn a_buffer_remembers_what_was_written() {
    let (mut bytes, mut written) = ([0; 16], [false; 16]);
    let mut launch = |program: Program| {
        let buffers = &mut [Memory::Write { bytes: &mut bytes, written: Some(&mut written) }];
        kind(&program.run(&Settings::default(), [1; 3], [1; 3], &[], buffers))
    };
    assert_eq!(launch(program(|b, out| b.write(out, 1_u32, 5_u32))), None);
    assert_eq!(launch(program(|b, out| _ = b.read(out, 1_u32))), None);
    assert_eq!(launch(program(|b, out| _ = b.read(out, 2_u32))), Some(Finding::UnwrittenRead));
}

//! Counts the primes below a million. Each rank tests its share on its own device, and MPI adds up the counts.
//!
//! ```sh
//! cargo build --release && mpirun -n 4 target/release/mpi-reduce
//! ```

use isokern::prelude::*;
use mpi::collective::SystemOperation;
use mpi::traits::{Communicator, CommunicatorCollectives};

const LIMIT: u32 = 1_000_000;
const PRIMES_BELOW_LIMIT: u32 = 78_498;

#[device]
fn is_prime(number: u32) -> bool {
    let mut divisor = 2;
    while divisor * divisor <= number {
        if number % divisor == 0 {
            return false;
        }
        divisor += 1;
    }
    number >= 2
}

#[kernel]
fn count_primes(start: u32, end: u32, count: &[Atomic<u32>]) {
    let number = start + get_global_id(0) as u32;
    if number < end && is_prime(number) {
        count[0].fetch_add(1);
    }
}

fn count_share(rank: u32, ranks: u32) -> isokern::Result<u32> {
    // The ranks on one machine take its GPUs in turn.
    let device = Device::from_env()?;
    let share = LIMIT.div_ceil(ranks);
    let (start, end) = (rank * share, LIMIT.min((rank + 1) * share));

    let mut count = device.zeros(1)?;
    count_primes::launch(&device, Grid::covering(share as usize), start, end, &mut count)?;
    let count = count.to_vec()?[0];
    println!("rank {rank} on {device}: {count} primes in {start}..{end}");
    Ok(count)
}

fn main() {
    let universe = mpi::initialize().expect("MPI starts once");
    let world = universe.world();
    let count = count_share(world.rank() as u32, world.size() as u32).unwrap_or_else(|error| {
        // Returning would leave the other ranks waiting in the reduction.
        eprintln!("rank {}: {error}", world.rank());
        world.abort(1)
    });

    let mut total = 0;
    world.all_reduce_into(&count, &mut total, SystemOperation::sum());
    assert_eq!(total, PRIMES_BELOW_LIMIT);
    if world.rank() == 0 {
        println!("{total} primes below {LIMIT}");
    }
}

//! Where an inherent function and a trait's have one name, a kernel calls the one that Rust picks, or is refused.

use isokern::prelude::*;

mod physics {
    use isokern::prelude::*;

    #[device]
    pub trait Particle {
        fn charge(&self) -> i32 {
            1
        }

        fn mass(self) -> i32;

        fn spin() -> i32 {
            2
        }

        fn decay(&mut self) -> i32 {
            3
        }

        fn signum(self) -> i32
        where
            Self: Sized,
        {
            4
        }
    }
}

use physics::Particle;

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Ion(i32);

#[device]
impl Particle for Ion {
    fn mass(self) -> i32 {
        self.0 * 2
    }
}

#[allow(dead_code, reason = "some are there to be passed over")]
impl Ion {
    fn charge(&self) -> i32 {
        self.0
    }

    fn mass(&self) -> i32 {
        -1
    }

    fn spin() -> i32 {
        -2
    }

    fn max() -> Self {
        Self(i32::MAX)
    }
}

#[device]
impl Ion {
    fn decay<T: Into<i32>>(&mut self, by: T) -> i32 {
        self.0 - by.into()
    }

    fn signum(self) -> i32 {
        -4
    }
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cell<T: Copy>(T, T);

#[allow(clippy::should_implement_trait)]
impl<T: Copy + Ord> Cell<T> {
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.max(other.1))
    }

    fn clone(&self) -> Self {
        Self(self.1, self.0)
    }

    fn cmp(&self, _: &Self) -> std::cmp::Ordering {
        std::cmp::Ordering::Less
    }

    /// No method, so `a.min(b)` is still std's.
    #[allow(dead_code)]
    fn min() -> u32 {
        0
    }
}

#[device]
impl<T: Copy> Particle for Cell<T> {
    fn mass(self) -> i32 {
        0
    }
}

impl<T: Copy> Cell<T> {
    fn charge(self) -> i32 {
        7
    }
}

#[device]
trait Wide {
    fn strict_add(self, other: Self) -> Self;
}

#[device]
impl Wide for u32 {
    fn strict_add(self, _: Self) -> Self {
        0
    }
}

#[device]
fn of_any<P: Particle + Copy>(particle: P) -> i32 {
    particle.charge() + P::spin() + particle.mass()
}

#[device]
fn greater<T: Ord>(a: T, b: T) -> T {
    a.max(b)
}

same_as_host! {
    fn a_trait_is_called_where_rust_picks_it(x: i32) -> [i32; 6] {
        let ion = Ion(x);
        [of_any(ion), Particle::charge(&ion), <Ion as Particle>::spin(), ion.mass(), (&Cell(1, 2)).charge(), Wide::strict_add(1_u32, 2) as i32]
    }

    fn std_is_called_where_rust_picks_it(x: i32) -> [i32; 4] {
        let (a, b) = (Cell(1, 9), Cell(x, 3));
        [greater(a, b).1, Ord::max(a, b).1, a.min(b).1, (&a).max(&b).1]
    }

    fn an_inherent_device_function_wins(x: i32) -> [i32; 3] {
        let mut ion = Ion(x);
        [ion.decay(2_u8), Particle::decay(&mut ion), ion.signum()]
    }
}

refusals! {
    a_host_method_beside_a_provided_one_is_refused: "Ion::charge", |out| { out[0] = Ion(82).charge() as u32; }
    the_same_through_references_is_refused: "Ion::charge", |out| { out[0] = [Ion(82)].iter().filter(|it| it.charge() > 1).count() as u32; }
    the_same_in_shared_memory_is_refused: "Ion::charge", |out| { out[0] = shared!(Ion).charge() as u32; }
    the_same_by_its_path_is_refused: "Ion::charge", |out| { out[0] = Ion::charge(&Ion(82)) as u32; }
    the_same_on_a_generic_type_is_refused: "::charge", |out| { out[0] = Cell(1_u8, 2).charge() as u32; }
    a_host_method_at_an_earlier_step_is_refused: "Ion::mass", |out| { let ion = &Ion(82); out[0] = ion.mass() as u32; }
    a_host_function_without_a_receiver_is_refused: "Ion::spin", |out| { out[0] = Ion::spin() as u32; }
    a_host_max_is_refused: "::max", |out| { out[0] = Cell(1, 9).max(Cell(2, 3)).1; }
    a_host_clone_method_is_refused: "::clone", |out| { out[0] = Cell(1, 9).clone().1; }
    a_host_cmp_method_is_refused: "::cmp", |out| { out[0] = Cell(1, 9).cmp(&Cell(0, 0)) as u32; }
    a_method_of_std_that_kernels_lack_is_refused: "u32::strict_add", |out| { out[0] = out[1].strict_add(1); }
    a_contested_method_of_a_struct_is_refused: "(*x).signum", |out| { let ion = &Ion(82); out[0] = ion.signum() as u32; }
}

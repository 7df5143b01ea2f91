//! A `move` closure owns its state, and a copy of it has its own.

use isokern::prelude::*;

#[device]
fn twice(mut next: impl FnMut() -> i32) -> i32 {
    next();
    next()
}

#[device]
fn once_each(next: impl FnOnce() -> i32 + Copy) -> i32 {
    next() * 100 + next()
}

#[device]
struct Wrapper(i32);

same_as_host! {
    fn a_copy_of_a_closure_has_its_own_state(x: i32) -> [i32; 6] {
        let mut count = x;
        let mut next = move || {
            count += 1;
            count
        };
        next();
        let mut copy = next;
        let mut outer = move || next() * 2;
        copy();
        [twice(next), copy(), outer(), outer(), once_each(next), next()]
    }

    fn a_reference_to_a_closure_shares_its_state(x: i32) -> [i32; 4] {
        let mut count = x;
        let mut next = move || {
            count += 1;
            count
        };
        let borrowed = &mut next;
        let first = borrowed() + (*borrowed)();
        let copied = twice(*borrowed);
        [first, copied, twice(&mut next), next()]
    }

    fn a_constructor_stands_for_a_closure(x: i32) -> [i32; 2] {
        [Some(x).map(Wrapper).unwrap().0, [1, x].map(Wrapper)[1].0]
    }
}

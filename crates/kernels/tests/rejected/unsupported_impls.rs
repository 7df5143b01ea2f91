use isokern::prelude::*;

struct Guard;

#[device]
impl Drop for Guard {
    fn drop(&mut self) {}
}

#[device]
struct Node<'a> {
    next: Option<&'a Node<'a>>,
}

macro_rules! getter {
    () => {
        #[device]
        fn get(&self) {}
    };
}

impl Guard {
    getter!();
}

fn main() {}

//! The lanes that are not running just now.

use std::mem;

use crate::lanes::frame::Mask;

/// Lanes that go on at one instruction. Their mask is boxed, so that a list of these is cheap to reorder.
struct Path {
    at: usize,
    lanes: Box<Mask>,
}

#[derive(Default)]
pub struct Paths {
    /// The lowest instruction is last.
    ready: Vec<Path>,
    /// They go on when no others can.
    paused: Vec<Path>,
    /// They go on when not even the paused can.
    at_barrier: Vec<Path>,
    /// Their masks are empty.
    spare: Vec<Path>,
}

impl Paths {
    fn new_path(&mut self, at: usize) -> Path {
        Path { at, lanes: self.spare.pop().map_or_else(Box::default, |it| it.lanes) }
    }

    /// The lanes that are ready at an instruction. The caller must add at least one.
    #[inline]
    pub fn ready_at(&mut self, at: usize) -> &mut Mask {
        let mut place = self.ready.iter().rposition(|path| path.at >= at).map_or(0, |it| it + 1);
        if place > 0 && self.ready[place - 1].at == at {
            place -= 1;
        } else {
            let path = self.new_path(at);
            self.ready.insert(place, path);
        }
        &mut self.ready[place].lanes
    }

    /// Moves out of `lanes` those that `chosen` gives for each chunk.
    pub fn pause(&mut self, at: usize, lanes: &mut Mask, chosen: impl Fn(usize) -> u32) {
        let mut path = self.new_path(at);
        lanes.give(&mut path.lanes, chosen);
        if path.lanes.is_empty() { &mut self.spare } else { &mut self.paused }.push(path);
    }

    /// The instruction of the lanes that are next to run.
    #[inline]
    pub fn lowest(&self) -> usize {
        self.ready.last().map_or(usize::MAX, |path| path.at)
    }

    /// Adds the lanes that are next to run to `active`, and returns their instruction.
    #[inline]
    pub fn resume(&mut self, active: &mut Mask) -> Option<usize> {
        if self.ready.is_empty() {
            let waiting = if self.paused.is_empty() { &mut self.at_barrier } else { &mut self.paused };
            for mut path in mem::take(waiting) {
                path.lanes.give_all(self.ready_at(path.at));
                self.spare.push(path);
            }
        }
        let mut path = self.ready.pop()?;
        path.lanes.give_all(active);
        let at = path.at;
        self.spare.push(path);
        Some(at)
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.paused.is_empty() && self.at_barrier.is_empty()
    }

    pub fn clear(&mut self) {
        self.ready.clear();
        self.paused.clear();
        self.at_barrier.clear();
    }

    /// Pauses those of `lanes` that must not pass the meeting `at` yet, since others of their warp have paused before it.
    #[inline]
    pub fn wait_for_warps(&mut self, at: usize, lanes: &mut Mask) {
        let behind =
            self.paused.iter().filter(|path| path.at < at).fold(0, |chunks, path| chunks | path.lanes.chunks);
        if behind != 0 {
            self.pause(at, lanes, |chunk| if behind >> chunk & 1 != 0 { u32::MAX } else { 0 });
        }
    }

    /// Has `lanes` go on at `after` once all the others have ended or come to a barrier too.
    pub fn wait_for_the_block(&mut self, after: usize, lanes: &mut Mask) {
        if !self.is_empty() {
            let mut path = self.new_path(after);
            lanes.give_all(&mut path.lanes);
            self.at_barrier.push(path);
        }
    }
}

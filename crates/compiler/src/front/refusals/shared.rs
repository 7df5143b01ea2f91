//! Gives each `shared!` its region, and follows how long its handle may live.
//!
//! A `shared!` is one value however often it is evaluated. Two handles to it would look like two values,
//! and lend out two `&mut`, so a kernel that may hold two at once is refused.
//!
//! Regions are numbered as they are made, so their count serves as a clock. A handle is dropped at the end
//! of a scope unless it is that scope's value, or may have been moved into something older.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::front::control::ExitId;
use crate::front::state::{Expander, Flow};
use crate::front::value::{Memory, Sharing, Value};
use crate::ir::{Location, Operand, Space};
use crate::syntax::{FactId, PointerKind, Type};

const TWO_HANDLES: &str = "this `shared!` is reached again while its earlier value may be in use, and both \
    would be the same memory: write a `shared!` for each, or let the earlier one go out of scope first";

#[derive(Default)]
pub(in crate::front) struct SharedValues {
    /// By function, place in it, and type.
    regions: FxHashMap<(usize, usize, String), Memory>,
    /// The handles that may be alive, in the order in which they were made.
    alive: Vec<Handle>,
    /// For the region of each handle that was read from a local, the time of that local.
    sources: FxHashMap<Operand, usize>,
}

struct Handle {
    region: Operand,
    location: Location,
    /// The time of the oldest thing that may hold it.
    since: usize,
    /// The outermost block or loop that it may leave as a `break`'s value.
    leaves: Option<ExitId>,
}

/// Where a scope began.
#[derive(Clone, Copy)]
struct Mark {
    alive: usize,
    time: usize,
}

fn is_handle(ty: &Type) -> bool {
    matches!(ty, Type::Pointer(PointerKind::Shared, _) | Type::Opaque)
}

fn is_reference(ty: &Type) -> bool {
    matches!(ty, Type::Pointer(..) | Type::Opaque)
}

/// When a local was made. One that is not known may be of any age.
fn time_of(local: &Memory) -> Option<usize> {
    local.address.known_region().map(|region| region.0 as usize)
}

impl SharedValues {
    pub fn note_read(&mut self, region: Operand, local: &Memory) {
        self.sources.extend(time_of(local).map(|time| (region, time)));
    }

    fn may_hold(&self, value: &Value, handle: &Handle) -> bool {
        match value {
            Value::Pointer(PointerKind::Shared, target) => match target.address.region {
                known @ Operand::Constant(_) => known == handle.region,
                read => self.sources.get(&read).is_none_or(|&time| handle.since <= time),
            },
            Value::Parts(_, parts) => parts.iter().any(|part| self.may_hold(part, handle)),
            Value::Stored(array) => array.ty.holds(&is_handle),
            Value::Closure(_) | Value::Sequence(_) => true,
            Value::Scalar(_) | Value::Pointer(..) | Value::Function(_) | Value::Absent => false,
        }
    }

    fn update_held(&mut self, value: &Value, update: impl Fn(&mut Handle)) {
        for index in 0..self.alive.len() {
            if self.may_hold(value, &self.alive[index]) {
                update(&mut self.alive[index]);
            }
        }
    }

    /// Without a `destination`, it is a local that was declared at some earlier time.
    pub fn note_move(&mut self, value: &Value, destination: Option<&Memory>) {
        let time = destination.and_then(time_of).unwrap_or(0);
        self.update_held(value, |handle| handle.since = handle.since.min(time));
    }

    pub fn note_break(&mut self, value: &Value, exit: ExitId) {
        self.update_held(value, |handle| handle.leaves = Some(handle.leaves.map_or(exit, |it| it.min(exit))));
    }
}

impl Expander {
    pub fn shared(&mut self, ty: FactId, id: usize, name: &'static str) -> Flow<Value> {
        self.require_inlining()?;
        let ty = self.type_fact(ty);
        let key = (std::ptr::from_ref(self.frame().function) as usize, id, format!("{ty:?}"));
        if !self.shared.regions.contains_key(&key) {
            let Type::Pointer(_, target) = ty else { unreachable!("`shared!` gives a pointer") };
            let mut memory = self.allocate(name, Space::Shared, Arc::unwrap_or_clone(target));
            memory.sharing = Sharing::ByHandle;
            self.shared.regions.insert(key.clone(), memory);
        }
        let memory = self.shared.regions[&key].clone();
        let (region, since) = (memory.address.region, self.mark().time);
        if self.shared.alive.iter().any(|earlier| earlier.region == region) {
            return self.refuse(TWO_HANDLES);
        }
        self.shared.alive.push(Handle { region, location: self.origin.0, since, leaves: None });
        Ok(Value::Pointer(PointerKind::Shared, memory))
    }

    fn mark(&self) -> Mark {
        Mark { alive: self.shared.alive.len(), time: self.ir.kernel.regions.len() }
    }

    fn drop_handles(&mut self, start: Mark) {
        let (made, exits) = (self.shared.alive.split_off(start.alive), self.exits.len());
        let lives_on = |it: &Handle| it.since < start.time || it.leaves.is_some_and(|exit| exit < exits);
        self.shared.alive.extend(made.into_iter().filter(lives_on));
    }

    /// `keeps` tells the types by which the scope's value could keep a handle alive.
    fn scope(
        &mut self,
        keeps: fn(&Type) -> bool,
        body: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let (start, result) = (self.mark(), body(self));
        if self.shared.alive.len() > start.alive
            && !result.as_ref().is_ok_and(|value| self.type_of(value).holds(&keeps))
        {
            self.drop_handles(start);
        }
        result
    }

    /// A block or a statement, whose temporaries a reference can keep alive.
    pub fn in_scope(&mut self, body: impl FnOnce(&mut Self) -> Flow<Value>) -> Flow<Value> {
        self.scope(is_reference, body)
    }

    pub fn in_call(&mut self, body: impl FnOnce(&mut Self) -> Flow<Value>) -> Flow<Value> {
        self.scope(is_handle, body)
    }

    /// A handle that outlives one trip would meet that of the next.
    pub fn in_loop<T>(&mut self, body: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (start, result) = (self.mark(), body(self)?);
        if let Some(handle) = self.shared.alive[start.alive..].iter().find(|it| it.since < start.time) {
            self.origin.0 = handle.location;
            return self.refuse(TWO_HANDLES);
        }
        self.drop_handles(start);
        Ok(result)
    }
}

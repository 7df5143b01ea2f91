//! All that a kernel's expansion depends on, gathered without inlining anything.

use std::hash::{Hash, Hasher};
use std::{mem, panic};

use rustc_hash::FxHashMap;

use super::state::Expander;
use super::{Expansion, Fixed, Options};
use crate::ir::{Need, Signature};
use crate::syntax::{Data, Describe, Fact, Overload, Twin, Type};
use crate::{Error, on_deep_stack};

/// The twin of each function that a kernel names, and so every constant that the host computes for it.
///
/// Outlines that hash alike expand alike, so a cache can be asked before the calls are inlined.
#[derive(Debug)]
pub struct Outline {
    fixed: Vec<Fixed>,
    options: Options,
    /// The kernel's comes first. A twin that panics is left out, since the kernel may never call it.
    twins: Vec<(Describe, Option<Twin>)>,
    /// Addresses differ from one process to the next, so a callee is hashed as its place among the twins.
    places: FxHashMap<usize, usize>,
}

impl Outline {
    /// Describes the kernel, and whatever it names.
    pub fn of(kernel: Describe, fixed: &[Fixed], options: Options) -> Result<Self, Error> {
        on_deep_stack(|| {
            let mut twins = vec![(kernel, Some(kernel()))];
            let mut places = FxHashMap::from_iter([(kernel as usize, 0)]);
            let mut visited = 0;
            while let Some((_, twin)) = twins.get(visited) {
                for callee in twin.as_ref().map(callees).unwrap_or_default() {
                    places.entry(callee as usize).or_insert_with(|| {
                        twins.push((callee, panic::catch_unwind(callee).ok()));
                        twins.len() - 1
                    });
                }
                visited += 1;
            }
            Ok(Self { fixed: fixed.to_vec(), options, twins, places })
        })
    }

    /// Gives that of the expanded kernel, once the needs of its arguments are known.
    pub fn signature(&self, needs: &[Need]) -> Signature {
        let kernel = self.twins[0].1.as_ref().expect("the kernel's own twin is there");
        Expander::new(self.options).signature(kernel, &self.fixed, needs)
    }

    /// Expands these very twins: describing them again might give other constants.
    pub fn expand(self) -> Result<Expansion, Error> {
        let kernel = self.twins[0].0;
        on_deep_stack(move || {
            let mut expander = Expander::new(self.options);
            for (describe, twin) in self.twins {
                twin.map(|twin| expander.know(describe, twin));
            }
            expander.kernel(kernel, &self.fixed)
        })
    }
}

fn implicit_callees(ty: &Type, callees: &mut Vec<Describe>) {
    match ty.target() {
        Type::Compound(compound) => {
            callees.extend(compound.impls.0.iter().map(|(_, describe)| describe));
            compound.fields.iter().for_each(|field| implicit_callees(&field.ty, callees));
        }
        other => other.element().into_iter().for_each(|element| implicit_callees(element, callees)),
    }
}

fn callees(twin: &Twin) -> Vec<Describe> {
    match twin {
        Twin::Function(_, facts, _) => {
            let mut callees = Vec::new();
            for fact in facts {
                match fact {
                    Fact::Callee(describe) | Fact::Method(describe, _) => callees.push(*describe),
                    Fact::Type(ty, _) | Fact::Constant(Data { ty, .. }) => implicit_callees(ty, &mut callees),
                    _ => {}
                }
            }
            callees
        }
        Twin::Override(describe) | Twin::Adapter(_, describe) => vec![*describe],
        Twin::Operator(_, overloads) | Twin::Default { overloads, .. } | Twin::Clone(_, overloads) => {
            overloads.iter().map(|overload| overload.describe).collect()
        }
        Twin::Subscript(read, write) => [*read].into_iter().chain(*write).collect(),
        Twin::Constant(Data { ty, .. }) | Twin::Transmute(ty, _) => {
            let mut callees = Vec::new();
            implicit_callees(ty, &mut callees);
            callees
        }
        Twin::Intrinsic(_)
        | Twin::Bound { .. }
        | Twin::OfTheHost(_)
        | Twin::Refused(_)
        | Twin::Newtype(_)
        | Twin::FromFn(_) => Vec::new(),
    }
}

impl Hash for Outline {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.fixed, self.options).hash(state);
        for (_, twin) in &self.twins {
            twin.as_ref().map(mem::discriminant).hash(state);
            let Some(twin) = twin else { continue };
            Vec::from_iter(callees(twin).into_iter().map(|it| self.places[&(it as usize)])).hash(state);
            match twin {
                Twin::Function(function, facts, _) => {
                    function.hash(state);
                    facts.iter().for_each(|fact| hash_fact(fact, state));
                }
                Twin::Operator(operator, overloads) => {
                    operator.hash(state);
                    hash_overloads(overloads, state);
                }
                Twin::Default { data, overloads, .. } => {
                    data.hash(state);
                    hash_overloads(overloads, state);
                }
                Twin::Clone(ty, overloads) => {
                    ty.hash(state);
                    hash_overloads(overloads, state);
                }
                Twin::Adapter(adapter, _) => adapter.hash(state),
                Twin::Bound { ty, is_end } => (ty, is_end).hash(state),
                Twin::Transmute(ty, size) => (ty, size).hash(state),
                Twin::Refused(reason) => reason.hash(state),
                Twin::Intrinsic(intrinsic) => intrinsic.hash(state),
                Twin::Constant(data) => data.hash(state),
                Twin::OfTheHost(name) => name.hash(state),
                Twin::Newtype(ty) | Twin::FromFn(ty) => ty.hash(state),
                Twin::Subscript(..) | Twin::Override(_) => {}
            }
        }
    }
}

fn hash_overloads(overloads: &[Overload], state: &mut impl Hasher) {
    overloads.iter().for_each(|it| (it.method, it.owner, it.operand).hash(state));
}

fn hash_fact(fact: &Fact, state: &mut impl Hasher) {
    mem::discriminant(fact).hash(state);
    match fact {
        Fact::Type(ty, name) => (ty, name).hash(state),
        Fact::Constant(data) => data.hash(state),
        Fact::Renamed(path) => path.hash(state),
        Fact::Message(_, arguments) => arguments.hash(state),
        Fact::Method(_, receiver) => receiver.hash(state),
        Fact::OfTrait { name, namesakes } => (name, namesakes).hash(state),
        Fact::Holds(holds) => holds.hash(state),
        Fact::Callee(_) => {}
    }
}

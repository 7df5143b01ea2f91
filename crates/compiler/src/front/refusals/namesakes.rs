//! Refuses a call that Rust resolves to another function than the kernel would.
//!
//! A kernel finds a function through its sibling. An inherent function without `#[device]` has none, so the
//! lookup goes on to a trait's function of that name. The macros ask rustc which such namesakes exist.

use crate::front::state::{Expander, Flow};
use crate::syntax::{Expr, Fact, FactId, Implicit, Namesake, Operator, Overload, Twin, Type};

const SHARED: &str = "isokern::types::shared::Shared<";

/// Splits the name of a type into the pointers in front, from the outside in, and what they lead to.
fn pointers(mut type_name: &str) -> (Vec<&'static str>, &str) {
    let mut pointers = Vec::new();
    while let Some(pointer) = ["&mut ", "&", SHARED].into_iter().find(|it| type_name.starts_with(it)) {
        let closing = usize::from(pointer == SHARED);
        type_name = &type_name[pointer.len()..type_name.len() - closing];
        pointers.push(pointer);
    }
    (pointers, type_name)
}

/// The types that method lookup tries, in order and by their pointers: the receiver's as it is, with `&` and with
/// `&mut`, and then the same after each dereference.
fn lookup_steps(receiver: &[&'static str]) -> Vec<Vec<&'static str>> {
    let borrows: [&[&str]; 3] = [&[], &["&"], &["&mut "]];
    (0..=receiver.len())
        .flat_map(|depth| borrows.map(|borrow| [borrow, &receiver[depth..]].concat()))
        .collect()
}

/// The name of a function's trait and the namesakes on its `Self`, if it is of a user's trait.
pub(in crate::front) fn trait_of(twin: &Twin) -> Option<(&'static str, &[Namesake])> {
    let Twin::Function(_, facts, _) = twin else { return None };
    let Fact::OfTrait { name, namesakes } = facts.last()? else { return None };
    Some((name, namesakes))
}

impl Expander {
    /// Checks `Qualifier::name(…)`.
    pub fn require_own_function(&mut self, qualifier: &str, call: &Expr) -> Flow<()> {
        let &Expr::Call { callee, line, .. } = call else { unreachable!("the macro wraps a call") };
        let callee = self.callee_fact(callee);
        let twin = self.twin(callee);
        if let (Twin::Function(function, ..), Some((trait_name, namesakes))) = (&*twin, trait_of(&twin))
            && qualifier != trait_name
            && namesakes.iter().any(|it| it.name == function.name)
        {
            self.at(line);
            return self.refuse_namesake(qualifier, function.name);
        }
        Ok(())
    }

    /// Checks `receiver.name(…)`. `numbers` are those that have an inherent method of that name.
    pub fn require_own_method(
        &mut self,
        callee: FactId,
        name: &str,
        numbers: &[&str],
        line: u32,
    ) -> Flow<()> {
        let Fact::Method(callee, Some(receiver)) = self.fact(callee) else { return Ok(()) };
        let twin = self.twin(callee);
        if let Twin::Operator(Operator::Unary(_) | Operator::Binary(_) | Operator::Assign(_), overloads) =
            &*twin
        {
            self.at(line);
            return overloads.iter().try_for_each(|it| self.require_operator(it, name, receiver.type_name));
        }
        let function = if let Twin::Function(function, ..) = *twin { Some(function) } else { None };
        if function.is_some_and(|it| !it.is_of_trait) {
            return Ok(());
        }
        let (receiver_pointers, owner) = pointers(receiver.type_name);
        let is_of_number = numbers.contains(&owner.rsplit("::").next().unwrap_or(owner))
            && function.is_some_and(|it| !it.is_builtin);
        let mut namesakes =
            receiver.namesakes.iter().chain(trait_of(&twin).into_iter().flat_map(|(_, it)| it));
        let inherent = namesakes.find(|it| it.name == name).and_then(|it| it.receiver);
        let Some(inherent) = inherent.or(is_of_number.then_some("")) else { return Ok(()) };

        let steps = lookup_steps(&receiver_pointers);
        let step_of = |type_name| steps.iter().position(|step| *step == pointers(type_name).0);
        let callees_step = match self.first_parameter(callee) {
            Some((_, type_name)) => step_of(type_name),
            None if name == "into" => Some(0),
            // `cmp`, `partial_cmp` and `clone`
            None => steps.iter().position(|step| step.first() == Some(&"&")),
        };
        // At one step, an inherent method comes first.
        if step_of(inherent).is_none_or(|step| callees_step.is_some_and(|other| other < step)) {
            return Ok(());
        }
        self.at(line);
        if !numbers.is_empty() && !receiver_pointers.is_empty() && inherent.is_empty() {
            return self.refuse(format!(
                "both `{owner}` and a trait have `{name}`, so a kernel cannot call it through a reference: \
                 write `(*x).{name}(…)`"
            ));
        }
        self.refuse_namesake(owner, name)
    }

    /// Checks `a.add(b)`, which Rust resolves by whether `Add` is in scope.
    fn require_operator(&mut self, overload: &Overload, name: &str, receiver: &str) -> Flow<()> {
        let twin = self.twin(overload.describe);
        if matches!(*twin, Twin::Function(function, ..) if function.is_builtin) {
            return Ok(());
        }
        let has_namesake = trait_of(&twin).is_some_and(|(_, namesakes)| !namesakes.is_empty());
        if has_namesake || (receiver.starts_with('&') && !name.ends_with("_assign")) {
            return self.refuse_operator(name, receiver);
        }
        Ok(())
    }

    /// Checks `a.add(b)` where `Add` applies. Rust then prefers it to an inherent method that must borrow `a`.
    pub fn require_before_operator(&mut self, callee: FactId, name: &str, line: u32) -> Flow<()> {
        let Fact::Method(callee, Some(receiver)) = self.fact(callee) else { return Ok(()) };
        let is_inherent = matches!(*self.twin(callee), Twin::Function(it, ..) if !it.is_of_trait);
        let is_borrowed = |type_name| pointers(type_name).0.first() == Some(&"&");
        let borrows = self.first_parameter(callee).is_some_and(|(_, type_name)| is_borrowed(type_name));
        if is_inherent && borrows && !is_borrowed(receiver.type_name) {
            self.at(line);
            return self.refuse_operator(name, receiver.type_name);
        }
        Ok(())
    }

    fn refuse_operator(&self, name: &str, receiver: &str) -> Flow<()> {
        self.refuse(format!(
            "a kernel cannot tell which `{name}` of `{receiver}` this is: write the operator, or `Type::{name}(…)`"
        ))
    }

    /// Checks `receiver.name(…)`, where the callee has been found behind the `Deref` of `wrapper`.
    pub fn require_unhidden(&mut self, wrapper: &Type, name: &str) -> Flow<()> {
        let twin = wrapper.implicit(Implicit::Deref).map(|deref| self.twin(deref));
        let Some(Twin::Operator(_, overloads)) = twin.as_deref() else { return Ok(()) };
        let is_hidden = overloads.iter().any(|overload| {
            let twin = self.twin(overload.describe);
            trait_of(&twin).is_some_and(|(_, namesakes)| namesakes.iter().any(|it| it.name == name))
        });
        if is_hidden { self.refuse_namesake(wrapper.name(), name) } else { Ok(()) }
    }

    fn refuse_namesake(&self, owner: &str, name: &str) -> Flow<()> {
        self.refuse(format!(
            "this calls the inherent `{owner}::{name}`, which runs on the host only: put `#[device]` on its impl, \
             or write `Trait::{name}(…)` for the function of a trait"
        ))
    }
}

//! Refuses a kernel that is too large or too deep to compile, as soon as that is known.

use crate::front::state::{Expander, Flow};
use crate::stack;

/// Inlining can grow a kernel exponentially; no GPU's compiler finishes one of this size.
const MOST_VALUES: usize = 2_000_000;
/// Code that folds to constants leaves no values, and takes time all the same.
const MOST_EXPRESSIONS: usize = 20_000_000;

impl Expander {
    /// Called for each expression that is expanded.
    pub fn require_room(&mut self) -> Flow<()> {
        self.expressions += 1;
        if self.work() > MOST_VALUES || self.expressions > MOST_EXPRESSIONS {
            return self.refuse(format!(
                "the kernel is too large: with its calls inlined it has more than {MOST_VALUES} operations, or \
                 {MOST_EXPRESSIONS} expressions with the constant ones. Turn repeated calls into a loop"
            ));
        }
        if stack::is_running_low() {
            return self.refuse("calls and expressions nest too deeply to be compiled: use a loop");
        }
        Ok(())
    }
}

//! What the source of a function and of its calls has in common in all dialects.
//!
//! ```text
//! Results_0 from_0;
//! from_0 = fn_norm_0(l_1, l_2, lent locals…, what the dialect adds…);
//! l_3 = from_0.r0;
//! ```

use std::collections::BTreeSet;

use super::text::identifier;
use crate::ir::{FunctionId, Kernel, walk};

pub fn name(kernel: &Kernel, id: FunctionId) -> String {
    format!("fn_{}_{}", identifier(kernel[id].name), id.0)
}

/// The name of the struct that a function returns, if it has results.
pub fn results_type(kernel: &Kernel, id: FunctionId) -> Option<String> {
    has_results(&kernel[id]).then(|| format!("Results_{}", id.0))
}

pub fn has_results(body: &Kernel) -> bool {
    body.interface.as_ref().is_some_and(|interface| !interface.results.is_empty())
}

/// The caller's variable that receives a function's results.
pub fn receiver(id: FunctionId) -> String {
    format!("from_{}", id.0)
}

/// The type and the name of each such variable that a body needs.
pub fn receivers(kernel: &Kernel, body: &Kernel) -> Vec<(String, String)> {
    callees(body).into_iter().filter_map(|id| Some((results_type(kernel, id)?, receiver(id)))).collect()
}

/// The functions that a body calls itself.
pub fn callees(body: &Kernel) -> BTreeSet<FunctionId> {
    let mut callees = BTreeSet::new();
    walk::calls(&body.body, &mut |call| _ = callees.insert(call.function));
    callees
}

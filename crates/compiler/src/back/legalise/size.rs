//! Refuses a kernel that no GPU's compiler would finish. Their time grows faster than the source.

use crate::Error;
use crate::ir::{Kernel, Location};

const MOST_STATEMENTS: usize = 200_000;

pub fn check(kernel: &Kernel) -> Result<(), Error> {
    let mut statements = 0;
    kernel.anywhere(|_| {
        statements += 1;
        false
    });
    if statements <= MOST_STATEMENTS {
        return Ok(());
    }
    Err(Error::Unsupported {
        location: kernel.sites.first().map_or(Location { file: "", line: 0 }, |site| site.location),
        reason: format!(
            "the kernel is too large: it has {statements} statements after optimisation, and a GPU takes \
             {MOST_STATEMENTS}. Turn repeated calls into a loop, or unroll less"
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Statement;

    #[test]
    fn statements_count_at_any_depth() {
        let with = |count| {
            let body = vec![Statement::If(true.into(), vec![Statement::Return; count - 1], Vec::new())];
            check(&Kernel { body, ..Kernel::default() }).is_ok()
        };
        assert_eq!([with(MOST_STATEMENTS), with(MOST_STATEMENTS + 1)], [true, false]);
    }
}

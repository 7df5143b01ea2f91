//! Products, shifts and remainders of 128 bits.

use super::calls::Parameter;
use super::types::U64;
use super::{Generator, braces};

impl Generator {
    pub fn wide_function(&mut self) -> String {
        let (name, ty) = (self.name("wide"), self.random.pick(&["u128", "i128"]));
        let mut lines = vec![format!("let mut wide = a as i64 as {ty} * b as {ty};")];
        for _ in 0..3 {
            let (operator, operand) =
                (self.random.pick(&["+", "-", "*", "^", "<<", ">>", "%"]), self.using(&[], &U64));
            lines.push(match operator {
                "<<" | ">>" => format!("wide {operator}= {operand};"),
                _ => format!("wide = wide {operator} ((({operand} as {ty}) << (b % 65)) | 1);"),
            });
        }
        lines.push("mix((wide >> 64) as u64, wide as u64)".into());
        self.offer("128 bits", format!("{name}($, $)"), vec![Parameter::Value(U64); 2], &U64);
        format!("#[device]\nfn {name}(a: u64, b: u64) -> u64 {}", braces(&lines))
    }
}

//! From the syntax tree to the IR.
#![allow(missing_docs)]

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub math: crate::ir::MathMode,
    pub hardware: Hardware,
    pub diagnose: bool,
    pub check_overflow: bool,
}
#[derive(Clone, Copy)]
pub struct Hardware {
    pub has_math_library: bool,
    pub divides_exactly: bool,
    pub fuses: bool,
}
impl Default for Hardware {
    fn default() -> Self {
        Self { has_math_library: true, divides_exactly: true, fuses: true }
    }
}

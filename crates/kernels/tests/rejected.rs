//! What a kernel cannot do gets one clear error, at the user's own line.
//!
//! trybuild compiles this crate's dependencies again, and here those leave out the GPU backends.

#[test]
fn the_compiler_explains_what_it_rejects() {
    trybuild::TestCases::new().compile_fail("tests/rejected/*.rs");
}

//! What a kernel cannot do gets one clear error, at the user's own line.

#[test]
fn the_compiler_explains_what_it_rejects() {
    if !std::path::Path::new(env!("CARGO")).exists() {
        return crate::support::skip("cargo", "this host has no Rust toolchain");
    }
    trybuild::TestCases::new().compile_fail("tests/rejected/*.rs");
}

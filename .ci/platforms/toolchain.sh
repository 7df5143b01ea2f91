# shellcheck shell=bash disable=SC2154 # common.sh sets `tools`.
# Rust for other systems. Not every machine can `rustup target add`, so the standard libraries are built from source,
# into a copy of the toolchain.

rust_version=$(rustc --version | cut -d ' ' -f 2)
cross_rust=$tools/rust-$rust_version

copy_toolchain() {
    local sysroot source=lib/rustlib/src
    install_debian_packages build-essential
    install_conda_packages rust-src "rust-src=$rust_version"
    [[ ! -e $cross_rust/$source ]] || return 0
    sysroot=$(rustc --print sysroot)
    rm -rf "$cross_rust"
    mkdir -p "$cross_rust"
    cp -a "$sysroot/bin" "$sysroot/lib" "$cross_rust"
    ln -sfT "$tools/rust-src/$source" "$cross_rust/$source"
}

with_cross_rust() {
    PATH=$cross_rust/bin:$PATH "$@"
}

# For the target $1. $2 is `build`, or `check` if nothing will be linked.
install_standard_library() {
    local target=$1 command=$2 libraries=$cross_rust/lib/rustlib/$1/lib scratch object
    copy_toolchain
    [[ ! -e $libraries/installed ]] || return 0
    scratch=$(mktemp -d)
    cargo init --quiet --lib --vcs none --name empty "$scratch"
    rm -rf "$libraries"
    RUSTC_BOOTSTRAP=1 with_cross_rust cargo "$command" --quiet --release -Zbuild-std=std,test --target "$target" \
        --manifest-path "$scratch/Cargo.toml" --target-dir "$scratch/target"
    mkdir -p "$libraries"
    find "$scratch/target/$target/release/deps" -regex '.*\.r\(lib\|meta\)' -exec cp -t "$libraries" {} +
    [[ $target != *-windows-gnu ]] || for object in rsbegin rsend; do
        RUSTC_BOOTSTRAP=1 with_cross_rust rustc --target "$target" --emit obj -o "$libraries/$object.o" \
            "$cross_rust/lib/rustlib/src/rust/library/rtstartup/$object.rs"
    done
    rm -r "$scratch"
    touch "$libraries/installed"
}

# Runs Cargo's command $1 for the target $2.
cross_cargo() {
    with_cross_rust cargo "$1" --config .ci/platforms/cargo.toml --profile cross --locked --target "$2" "${@:3}"
}

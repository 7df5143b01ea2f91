# shellcheck shell=bash disable=SC2154 # common.sh sets `tools`.
# The steps of `full` for the systems and the GPUs that are not here.

# shellcheck source=.ci/platforms/toolchain.sh
source .ci/platforms/toolchain.sh
# shellcheck source=.ci/platforms/wine.sh
source .ci/platforms/wine.sh

arm=aarch64-unknown-linux-gnu
windows=x86_64-pc-windows-gnu
# One build serves `test_on_windows` and `compile_with_direct3d`.
for_windows=(--package isokern-cli --no-default-features --features wgpu)

# That module is about shaders, and the same on every host.
left_out=(--skip platforms::)

# Leaves the command in $native/isokern, and tools/platforms in $native/examples/platforms.
build_natively() {
    install_debian_packages build-essential
    cargo build --locked --workspace --bin isokern --example platforms
    native=$(target_directory)/debug
}

check_for_msvc_and_macos() {
    local target
    for target in x86_64-pc-windows-msvc aarch64-apple-darwin; do
        install_standard_library "$target" check
        cross_cargo check "$target" --workspace
    done
}

# Reads the JSON of `isokern selftest`, and prints each digest of `strict`.
strict_digests() {
    jq --exit-status --raw-output \
        '.devices[] | .device.id as $id | .strict.rows[] | "\($id) \(.precision) \(.function) \(.digest)"'
}

# Builds the suite and the command for the target $1, with Cargo's options after it, and runs the suite.
# A few tests to a process, since wine's heap grows slower the longer it is used.
run_suite() {
    local list tests first status=0 at_once=25
    list=$(cross_cargo test "$@" --test suite -- --list "${left_out[@]}" | grep -oP '^\S+(?=: test)')
    mapfile -t tests <<<"$list"
    for ((first = 0; first < ${#tests[@]}; first += at_once)); do
        ISOKERN_REQUIRE=cpu,check cross_cargo test "$@" --quiet --test suite -- --exact "${tests[@]:first:at_once}" ||
            status=1
    done
    return "$status"
}

# Runs the self-test of the command $2 under the emulator $1.
compare_selftests() {
    local selftest=(selftest --device cpu --device check --json) here there
    install_debian_packages jq
    build_natively
    here=$("$native/isokern" "${selftest[@]}" | strict_digests)
    there=$("$@" "${selftest[@]}" | strict_digests)
    diff <(echo "$here") <(echo "$there")
    echo "The self-test passes, and its $(wc -l <<<"$there") digests of strict are those of this machine."
}

test_on_arm() {
    install_debian_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    install_standard_library "$arm" build
    export QEMU_CPU=neoverse-n1 QEMU_LD_PREFIX=/usr/aarch64-linux-gnu ISOKERN_TEST_EMULATOR=qemu-aarch64
    # Without its assertions the compiler takes the lanes' paths for an optimised build, which differ on Arm.
    run_suite "$arm" --package isokern-cli --no-default-features \
        --config profile.cross.package.isokern-compiler.debug-assertions=false
    compare_selftests qemu-aarch64 "$(target_directory)/$arm/cross/isokern"
}

test_on_windows() {
    install_wine
    install_standard_library "$windows" build
    # wgpu finds no adapter then.
    export WGPU_BACKEND=noop ISOKERN_TEST_UNREVIEWED=1
    local too_slow=limits::size::an_exponential_kernel_is_refused
    echo "skipped: $too_slow, because wine's heap takes too long over its many allocations"
    left_out+=(--skip "$too_slow")
    run_suite "$windows" "${for_windows[@]}"
    compare_selftests wine "$(target_directory)/$windows/cross/isokern.exe"
}

compile_with_tint() {
    install_debian_packages chromium
    install_python_packages
    build_natively
    "$tools/python/bin/python" scripts/check_tint.py "$native/isokern"
}

compile_with_hiprtc() {
    install_gpu_compilers
    build_natively
    with_gpu_compilers "$native/examples/platforms" registers
}

# Runs a command with only Mesa's Vulkan driver $1.
with_mesa() {
    local drivers=("/usr/share/vulkan/icd.d/$1_icd"*.json)
    VK_ICD_FILENAMES=${drivers[0]} "${@:2}"
}

# Creating the pipelines on lavapipe leaves their SPIR-V in the disk cache.
compile_with_radv() {
    local cache family
    install_debian_packages libvulkan1 mesa-vulkan-drivers
    build_natively
    cache=$(mktemp -d)
    ISOKERN_CACHE_DIR=$cache with_mesa lvp "$native/examples/platforms" pipelines vulkan
    for family in vega20 navi21 gfx1100; do
        MESA_SHADER_CACHE_DISABLE=true RADV_FORCE_FAMILY=$family \
            with_mesa radeon "$native/examples/platforms" radv "$cache"
    done
    rm -r "$cache"
}

# Wine's Direct3D 12 runs on lavapipe, and computes nothing right, so no kernel is launched.
compile_with_direct3d() {
    install_debian_packages libvulkan1 mesa-vulkan-drivers xvfb xauth
    install_wine
    install_direct3d_compiler
    install_standard_library "$windows" build
    cross_cargo build "$windows" "${for_windows[@]}" --example platforms
    ISOKERN_TEST_UNPROBED=1 WGPU_BACKEND=dx12 WGPU_DX12_COMPILER=fxc with_mesa lvp xvfb-run --auto-servernum \
        wine "$(target_directory)/$windows/cross/examples/platforms.exe" pipelines dx12
}

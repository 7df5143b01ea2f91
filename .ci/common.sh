# shellcheck shell=bash
# What `run` and `full` share: the steps' log, and the installers. Only Rust must be there already.

cd "$(dirname "$0")/.." || exit

# Nothing is built twice here, and the incremental cache would more than double the size of `target`.
export CARGO_INCREMENTAL=0

tools=${ISOKERN_CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/isokern-ci}
python_packages=(mpmath==1.3.0 mypy==2.5.0 playwright==1.66.1 py-rattler==0.30.0 ruff==0.17.8)

step() {
    printf '\n== %s (%d s in)\n' "$*" "$SECONDS"
    "$@"
}

target_directory() {
    cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}

install_debian_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

install_python_packages() {
    install_debian_packages ca-certificates python3-venv
    [[ -x $tools/python/bin/pip ]] || /usr/bin/python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet "${python_packages[@]}"
}

# Into the folder $1 of $tools.
install_conda_packages() {
    local prefix=$tools/$1
    shift
    [[ $(cat "$prefix/installed" 2>/dev/null) != "$*" ]] || return 0
    rm -rf "$prefix"
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
    else
        install_python_packages
        "$tools/python/bin/python" .ci/conda_install.py "$prefix" "$@"
    fi
    echo "$*" >"$prefix/installed"
}

install_gpu_compilers() {
    install_conda_packages compilers 'cuda-nvrtc=13' 'hip-runtime-amd=6.3'
}

# Installs every backend that runs or compiles without a GPU, and makes it an error to skip their tests.
set_up_backends() {
    step install_debian_packages build-essential git \
        libvulkan1 mesa-vulkan-drivers ocl-icd-libopencl1 pocl-opencl-icd "$@"
    step install_python_packages
    step install_gpu_compilers
    export ISOKERN_REQUIRE=cpu,check,wgpu
    export ISOKERN_TEST_REQUIRE=nvrtc,hiprtc,f64,examples,manual,pocl,rustc${ISOKERN_TEST_DATA:+,data}
}

with_gpu_compilers() {
    LD_LIBRARY_PATH=$tools/compilers/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"
}

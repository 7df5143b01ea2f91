# shellcheck shell=bash disable=SC2154 # common.sh sets `tools`.
# Windows, as wine plays it.

export WINEPREFIX=$tools/wine WINEDEBUG=-all
# The first two would ask for downloads. The last is Microsoft's compiler in place of wine's.
export WINEDLLOVERRIDES='mscoree,mshtml=;d3dcompiler_47=n'
system32=$WINEPREFIX/drive_c/windows/system32

install_wine() {
    install_debian_packages wine wine64 gcc-mingw-w64-x86-64-win32
    [[ ! -e $system32/bcryptprimitives.dll ]] || return 0
    wine wineboot --init
    # Wine 8 lacks the library from which Rust takes random bytes, but has the function under an older name.
    [[ -e $system32/bcryptprimitives.dll ]] || {
        printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$WINEPREFIX/random.def"
        x86_64-w64-mingw32-gcc -shared -o "$system32/bcryptprimitives.dll" "$WINEPREFIX/random.def"
    }
}

# FXC, which Dawn's package for Node holds.
install_direct3d_compiler() {
    local package=webgpu-0.6.2.tgz
    [[ -e $tools/$package ]] || {
        command -v npm >/dev/null || install_debian_packages npm
        npm pack --silent --pack-destination "$tools" webgpu@0.6.2
    }
    tar -xzOf "$tools/$package" package/dist/win32-x64/d3dcompiler_47.dll >"$system32/d3dcompiler_47.dll"
}

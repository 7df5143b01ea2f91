#!/usr/bin/env python3
"""Compiles the porting guide's kernels that are not Rust: C++ with NVRTC, and OpenCL C with clang."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/porting.md"

# What a code base with portability macros defines for CUDA.
MACROS = """
#define GPUg() __global__
#define GPUd() __device__
#define GPUshared() __shared__
#define GPUglobalref()
#define GPUrestrict() __restrict__
#define GPUAtomic(T) T
#define GPUbarrier() __syncthreads()
#define get_local_id(axis) threadIdx.x
#define get_global_id(axis) (blockIdx.x * blockDim.x + threadIdx.x)
#define get_global_size(axis) (gridDim.x * blockDim.x)
#define add atomicAdd
"""


def cuda_errors(source: str) -> str:
    nvrtc = ctypes.CDLL("libnvrtc.so.13")
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), (MACROS + source).encode(), b"snippet.cu", 0, None, None)
    if nvrtc.nvrtcCompileProgram(program, 0, None) == 0:
        return ""
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    return log.value.decode() or "NVRTC failed"


def opencl_errors(source: str) -> str:
    command = ["clang", "-x", "cl", "-fsyntax-only", "-Werror", "-"]
    done = subprocess.run(command, input=source, text=True, capture_output=True)
    return (done.stderr or "clang failed") if done.returncode else ""


def main() -> None:
    snippets = re.findall(r"^```(cpp|c)\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    if not snippets:
        sys.exit(f"{PAGE.name} has no C or C++")
    if errors := "".join((cuda_errors if kind == "cpp" else opencl_errors)(text) for kind, text in snippets):
        sys.exit(errors)
    print(f"{len(snippets)} snippets compile")


if __name__ == "__main__":
    main()

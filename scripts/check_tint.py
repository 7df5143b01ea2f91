#!/usr/bin/env python3
"""Has Tint, in Chromium, compile every bundled kernel, and runs a few: check_tint.py ISOKERN

ISOKERN is the command, with the feature `wgpu`. Chromium computes on SwiftShader, so no GPU is needed.
"""

import re
import shutil
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import JSHandle, sync_playwright

CHROMIUM_FLAGS = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]
# How a kernel says that it is beyond standard WGSL.
NEEDS_MORE = re.compile(r"^// This kernel needs .*(f64|64-bit atomics)", re.MULTILINE)
BINDING = re.compile(r"@binding\((\d+)\) var<storage, \w+> ([a-z]+)_")
# WebGPU's flags.
MAP_READ, COPY_SRC, COPY_DST, STORAGE = 1, 4, 8, 128
RECORDS_BYTES = 1 << 16


@dataclass
class Launch:
    """A launch along x of a kernel that takes `numbers` and then `buffers`, and writes the last of those."""

    kernel: str
    blocks: int
    numbers: list[float]
    buffers: dict[str, list[float]]
    expected: list[float]
    floats_per_element: int = 1

    def arguments(self) -> bytes:
        """The argument block, as `Signature` in crates/compiler/src/ir lays it out."""
        block = struct.pack("<9I", 1, 0, 0, self.blocks, 1, 1, 0, 0, 0) + floats(self.numbers)
        block += bytes(-len(block) % 8)
        for values in self.buffers.values():
            block += struct.pack("<2Q", len(values) // self.floats_per_element, 0)
        return block + bytes(-len(block) % 16)


def floats(values: list[float]) -> bytes:
    return struct.pack(f"<{len(values)}f", *values)


def launches() -> list[Launch]:
    """Every result is exact."""
    length = 1000
    x, y = [float(i) for i in range(length)], [float(i % 7) for i in range(length)]
    triads = [a + 3 * b for a, b in zip(x, y, strict=True)]
    shares = [sum(x[i] * y[i] for i in range(length) if i // 256 % 3 == block) for block in range(3)]
    # Two bodies that are 3 apart, and 4 with the softening. 4 cubed is 64.
    bodies, pulls = [1.0, 1, 1, 128, 2, 3, -1, 64], [1.0, 2, -2, 0, -2, -4, 4, 0]
    return [
        Launch("stream/f32/triad", 4, [3], {"x": x, "y": y, "result": [-1] * length}, triads),
        Launch("stream/f32/dot", 3, [], {"x": x, "y": y, "shares": [-1] * 3}, shares),
        Launch("benchmark/nbody", 1, [7], {"bodies": bodies, "accelerations": [-1] * 8}, pulls, 4),
    ]


def call(target: JSHandle, method: str, *arguments: object) -> JSHandle:
    """Calls a method of an object in the browser, and waits if it gives a promise."""
    return target.evaluate_handle("(it, [method, list]) => it[method](...list)", [method, list(arguments)])


def read(target: JSHandle, path: str) -> Any:
    return target.evaluate(f"it => it?.{path}")


class Device:
    """A device of WebGPU, with all that its adapter offers."""

    def __init__(self, gpu: JSHandle) -> None:
        adapter = call(gpu, "requestAdapter")
        limits = ["maxStorageBuffersPerShaderStage", "maxComputeWorkgroupStorageSize"]
        descriptor = {
            "requiredFeatures": adapter.get_property("features"),
            "requiredLimits": {name: read(adapter, f"limits.{name}") for name in limits},
        }
        self.device = call(adapter, "requestDevice", descriptor)
        self.queue = self.device.get_property("queue")

    def complaint(self, source: str) -> str | None:
        """What Tint has against a shader."""
        call(self.device, "pushErrorScope", "validation")
        call(self.device, "createShaderModule", {"code": source})
        message: str | None = read(call(self.device, "popErrorScope"), "message")
        return message

    def upload(self, data: bytes) -> JSHandle:
        buffer = call(
            self.device, "createBuffer", {"size": len(data), "usage": STORAGE | COPY_SRC | COPY_DST}
        )
        array = self.device.evaluate_handle("(_, list) => new Uint8Array(list)", list(data))
        call(self.queue, "writeBuffer", buffer, 0, array)
        return buffer

    def run(self, source: str, launch: Launch) -> list[float]:
        contents = {name: floats(values) for name, values in launch.buffers.items()}
        contents |= {"arguments": launch.arguments(), "records": bytes(RECORDS_BYTES)}
        buffers = {name: self.upload(data) for name, data in contents.items()}
        stage = {"module": call(self.device, "createShaderModule", {"code": source})}
        pipeline = call(self.device, "createComputePipelineAsync", {"layout": "auto", "compute": stage})
        entries = [
            {"binding": int(number), "resource": {"buffer": buffers[name]}}
            for number, name in BINDING.findall(source)
        ]
        layout = call(pipeline, "getBindGroupLayout", 0)
        group = call(self.device, "createBindGroup", {"layout": layout, "entries": entries})
        size = len(floats(launch.expected))
        landing = call(self.device, "createBuffer", {"size": size, "usage": MAP_READ | COPY_DST})

        encoder = call(self.device, "createCommandEncoder")
        work = call(encoder, "beginComputePass")
        call(work, "setPipeline", pipeline)
        call(work, "setBindGroup", 0, group)
        call(work, "dispatchWorkgroups", launch.blocks)
        call(work, "end")
        call(encoder, "copyBufferToBuffer", buffers[list(launch.buffers)[-1]], 0, landing, 0, size)
        call(self.queue, "submit", [call(encoder, "finish")])
        call(landing, "mapAsync", MAP_READ)
        found: list[float] = call(landing, "getMappedRange").evaluate("it => [...new Float32Array(it)]")
        return found


def emit(isokern: str, *arguments: str) -> str:
    return subprocess.run([isokern, "emit", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def check(isokern: str, device: Device) -> list[str]:
    """The failures."""
    failures, accepted, apart = [], [], []
    for name in emit(isokern, "--list").split():
        sources = [emit(isokern, name, "--target", "wgsl", *form) for form in ([], ["--general"])]
        complaints = [(source, text) for source in sources if (text := device.complaint(source))]
        if not complaints:
            accepted.append(name)
        elif all(NEEDS_MORE.search(source) for source, _ in complaints):
            apart.append(name)
        else:
            failures.append(f"Tint refuses {name}: {complaints[0][1]}")
    print(f"Tint accepts {len(accepted)} kernels, in their typical and their general form.")
    print(f"{len(apart)} say that they need f64 or 64-bit atomics: {', '.join(apart)}")

    for launch in launches():
        found = device.run(emit(isokern, launch.kernel, "--target", "wgsl", "--general"), launch)
        if found == launch.expected:
            print(f"{launch.kernel} runs, with the right results.")
        else:
            failures.append(f"{launch.kernel} gives {found[:8]}, not {launch.expected[:8]}")
    return failures


def main(isokern: str) -> None:
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        print(f"Chromium {browser.version}")
        # Only a secure context has WebGPU, and a file is one.
        empty = Path(folder, "empty.html")
        empty.touch()
        page = browser.new_page()
        page.goto(empty.as_uri())
        failures = check(isokern, Device(page.evaluate_handle("navigator.gpu")))
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main(sys.argv[1])

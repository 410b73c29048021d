"""Compiles every kernel of ours for CUDA, and reports what each needs. It needs no GPU.

A thread's stack holds the registers that were spilled, and its own arrays.
"""

import importlib
import pkgutil
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import files
from pathlib import Path

import warp as wp

import steelviz.flight
import steelviz.sim
import steelviz_scenes
import steelviz_solver
from steelviz.sim.engines.device import start_warp
from steelviz_solver.solve import sweep

USAGE = re.compile(r"Function (\w+?)_[0-9a-f]{8}_cuda\w+:\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)")
MOST_STACK = 4096  # bytes; a kernel that copies its arguments to each thread's stack takes more


def kernel_modules() -> set[wp.Module]:
    """Found by search, so that a kernel that `KERNEL_MODULES` forgets is compiled too."""
    found = {wp.get_module(name) for name in steelviz_solver.KERNEL_MODULES}
    for package in (steelviz_solver, steelviz_scenes, steelviz.sim, steelviz.flight):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            members = vars(importlib.import_module(module.name)).values()
            found |= {member.module for member in members if isinstance(member, wp.Kernel)}
    found.remove(sweep.solve.module)  # the CPU's alone
    return {module for module in found if module.name.startswith("steelviz")}


def usage_of(module: wp.Module) -> list[tuple[str, str, str, str]]:
    """Return each kernel's name, registers, stack and shared memory, on an H100."""
    [dump] = (f.locate() for f in files("nvidia-cuda-cuobjdump") or () if f.name == "cuobjdump")
    with tempfile.TemporaryDirectory() as folder:
        wp.compile_aot_module(module, arch=90, use_ptx=False, module_dir=folder)
        [code] = Path(folder).glob("*.cubin")
        return USAGE.findall(subprocess.check_output([dump, "-res-usage", code], text=True))


def main() -> int:
    start_warp()
    stacks = []
    print(f"{'kernel':64} registers  stack (B)  shared (B)")
    modules = sorted(kernel_modules(), key=lambda module: module.name, reverse=True)  # slow first
    with ThreadPoolExecutor(steelviz_solver.get_threads()) as pool:
        usages = list(pool.map(usage_of, modules))
    for module, usage in zip(modules, usages, strict=True):
        for name, registers, stack, shared in usage:
            print(f"{module.name + '.' + name:64} {registers:>9} {stack:>10} {shared:>11}")
            stacks.append(int(stack))
    if max(stacks) > MOST_STACK:
        print(f"A kernel's stack is larger than {MOST_STACK} bytes.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Compiles every kernel of ours for CUDA. It needs no GPU."""

import importlib
import pkgutil
import sys
import tempfile

import warp as wp

import steelviz.flight
import steelviz.sim
import steelviz_scenes
import steelviz_solver
from steelviz.sim.engines.device import start_warp


def kernel_modules() -> set[wp.Module]:
    """Found by search, so that a kernel that `KERNEL_MODULES` forgets is compiled too."""
    found = {wp.get_module(name) for name in steelviz_solver.KERNEL_MODULES}
    for package in (steelviz_solver, steelviz_scenes, steelviz.sim, steelviz.flight):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            members = vars(importlib.import_module(module.name)).values()
            found |= {member.module for member in members if isinstance(member, wp.Kernel)}
    return {module for module in found if module.name.startswith("steelviz")}


def main() -> int:
    start_warp()
    modules = sorted(kernel_modules(), key=lambda module: module.name)
    with tempfile.TemporaryDirectory() as folder:
        for module in modules:
            print(module.name, flush=True)
            wp.compile_aot_module(module, arch=90, use_ptx=True, module_dir=folder)
    return 0 if modules else 1


if __name__ == "__main__":
    sys.exit(main())

from workbench.conftest import bench, new_bench  # noqa: F401

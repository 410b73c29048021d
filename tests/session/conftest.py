from workbench.conftest import bench  # noqa: F401

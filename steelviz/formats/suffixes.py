"""The endings of the files that can be opened. It loads no reader."""

XACRO = ".xacro"
ROBOT_XML = (".urdf", XACRO, ".xml", ".mjcf")
USD = (".usd", ".usda", ".usdc", ".usdz")
ROBOTS = (*ROBOT_XML, *USD)
MESHES = (".stl", ".obj", ".ply", ".dae", ".glb")
SAVED_RUN = ".steelviz"
POLICIES = (".yaml", ".yml", ".onnx")
TABLES = (".csv", ".tsv")

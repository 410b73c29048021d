"""The endings of the files that can be opened. It loads no reader."""

ROBOT_XML = (".urdf", ".xml", ".mjcf")
USD = (".usd", ".usda", ".usdc", ".usdz")
ROBOTS = (*ROBOT_XML, *USD)
SAVED_RUN = ".steelviz"
POLICIES = (".yaml", ".yml", ".onnx")
TABLES = (".csv", ".tsv")

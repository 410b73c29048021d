"""One scene in each file, as its `SCENE`. Nothing lists them: they are found by scanning."""

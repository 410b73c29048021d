import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def test_the_table_of_options_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "write_options_doc.py"))
    written = script["PAGE"].read_text(encoding="utf-8")
    assert written == script["page"](), "run scripts/write_options_doc.py"


def test_the_example_of_the_solvers_page_runs():
    page = (ROOT / "docs" / "solver.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["weight"] == pytest.approx(9.81, rel=1e-3)

import re
import runpy
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGES = runpy.run_path(str(DOCS / "reference.py"))["PAGES"]


@pytest.mark.parametrize("name", PAGES)
def test_reference_page_is_complete_and_current(name):
    page = PAGES[name]()
    assert re.findall(r"^\| (`.*`) \| +\|$", page, re.M) == [], "these lack a description"
    assert (DOCS / name).read_text("utf-8") == page, "run python docs/reference.py"

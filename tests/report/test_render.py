from pkgutil import resolve_name
from types import SimpleNamespace

import pytest

import inducta
from inducta.core.provenance import Provenance
from inducta.report.pages.networks import render_figures_page
from inducta.report.render import PAGE_RENDERERS


def test_page_renderers_name_existing_classes_and_functions():
    classes = [getattr(inducta, name) for name in inducta.__all__]
    class_names = {base.__name__ for cls in classes for base in getattr(cls, "__mro__", ())}
    assert PAGE_RENDERERS.keys() <= class_names
    for renderer in PAGE_RENDERERS.values():
        assert callable(resolve_name(f"inducta.report.pages.{renderer}"))


def test_write_report_rejects_unsupported_type(tmp_path):
    with pytest.raises(inducta.InductaError, match="has a report, got Tree"):
        inducta.write_report(inducta.Tree("S", ["a"]), tmp_path / "page.html")


def test_report_isolates_right_to_left_words():
    network = SimpleNamespace(provenance=Provenance("", {}, 0))
    page = render_figures_page(network, "", {}, "שָׁלוֹם  0.1  0.9 <b>")
    assert "<bdi>שָׁלוֹם</bdi>  0.1  0.9 &lt;b&gt;" in page


def test_report_names_input_file_but_not_directory(tmp_path):
    (table := tmp_path / "pets.csv").write_text(",a,b,c\ncat,1,0,1\ndog,1,1,0\nhen,0,0,1\n")
    result = inducta.discover_form(table, effort="quick", jobs=1)
    inducta.write_report(result, page := tmp_path / "page.html")
    text = page.read_text(encoding="utf-8")
    assert "pets.csv, read as" in text and tmp_path.name not in text

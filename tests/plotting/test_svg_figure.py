import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from inducta import InductaError, Tree
from inducta.plotting.matplotlib_style import render_figure
from inducta.plotting.svg_figure import SvgFigure

TOKENS = ["t͡ʃʰa", "<script>", "$x$", "=1+1", "#panic()", '"a&b"']


def find_text_elements(svg):
    return list(ElementTree.fromstring(svg).iterfind(".//{*}text"))


def read_pdf(path, *options):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    return subprocess.check_output(["pdftotext", *options, path, "-"], encoding="utf-8")


def test_render_tree_keeps_tokens_as_ordered_text(tmp_path):
    tree = Tree("S", [Tree("A-VERY-LONG-LABEL", TOKENS[:1]), Tree("B", TOKENS[1:]), Tree("C")])
    tree.save(tmp_path / "tree.svg")
    elements = sorted(
        find_text_elements((tmp_path / "tree.svg").read_bytes()),
        key=lambda element: float(element.get("x")),
    )
    assert [element.text for element in elements if element.text in [*TOKENS, "ε"]] == [
        *TOKENS,
        "ε",
    ]


def test_render_tree_exceeds_recursion_limit():
    tree = Tree("S", ["a"])
    for _ in range(1500):
        tree = Tree("S", [tree])
    assert len(find_text_elements(tree.svg())) == 1502


def test_svg_replaces_control_characters():
    plot = render_figure(lambda axes: axes.set_title("a\x08b"))
    for svg in plot, Tree("S", ["a\x08b"]).svg():
        assert "a\ufffdb" in [element.text for element in find_text_elements(svg)]


def test_save_pdf_is_reproducible_and_keeps_text(tmp_path):
    for name in "a.pdf", "b.PDF":
        Tree("S", TOKENS).save(tmp_path / name)
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.PDF").read_bytes()
    assert sorted(read_pdf(tmp_path / "a.pdf", "-raw").split()) == sorted(["S", *TOKENS])


@pytest.mark.parametrize(
    ("side", "angle", "edge"), [("left", 0, "xMin"), ("right", 0, "xMax"), ("left", 90, "yMax")]
)
def test_save_pdf_matches_svg_label_position(tmp_path, side, angle, edge):
    def draw_label(axes):
        axes.text(0.3, 0.4, "label", ha=side, rotation=angle, rotation_mode="anchor")

    figure = SvgFigure(render_figure(draw_label))
    figure.save(tmp_path / "plot.pdf")
    lines = read_pdf(tmp_path / "plot.pdf", "-bbox").split("\n")
    (line,) = (line for line in lines if ">label<" in line)
    (text,) = (element for element in find_text_elements(figure.svg) if element.text == "label")
    coordinate = float(ElementTree.fromstring(line).get(edge))
    assert coordinate == pytest.approx(float(text.get(edge[0])), abs=0.5)


def test_save_pdf_supports_mixed_scripts(tmp_path):
    if not shutil.which("fc-list") or not subprocess.check_output(["fc-list", ":lang=zh-cn"]):
        pytest.skip("no font for Chinese is known to be installed")
    Tree("S", ["ʃa,汉字,كتاب"]).save(tmp_path / "tree.pdf")
    assert "ʃa,汉字" in read_pdf(tmp_path / "tree.pdf")


def test_save_pdf_rejects_missing_glyph(tmp_path):
    with pytest.raises(InductaError, match="Install a font"):
        Tree("S", ["a\U0003fff0"]).save(tmp_path / "tree.pdf")
    assert not list(tmp_path.iterdir())


def test_save_rejects_unknown_suffix(tmp_path):
    with pytest.raises(InductaError, match=r"\.svg or \.pdf"):
        Tree("S", ["a"]).save(tmp_path / "tree.png")

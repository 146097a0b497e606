import pytest

import inducta
from inducta.cli import run


def test_figures_of_result_match_figures_of_report_file(form_ranking, tmp_path):
    inducta.write_report(form_ranking, page := tmp_path / "page.html")
    figures = inducta.figures(form_ranking)
    assert list(figures.items()) == list(inducta.figures(page).items())
    assert len(figures) == page.read_text(encoding="utf-8").count("<svg")
    assert figures[form_ranking.best.form].svg == form_ranking.best.structure.svg()


def test_figures_command_writes_svg_and_pdf(form_ranking, tmp_path, capsys):
    inducta.write_report(form_ranking, page := tmp_path / "page.html")
    assert run(["figures", str(page), str(directory := tmp_path / "paper")]) == 0
    assert sorted(capsys.readouterr().out.splitlines()) == sorted(map(str, directory.iterdir()))
    for name in inducta.figures(page):
        assert (directory / f"{name}.svg").read_bytes().startswith(b"<svg")
        assert (directory / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_structure_and_space_save_as_figures(form_ranking, tmp_path):
    form_ranking.best.structure.save(tmp_path / "best.pdf")
    form_ranking.space.save(tmp_path / "space.svg")
    assert (tmp_path / "best.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "space.svg").read_text(encoding="utf-8") == form_ranking.space.svg()


def test_save_figures_rejects_foreign_html(tmp_path):
    (page := tmp_path / "page.html").write_text("<title>Mine</title>")
    with pytest.raises(inducta.InductaError, match="not an Inducta report"):
        inducta.save_figures(page, tmp_path / "paper")
    assert not (tmp_path / "paper").exists()


def test_figures_reads_released_report_format(tmp_path):
    link = '<a download="tree.svg" href="data:image/svg+xml;base64,PHN2Zy8+">Save as SVG</a>'
    (page := tmp_path / "page.html").write_text(f"<title>A · Inducta</title>{link * 2}", "utf-8")
    actual = {name: figure.svg for name, figure in inducta.figures(page).items()}
    assert actual == {"tree": "<svg/>", "tree-2": "<svg/>"}

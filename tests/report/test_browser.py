"""Every report type renders in an offline browser, at laptop and phone widths."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import inducta
from inducta.networks.plots import plot_probability_grid
from inducta.report.pages.networks import render_figures_page

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
FIND_LAYOUT_DEFECTS = Path(__file__).with_name("find_layout_defects.js").read_text(encoding="utf-8")
QUICK_OPTIONS = {"effort": "quick", "jobs": 1}


def write_reports(form_ranking, words, directory):
    """Write one report of each type, containing `words`, to `directory`; return the paths."""
    sentences = [f"{a} {b} 漢字" for a in words for b in words[:3]]
    pairs, rules, ratings = (directory / name for name in ("pairs.txt", "words.lt", "ratings.csv"))
    for path, lines in {
        pairs: [f"漢字 {sentence}\n{sentence}" for sentence in sentences],
        rules: ["1 1 S --> Word Word Word", *(f"Word --> {w}" for w in [*words, "漢字"])],
        ratings: ["premises,conclusion,rating", *(f"{w},a,{len(w)}" for w in words)],
    }.items():
        path.write_text("\n".join(lines), encoding="utf-8")
    models = {word: inducta.train_ngram(sentences) for word in words}
    (corpus := directory / "corpus.txt").write_text("\n".join(sentences), encoding="utf-8")
    results = {
        "forms": form_ranking,
        "generalize": inducta.generalize(form_ranking["tree"].structure, ratings, **QUICK_OPTIONS),
        "compare": inducta.compare(corpus, **QUICK_OPTIONS),
        "induce": inducta.induce(corpus, family="flat", **QUICK_OPTIONS),
        "judge": inducta.judge(models, inducta.read_items(pairs)),
        "adapt": inducta.adapt(rules, sentences, sweeps=8, **QUICK_OPTIONS),
        "segment": inducta.segment(sentences, model="unigram", sweeps=8, **QUICK_OPTIONS),
        "morphs": inducta.morphs(words, sweeps=8, **QUICK_OPTIONS),
        "study": inducta.run_study("inductive-contexts", sizes={"seeds": 1}, **QUICK_OPTIONS),
    }
    for name, result in results.items():
        inducta.write_report(result, directory / f"{name}.html")
    grid = plot_probability_grid(words, {word: [0.5] * len(words) for word in words})
    page = render_figures_page(form_ranking, words[0], {words[0]: grid}, " ".join(words))
    (directory / "network.html").write_text(page, encoding="utf-8")
    return sorted(directory.glob("*.html"))


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_reports_render_offline_without_layout_defects(form_ranking, edge_case_words, tmp_path):
    paths = write_reports(form_ranking, edge_case_words, tmp_path)
    requests, console_messages = set(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)
        page = browser.new_context(offline=True).new_page()
        page.on("request", lambda request: requests.add(request.url))
        page.on("console", lambda message: console_messages.append(message.text))
        for path in paths:
            page.goto(path.as_uri())
            for width in 1280, 375:
                page.set_viewport_size({"width": width, "height": 700})
                assert page.evaluate(FIND_LAYOUT_DEFECTS) == [], (path.name, width)
            assert page.locator("script").count() == 0
            assert tmp_path.name not in page.content(), "the report contains a directory name"
            if path.stem not in ("segment", "study"):  # segment splits words; study has no input
                text = page.text_content("body")
                assert all(word in text for word in edge_case_words[:3]), path.name
            if path.stem in ("forms", "network"):
                assert set(edge_case_words) <= {
                    word for label in page.locator("svg text").all_text_contents()
                    for word in label.replace(",", "").split()
                }  # fmt: skip
        assert requests == {path.as_uri() for path in paths} and not console_messages

        with page.expect_download() as download:
            page.get_by_text("Save as SVG").first.click()
        name, figure = next(iter(inducta.figures(paths[-1]).items()))
        assert download.value.suggested_filename == f"{name}.svg"
        assert download.value.path().read_text(encoding="utf-8") == figure.svg

        page.set_content(
            '<svg width="2000"><text y="20">one</text><text y="22">two</text>'
            '<text y="60" font-size="5">tiny</text><text x="-20" y="90">cut</text></svg>'
        )
        expected = ["the page scrolls horizontally", "two overlaps one", "tiny is too small"]
        assert page.evaluate(FIND_LAYOUT_DEFECTS) == [*expected, "cut is clipped"]

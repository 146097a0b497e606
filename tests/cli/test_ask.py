"""`inducta ask` without a text, and the figure of the gestalt's updates."""

import io
from pathlib import Path

import inducta

PREDICTOR, GESTALT = (
    Path(__file__).parents[1] / "saved" / f"{name}-1.inducta" for name in ("predictor", "gestalt")
)


def test_ask_without_text_answers_each_line(inducta_cli, monkeypatch):
    expected = [inducta_cli("ask", PREDICTOR, text).out for text in ("a", "--vocabulary", "a b")]
    monkeypatch.setattr("sys.stdin", io.StringIO("a\n\n?\na b\n"))
    assert inducta_cli("ask", PREDICTOR).out == "".join(expected)
    assert expected[1].split() == sorted(inducta.load(PREDICTOR).vocabulary.known_tokens)


def test_ask_on_terminal_prompts_and_continues_after_error(inducta_cli, monkeypatch):
    terminal = io.StringIO("a\nb\n")
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    result = inducta_cli("ask", PREDICTOR, "--role", "agent")
    assert (result.status, result.out.count(">"), result.err.count("does not apply")) == (0, 3, 2)


def test_ask_report_requires_text_and_plots_updates(inducta_cli, tmp_path):
    path = tmp_path / "page.html"
    assert "TEXT is required" in inducta_cli("ask", GESTALT, "--report", path).err
    assert inducta_cli("ask", GESTALT, "the dog", "--report", path).status == 0
    assert "size of each update" in path.read_text("utf-8")


def test_ask_follows_case_and_punctuation_of_vocabulary(inducta_cli):
    for path in PREDICTOR, GESTALT:
        word = next(w for w in inducta.load(path).vocabulary.known_tokens if w.isalpha())
        expected = inducta_cli("ask", path, f"{word} {word}", "--json").json
        assert inducta_cli("ask", path, f"{word.upper()}, {word}!", "--json").json == expected

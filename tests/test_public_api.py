"""Every signature, field and option that a release documented still exists unchanged.

`snapshots/released-api.txt` lists them. Append the lines of `describe_api` at each release.
"""

import re
import runpy
from pathlib import Path

import inducta

TESTS = Path(__file__).parent
REFERENCE = runpy.run_path(str(TESTS.parent / "docs" / "reference.py"))


def describe_api():
    """Yield one line per public function, field, member and option of the reference pages."""
    for build_page in REFERENCE["PAGES"].values():
        for line in build_page().splitlines():
            if line.startswith("#"):
                heading = line.strip("#` ")
            elif line.startswith(("Fields: ", "Also ")):
                yield from (f"{heading}: {name}" for name in re.findall(r"[`#]([\w-]+)", line))
            elif match := re.match(r"(?:\| )?(`[^`]+`(?:, `[^`]+`)*)(?: \||:|$)", line):
                values = re.findall(r" (?:One of|Default:) `[^.]*`|Default: `[^`]+`", line)
                yield f"{heading}: {match[1]}{''.join(values)}".replace("`", "")


def test_released_api_is_unchanged():
    released = (TESTS / "snapshots" / "released-api.txt").read_text("utf-8").splitlines()
    assert sorted(set(released) - set(describe_api())) == []


def test_documented_import_paths_exist():
    from inducta.data.reading import as_corpus, read_corpus
    from inducta.networks.worlds.elman import embedding_language, simple_language
    from inducta.studies import run_study

    assert (read_corpus, run_study) == (inducta.read_corpus, inducta.run_study)
    assert as_corpus({"a b": 3}).kept == 3
    for language in simple_language(), embedding_language(0.5):
        assert language.grammar.rules and language.classes and callable(language.ideal)

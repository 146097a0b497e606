"""The wheel contents, citation file and shell completion of an installation."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

import inducta

ROOT = Path(__file__).parents[1]


def test_wheel_contains_exactly_package_files(tmp_path):
    builder = pytest.importorskip("hatchling.builders.wheel").WheelBuilder(str(ROOT))
    (wheel,) = builder.build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        actual = {name for name in archive.namelist() if ".dist-info/" not in name}
    expected = {
        path.relative_to(ROOT / "src").as_posix()
        for path in (ROOT / "src" / "inducta").rglob("*.*")
        if "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    assert actual == expected and "inducta/py.typed" in actual


def test_citation_matches_package_version(inducta_cli):
    assert inducta_cli("--version").out.strip() == inducta.__version__
    assert f"\nversion: {inducta.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completion_offers_choices_and_file_names(inducta_cli):
    completion_request = """
    COMP_WORDS=(inducta compare --effort th); COMP_CWORD=3
    COMP_LINE="${COMP_WORDS[*]}"; COMP_POINT=${#COMP_LINE}
    _inducta; echo "${COMPREPLY[*]}"; complete -p inducta"""
    script = inducta_cli("completion", "bash").out + completion_request
    process = subprocess.run(["bash"], input=script, capture_output=True, encoding="utf-8")
    choice, registration = process.stdout.splitlines()
    assert choice == "thorough" and "-o default" in registration

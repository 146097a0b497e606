import json
import subprocess
import sys

import pytest

from inducta import studies
from inducta.core.result import Result

TOY_STUDY_SOURCE = """
from inducta.studies.frame import Comparison, Figure, Findings, ReplicationRate, Study

def run(settings):
    length = len(settings.require_path("words.txt").read_text())
    outcomes = (seed % 2 == 0 for seed in settings.seeds)
    return Findings(
        comparisons=[Comparison("<length>", 4, length)],
        rates=[ReplicationRate.from_outcomes("the seed is even", outcomes)],
        figures=[Figure("A dot", "<svg><circle r='1'/></svg>")],
    )

STUDY = Study("A toy", "Nobody (2000)", run, needs=["words.txt"], sizes={"seeds": (1, 3, 9)})
"""


@pytest.fixture
def data_directory(tmp_path, monkeypatch):
    """The data directory of a toy study, which replaces the built-in studies."""
    (tmp_path / "toy_study.py").write_text(TOY_STUDY_SOURCE)
    (tmp_path / "data" / "deep").mkdir(parents=True)
    (tmp_path / "data" / "deep" / "words.txt").write_text("hello")
    monkeypatch.setattr(studies, "__path__", [str(tmp_path)])
    yield tmp_path / "data"
    sys.modules.pop("inducta.studies.toy_study", None)


def test_study_command_lists_discovered_module(data_directory, inducta_cli):
    assert "toy-study: A toy" in inducta_cli("study").out
    assert inducta_cli("study", "--json").json["studies"][0]["needs"] == ["words.txt"]


def test_study_command_writes_findings_to_json_and_report(data_directory, inducta_cli, tmp_path):
    page = tmp_path / "page.html"
    document = inducta_cli("study", "toy-study", data_directory, "--json", "--report", page).json
    assert document["comparisons"] == [{"quantity": "<length>", "published": 4, "reproduced": 5}]
    assert document["rates"] == [{"claim": "the seed is even", "held": 2, "seeds": 3}]
    assert "&lt;length&gt;" in page.read_text()
    assert "<circle" in page.read_text()


def test_study_sizes_follow_effort_unless_overridden(data_directory, inducta_cli):
    assert "5 of 9" in inducta_cli("study", "toy-study", data_directory, "--effort", "thorough").out
    assert "1 of 2" in inducta_cli("study", "toy-study", data_directory, "--size", "seeds=2").out


def test_input_hash_changes_with_data(data_directory):
    before = studies.run_study("toy-study", data_directory).provenance.input_sha256
    (data_directory / "deep" / "words.txt").write_text("other")
    assert studies.run_study("toy-study", data_directory).provenance.input_sha256 != before


def test_study_command_reports_invalid_arguments(data_directory, inducta_cli):
    assert 'closest match is "toy-study"' in inducta_cli("study", "toy-stud").err
    assert "reads words.txt" in inducta_cli("study", "toy-study").err
    assert (
        "size must be" in inducta_cli("study", "toy-study", data_directory, "--size", "seed=2").err
    )
    assert "seeds=3" in inducta_cli("study", "toy-study", data_directory, "--size", "2").err
    error = inducta_cli("study", "toy-study", data_directory, "--size", "seeds=x").err
    assert '--size seeds must be a positive integer, got "x"' in error
    (data_directory / "deep" / "words.txt").unlink()
    assert (
        "words.txt is not in this directory"
        in inducta_cli("study", "toy-study", data_directory).err
    )


def test_find_study_imports_no_other_study():
    script = "import sys, inducta.studies as s; s.find_study('english'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    actual = {name.removeprefix("inducta.studies.") for name in modules if ".studies." in name}
    assert actual == {"frame", "mdl", "mdl.common", "mdl.english"}
    assert "jax" not in modules


def test_study_result_implements_result_protocol(data_directory):
    result = studies.run_study("toy-study", data_directory)
    document = json.loads(json.dumps(result.to_json()))
    assert isinstance(result, Result)
    assert document["interrupted"] is result.interrupted is False
    assert document["provenance"]["input_sha256"] == result.provenance.input_sha256

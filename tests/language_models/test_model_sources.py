"""Naming a pretrained model. These tests do not need the extra `hf`."""

import subprocess
import sys

import pytest

import inducta
from inducta.cli.model_loading import get_model_name


def test_load_rejects_invalid_source(tmp_path):
    with pytest.raises(inducta.InductaError, match=r"no config\.json"):
        inducta.load(tmp_path)
    with pytest.raises(inducta.InductaError, match="expected hf:NAME"):
        inducta.load("hf:")
    with pytest.raises(inducta.InductaError, match="word_boundary must be"):
        inducta.load("hf:name", word_boundary="both")


def test_missing_extra_is_reported_without_traceback():
    code = "import sys; sys.modules['torch'] = None; from inducta.cli import main; main()"
    command = [sys.executable, "-c", code, "generate", "hf:name"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert "pip install torch transformers" in result.stderr


@pytest.mark.parametrize(
    ("path", "expected"),
    [("hf:lab/model-0.5B", "model-0.5B"), ("lm/five.arpa.gz", "five"), ("a.inducta", "a")],
)
def test_get_model_name_strips_directory_and_extension(path, expected):
    assert get_model_name(path) == expected

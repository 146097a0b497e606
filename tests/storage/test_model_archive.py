import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from inducta.core.errors import InductaError
from inducta.storage import model_archive
from inducta.storage.model_archive import (
    SerializedModel,
    read_archive,
    translate_load_errors,
    write_archive,
)

MODEL = SerializedModel(
    "toy", {"names": ["ä", "b"]}, {"weights": np.arange(600.0).reshape(2, -1) / 7}
)


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "toy.inducta", MODEL)
    return tmp_path / "toy.inducta"


def test_archive_round_trips_and_opens_with_numpy(path):
    loaded = read_archive(path, "toy")
    assert (loaded.kind, loaded.fields) == (MODEL.kind, MODEL.fields)
    assert np.array_equal(loaded.arrays["weights"], MODEL.arrays["weights"])
    with np.load(path) as archive:
        assert np.array_equal(archive["weights"], MODEL.arrays["weights"])


def test_read_archive_rejects_wrong_kind_and_non_archive(path):
    with pytest.raises(InductaError, match="expected a saved network, got a saved toy"):
        read_archive(path, "network")
    path.write_text("S -> a")
    with pytest.raises(InductaError, match="not a model saved by Inducta"):
        read_archive(path)


def test_read_archive_rejects_newer_format(path):
    write_archive(path, replace(MODEL, format_version=model_archive.FORMAT_VERSION + 1))
    with pytest.raises(InductaError, match="Upgrade Inducta"):
        read_archive(path)


@pytest.mark.parametrize("corrupt", [lambda b: b[:-40], lambda b: b[:500] + b"xxxx" + b[504:]])
def test_read_archive_reports_corruption(path, corrupt):
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(InductaError, match=r"toy\.inducta: this saved model is corrupt"):
        read_archive(path)


def test_missing_field_is_reported_as_corruption(path):
    with pytest.raises(InductaError, match="corrupt"), translate_load_errors(path):
        read_archive(path).fields["absent"]


def test_read_archive_rejects_pickled_arrays(path):
    with zipfile.ZipFile(path) as archive:
        document = archive.read("inducta.json")
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("inducta.json", document)
        archive.writestr("weights.npy", pickled.getvalue())
    with pytest.raises(InductaError, match="corrupt"):
        read_archive(path)

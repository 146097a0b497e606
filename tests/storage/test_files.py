import gzip
import unicodedata

import pytest

from inducta.core.errors import InductaError
from inducta.storage.atomic_write import write_file
from inducta.storage.file_input import read_bytes
from inducta.storage.path_checks import check_outputs
from inducta.storage.text_decoding import read_text

TEXT = "el niño comió la piña\nla señora está aquí también\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        unicodedata.normalize("NFD", TEXT).encode(),
        gzip.compress(TEXT.encode(), mtime=0),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "cr", "nfd", "gzip"],
)
def test_read_text_normalizes_encoding_and_line_ends(tmp_path, data):
    (tmp_path / "text").write_bytes(data)
    assert read_text(tmp_path / "text") == TEXT


def test_read_text_error_names_file(tmp_path):
    with pytest.raises(InductaError, match="absent: cannot be read"):
        read_text(tmp_path / "absent")
    (tmp_path / "latin").write_bytes(TEXT.encode("latin-1"))
    with pytest.raises(InductaError, match="line 1: byte 0xF1 is not valid in utf-8"):
        read_text(tmp_path / "latin", "utf-8")


def test_check_outputs_rejects_input_and_missing_directory(tmp_path):
    (tmp_path / "in").write_text("a")
    with pytest.raises(InductaError, match="also an input"):
        check_outputs([tmp_path / "in"], [tmp_path / "in"])
    with pytest.raises(InductaError, match="does not exist"):
        check_outputs([tmp_path / "absent" / "out"])


def test_write_file_failure_preserves_existing_file(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(InductaError, match="No space left"):
        write_file(tmp_path / "out", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_read_bytes_rejects_gzip_over_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("inducta.storage.decompression.MAX_GZIP_BYTES", 100)
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(b"a" * 100))
    assert len(read_bytes(path)) == 100
    path.write_bytes(gzip.compress(b"a" * 101))
    with pytest.raises(InductaError, match="uncompressed size exceeds"):
        read_bytes(path)

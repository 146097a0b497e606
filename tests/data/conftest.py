import pytest

from inducta.data.reading import read_corpus
from inducta.data.tables.reader import read_table


@pytest.fixture
def file_factory(tmp_path):
    """A function that writes text or bytes to a temporary file and returns its path."""

    def write_file(contents, name="corpus.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return write_file


@pytest.fixture
def sentence_reader():
    """A function that reads a corpus and returns each sentence as a string."""
    return lambda path, **options: [" ".join(sentence) for sentence in read_corpus(path, **options)]


@pytest.fixture
def csv_reader(tmp_path):
    def read_csv(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return read_table(tmp_path / "t.csv", **options)

    return read_csv

import io

import pytest
from data.transcripts import OWLS, make_transcript, make_turn


@pytest.fixture
def chat_path(tmp_path):
    path = tmp_path / "nora.cha"
    turns = [OWLS, OWLS, make_turn("oh", "intj|oh"), make_turn("owl", "noun|owl", speaker="CHI")]
    path.write_text(make_transcript(*turns))
    return path


def test_corpus_json_counts_every_utterance(inducta_cli, chat_path):
    result = inducta_cli("corpus", chat_path, "--tokens", "categories", "--json").json
    assert (result["utterances"], result["kept"], result["types"]) == (3, 2, 1)
    assert result["dropped"] == {"only words that are left out": 1}
    assert result["other_speakers"] == {"CHI (Target_Child)": 1}
    assert result["commonest"] == [{"sentence": "n v", "count": 2, "example": "owls hoot"}]


def test_corpus_summary_lists_excluded_input(inducta_cli, chat_path):
    summary = " ".join(inducta_cli("corpus", chat_path, "--tokens", "categories").out.split())
    assert "only words that are left out 1" in summary
    assert "CHI (Target_Child) 1" in summary


def test_corpus_output_has_one_sentence_per_line(inducta_cli, chat_path, tmp_path):
    output_path = tmp_path / "said.txt"
    inducta_cli("corpus", chat_path, "--speakers", "all", "--ages", "-36", "-o", output_path)
    assert output_path.read_text() == "owls hoot\nowls hoot\noh\nowl\n"
    assert inducta_cli("corpus", chat_path, "--counts", "-o", "-").out == "owls hoot\t2\noh\t1\n"


def test_corpus_reads_standard_input(inducta_cli, chat_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(chat_path.read_bytes())))
    assert inducta_cli("corpus", "-", "--json").json["kept"] == 3


def test_corpus_saved_mapping_is_editable(inducta_cli, chat_path, tmp_path):
    mapping = tmp_path / "mine.csv"
    inducta_cli("corpus", "--save-mapping", mapping)
    edited = mapping.read_text(encoding="utf-8").replace(",v,", ",finite,")
    mapping.write_text(edited, encoding="utf-8")
    assert inducta_cli("corpus", chat_path, "--mapping", mapping, "-o", "-").out == "n finite\n" * 2


def test_corpus_output_rejects_input_path(inducta_cli, chat_path):
    original = chat_path.read_text()
    for source in (chat_path, chat_path.parent):
        result = inducta_cli("corpus", source, "-o", chat_path)
        assert (result.status, chat_path.read_text()) == (2, original)
        assert "also an input" in result.err


def test_corpus_json_excludes_notices(inducta_cli, tmp_path):
    (tmp_path / "said.csv").write_text("Survey\nid,text\n1,owls hoot\n")
    result = inducta_cli("corpus", tmp_path / "said.csv", "--column", "text", "--json")
    assert result.json["kept"] == 1
    assert "skipped line 1, above the header" in result.err

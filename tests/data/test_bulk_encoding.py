"""Text that holds only words is split lazily or in bulk, with the same result as line by line."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st

import inducta
from inducta.core.provenance import compute_sha256
from inducta.data.corpora.corpus import LineUtterances
from inducta.data.reading import as_corpus
from inducta.storage.string_table import StringTable

PIECES = [*" \n\n,;1'\"é\\\u00a0\u2028\x0b\x1c\x85", "a", "ab", "eightchr", "ninechars", " 2"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=40).map("".join)


def read_or_fail(path, **options):
    try:
        return inducta.read_corpus(path, **options)
    except inducta.InductaError as error:
        return str(error)


@given(texts, st.sampled_from(["words", "chars"]))
def test_lazy_reading_matches_line_parser(tmp_path_factory, text, tokens):
    (path := tmp_path_factory.getbasetemp() / "bulk.txt").write_text(text, "utf-8")
    actual = read_or_fail(path, tokens=tokens)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("inducta.data.corpora.formats.plain_text._has_only_words", lambda _: False)
        assert actual == (expected := read_or_fail(path, tokens=tokens))
        if isinstance(actual, str):
            return
        patch.setattr("inducta.data.corpora.corpus._MIN_BULK_CHARACTERS", 0)
        patch.setattr("inducta.storage.text_fields._BLOCK_CHARACTERS", 10)
        assert list(map(list, actual.encoded)) == list(map(list, expected.encoded))


def test_lazy_utterances_behave_as_tuple(tmp_path):
    (path := tmp_path / "corpus.txt").write_text("a b\n\nc\na  b\n")
    corpus = inducta.read_corpus(path)
    utterances, expected = corpus.utterances, as_corpus(["a b", "c", "a b"]).utterances
    assert isinstance(utterances, LineUtterances)
    assert utterances == expected == pickle.loads(pickle.dumps(corpus)).utterances
    assert utterances + expected == expected + utterances == utterances + utterances
    assert list(replace(corpus, utterances=utterances[1:])) == [("c",), ("a", "b")]


@given(
    st.dictionaries(
        st.lists(st.sampled_from(["a", "it's", "", "\n", "é"]), max_size=3).map(tuple),
        st.sampled_from([1, 2, 10**18, 2**63, 2**70]),
    )
)
def test_sha256_is_hash_of_sentences_and_frequencies(frequencies):
    corpus = as_corpus(frequencies)
    assert corpus.sha256 == compute_sha256(repr(list(corpus.types.items())))


@given(st.lists(st.lists(st.text("a\0", max_size=18).map(str.encode), max_size=30), max_size=5))
def test_string_table_numbers_by_first_occurrence(batches):
    table, expected = StringTable(), {}
    for strings in batches:
        offsets = np.cumsum([0, *map(len, strings)])
        spans = np.column_stack([offsets[:-1], offsets[1:]])
        actual = table.intern_spans(np.frombuffer(b"".join(strings), np.uint8), spans)
        assert actual.tolist() == [expected.setdefault(key, len(expected)) for key in strings]
    assert table.decode_strings() == [key.decode() for key in expected]

import pytest

import inducta


def test_read_corpus_rejects_chunk_columns_in_conll_file(tmp_path):
    path = tmp_path / "chunks.conll"
    path.write_text("owls NNS B-NP O\nhunt VBP B-VP O\n\nmice NNS B-NP O\n")
    with pytest.raises(inducta.InductaError, match=r"chunks\.conll"):
        inducta.read_corpus(path)


def test_read_corpus_reads_dependency_columns_in_conll_file(tmp_path):
    path = tmp_path / "trees.conll"
    path.write_text("1\towls\t_\tN\tN\t_\t2\tsubj\t_\t_\n2\thunt\t_\tV\tV\t_\t0\troot\t_\t_\n")
    assert list(inducta.read_corpus(path)) == [("owls", "hunt")]

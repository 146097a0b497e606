import gzip
import math
import unicodedata
from collections import Counter
from itertools import product

import pytest
from pytest import approx

import inducta

# Pruned: "a b a" has no suffix "b a". Backoff weights may be omitted or positive.
ARPA_TEXT = r"""
\data\
ngram 1=5
ngram 2=4
ngram 3=2

\1-grams:
-0.6	</s>
-99	<s>	-0.25
-0.5	a	-0.125
-0.7	b	0.1
-1.5	<unk>	-3e-1

\2-grams:
-0.3	a b	-0.4
-0.2	<s> a	-0.05
-0.1	b </s>
-0.9	<unk> a

\3-grams:
-0.15	<s> a b
-0.35	a b a

\end\
"""
EXPECTED_LOG10_PROBS = {
    "a b": [-0.2, -0.15, -0.4 - 0.1],
    "a b a": [-0.2, -0.15, -0.35, -0.125 - 0.6],
    "a a": [-0.2, -0.05 - 0.125 - 0.5, -0.125 - 0.6],
    "b b": [-0.25 - 0.7, 0.1 - 0.7, -0.1],
    "z a": [-0.25 - 1.5, -0.9, -0.125 - 0.6],
    "z": [-0.25 - 1.5, -0.3 - 0.6],
    "": [-0.25 - 0.6],
}


@pytest.fixture
def load_arpa(tmp_path):
    def load(contents, name="model.arpa", **options):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return inducta.load(tmp_path / name, **options)

    return load


@pytest.mark.parametrize(
    "contents",
    [
        ARPA_TEXT,
        ARPA_TEXT.strip(),
        ARPA_TEXT.replace("\t", "  ").replace("=", " = "),
        ARPA_TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        ARPA_TEXT.replace("\n", "\r"),
        ARPA_TEXT.encode("utf-16"),
        gzip.compress(ARPA_TEXT.encode()),
        "A comment about the \\data\\ section.\n\\title\n" + ARPA_TEXT + "A footer.",
        ARPA_TEXT.replace("<unk>", "<UNK>"),
        ARPA_TEXT.replace("2=4", "2=6").replace("-0.9", "-1 <s> <s> -2\n-1 </s> a\n-0.9"),
    ],
    ids=range(10),
)
@pytest.mark.parametrize("block_size", [7, 10**5])
def test_load_backs_off_as_the_format_defines(contents, block_size, load_arpa, monkeypatch):
    monkeypatch.setattr("inducta.storage.text_fields._BLOCK_CHARACTERS", block_size)
    model = load_arpa(contents, "model.lm")
    assert (model.order, model.vocabulary.known_tokens) == (3, ["a", "b"])
    for sentence, expected in EXPECTED_LOG10_PROBS.items():
        assert [-bits * math.log10(2) for bits in model.surprisal(sentence)] == approx(expected)


def test_unknown_word_is_impossible_without_unk(load_arpa, tmp_path):
    model = load_arpa(ARPA_TEXT.replace("<unk>", "c"))
    model.save(tmp_path / "copy.arpa")
    model.save(tmp_path / "copy.inducta")
    for copy in model, *map(inducta.load, tmp_path.glob("copy.*")):
        assert copy.surprisal("z a") == [
            math.inf,
            *(approx(p * math.log2(10)) for p in (0.5, 0.725)),
        ]


def test_load_normalizes_words_and_accepts_encoding(load_arpa):
    text = ARPA_TEXT.replace(" b", " é").replace("\tb", "\té")
    expected = load_arpa(ARPA_TEXT).log_prob("a b")
    assert load_arpa(unicodedata.normalize("NFD", text)).log_prob("a é") == expected
    assert load_arpa(text.encode("cp1252"), encoding="cp1252").log_prob("a é") == expected
    with pytest.raises(inducta.InductaError, match=r"model\.arpa, line 11: byte 0xE9"):
        load_arpa(text.encode("cp1252"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "not an ARPA file"),
        ("ngram 2=4", "ngram 3=4", "line 4: expected ngram 2=COUNT"),
        ("2=4", "2=99999999999", "line 14: the header declares 99,999,999,999 2-grams, but there"),
        ("\\2-grams:", "\\3-grams:", "line 14: expected .2-grams:"),
        ("\\end\\", "", "ends before .end"),
        ("-0.5\ta", "-0,5\ta", "line 10: expected a log10 probability"),
        ("-0.5\ta", "0.5\ta", "line 10: expected a log10 probability"),
        ("-0.125", "nan", "line 10: expected .* backoff weight"),
        ("b </s>", "b", "line 17: expected a log probability, a 2-gram"),
        ("b </s>", "b c", "line 17: expected only words that are among the 1-grams"),
        ("b </s>", "a b", "line 17: this n-gram is also listed on line 15"),
        ("-0.7\tb", "-0.7\ta", "line 11: expected a new word"),
        ("a b a", "b b a", "line 22: this n-gram without its last word"),
        ("-0.6\t</s>", "-99\t</s>", "no probability to </s>"),
        ("\n\\data", "mmap lm \0\\data", "KenLM's binary format"),
    ],
)
def test_load_reports_line_and_cause(old, new, message, load_arpa):
    with pytest.raises(inducta.InductaError, match=rf"model\.arpa.*{message}"):
        load_arpa(ARPA_TEXT.replace(old, new))


def test_load_exempts_arpa_from_general_size_limits(load_arpa, monkeypatch):
    monkeypatch.setattr("inducta.storage.decompression.MAX_GZIP_BYTES", 100)
    compressed = gzip.compress(ARPA_TEXT.encode())
    monkeypatch.setattr("inducta.storage.file_input.MAX_BYTES", len(compressed))
    assert load_arpa(ARPA_TEXT).order == load_arpa(compressed).order == 3
    monkeypatch.setattr("inducta.model_registry.MAX_ARPA_BYTES", 200)
    with pytest.raises(inducta.InductaError, match="exceeds the limit"):
        load_arpa(compressed)


@pytest.mark.parametrize("name", ["model.arpa", "MODEL.ARPA.GZ"])
@pytest.mark.parametrize("order", [1, 2, 4, 9])
def test_save_round_trips_probabilities(order, name, tmp_path, monkeypatch):
    monkeypatch.setattr("inducta.language_models.arpa.writer._BLOCK_ENTRIES", 5)
    words = ["a", "\\end\\", "-1.5", "ˈʃɪp", "eightchr", "x" * 40, "new"]
    corpus = {" ".join(words[i % 6] for i in range(n, 2 * n)): 10 ** (3 * n) for n in range(6)}
    (model := inducta.train_ngram(corpus, order=order)).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b") == name.endswith("GZ")
    sentences = [*corpus, *product(words, repeat=3)]
    actual = inducta.load(tmp_path / name).log_probs(sentences)
    assert actual == approx(model.log_probs(sentences), abs=1e-5)


def test_save_writes_standard_layout(tmp_path):
    inducta.train_ngram(["a"], order=2, smoothing="interpolated").save(tmp_path / "model.arpa")
    assert (tmp_path / "model.arpa").read_text() == (
        "\\data\\\nngram 1=4\nngram 2=2\n\n\\1-grams:\n"
        "-99.0000000\t<s>\t-0.3010300\n-0.3979400\t</s>\n"
        "-0.6989700\t<unk>\n-0.3979400\ta\t-0.3010300\n\n"
        "\\2-grams:\n-0.1549020\t<s> a\n-0.1549020\ta </s>\n\n\\end\\\n"
    )


@pytest.mark.parametrize("word", ["New York", "<s>", "</s>", ""])
def test_save_rejects_unrepresentable_word(word, tmp_path):
    with pytest.raises(inducta.InductaError, match="cannot represent the word"):
        inducta.train_ngram([["a", word]]).save(tmp_path / "model.arpa")
    assert not list(tmp_path.iterdir())


def test_sample_normalizes_each_distribution(load_arpa):
    counts = Counter(words[:1] for words in load_arpa(ARPA_TEXT).sample(2000))
    weights = {("a",): 10**-0.2, ("b",): 10**-0.95, ("<unk>",): 10**-1.75, (): 10**-0.85}
    for words, weight in weights.items():
        assert counts[words] / 2000 == approx(weight / sum(weights.values()), abs=0.03)


def test_commands_write_and_read_arpa(inducta_cli, tmp_path):
    path = tmp_path / "model.arpa.gz"
    trained = inducta_cli("train", "ngram", "example:english", "-o", path, "--json").json
    scored = inducta_cli("score", path, "example:english", "--json").json
    assert scored["perplexity"] == approx(trained["training_perplexity"])
    assert len(inducta_cli("generate", path, "-n", 4, "--json").json["sentences"]) == 4

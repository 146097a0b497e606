"""Pretrained models: distilgpt2, and tiny random networks that are built here."""

import json
import math
import shutil
import subprocess
import sys
from collections import Counter
from itertools import product

import pytest
from pytest import approx

import inducta
from inducta.core.protocols import LanguageModel, OpenVocabulary

transformers = pytest.importorskip("transformers", reason="needs the extra hf")
torch = pytest.importorskip("torch", reason="needs the extra hf")

# One group, so that only one worker process downloads the model.
pytestmark = pytest.mark.xdist_group("pretrained")

DISTILGPT2 = "distilbert/distilgpt2"
SENTENCES = [
    "The keys to the cabinet are on the table.",
    "the dog doesn't bark",
    "“Antidisestablishmentarianism,” said Zoë 🦉 in 東京.",
    "Yes",
    "",
]
CAUSAL_TOKENS = ["<s>", "</s>", "a", "b", "Ġ", "Ġa", "Ġb"]
MASKED_TOKENS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "a",
    "b",
    "##a",
    "##b",
    ".",
    "[",
    "]",
]
CONTEXT_SIZE = 8


def save_random_model(directory, network_class, config, tokenizer):
    torch.manual_seed(0)
    config.vocab_size, config.initializer_range = len(tokenizer), 0.5
    network_class(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


def make_causal_tokenizer():
    vocabulary = {token: index for index, token in enumerate(CAUSAL_TOKENS)}
    return transformers.GPT2Tokenizer(
        vocabulary, [("Ġ", "a"), ("Ġ", "b")], bos_token="<s>", eos_token="</s>", unk_token="<s>"
    )


def save_masked_model(directory, architecture="Bert", head="ForMaskedLM", **options):
    config = getattr(transformers, f"{architecture}Config")(
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
        max_position_embeddings=CONTEXT_SIZE,
        pad_token_id=0,
        **options,
    )
    tokenizer = transformers.BertTokenizer({token: i for i, token in enumerate(MASKED_TOKENS)})
    network_class = getattr(transformers, architecture + head)
    return save_random_model(directory, network_class, config, tokenizer)


@pytest.fixture(scope="module")
def causal_directory(tmp_path_factory):
    config = transformers.GPT2Config(n_positions=CONTEXT_SIZE, n_embd=8, n_layer=1, n_head=2)
    directory = tmp_path_factory.mktemp("causal")
    return save_random_model(
        directory, transformers.GPT2LMHeadModel, config, make_causal_tokenizer()
    )


@pytest.fixture(scope="module")
def masked_directory(tmp_path_factory):
    return save_masked_model(tmp_path_factory.mktemp("masked"))


@pytest.fixture
def editable_directory(causal_directory, tmp_path):
    return shutil.copytree(causal_directory, tmp_path / "model")


@pytest.fixture(scope="module")
def distilgpt2():
    return inducta.load(f"hf:{DISTILGPT2}")


def compute_log_probs(model, text, position):
    """Return the network's distribution at `position` of the space-separated tokens `text`."""
    token_ids = model.tokenizer.convert_tokens_to_ids(text.split())
    with torch.no_grad():
        row = model.network(torch.tensor([token_ids])).logits[0, position].log_softmax(0).tolist()
    return dict(zip(model.tokenizer.convert_ids_to_tokens(range(len(row))), row, strict=True))


def get_word_log_probs(model, sentence):
    return [-bits * math.log(2) for bits in model.surprisal(sentence)]


def update_json(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_log_probs_match_transformers_loss(distilgpt2):
    tokenizer = transformers.AutoTokenizer.from_pretrained(DISTILGPT2)
    network = transformers.AutoModelForCausalLM.from_pretrained(DISTILGPT2)
    expected = []
    for sentence in SENTENCES:
        ids = torch.tensor([tokenizer.encode(tokenizer.bos_token + sentence + tokenizer.eos_token)])
        expected.append(-network(ids, labels=ids).loss.item() * (ids.shape[1] - 1))
    assert isinstance(distilgpt2, LanguageModel)
    assert distilgpt2.log_probs(SENTENCES) == approx(expected, abs=1e-3)
    all_bits = distilgpt2.surprisals(SENTENCES)
    assert [len(bits) for bits in all_bits] == [len(text.split()) + 1 for text in SENTENCES]
    assert [-sum(bits) * math.log(2) for bits in all_bits] == approx(expected, abs=1e-3)
    assert min(map(min, all_bits)) >= 0


def test_special_token_in_text_is_scored_as_text(distilgpt2):
    assert isinstance(distilgpt2.vocabulary, OpenVocabulary)
    assert all(word in distilgpt2.vocabulary for word in ("<|endoftext|>", "steak.", "🦉"))
    assert distilgpt2.surprisal("Yes. <|endoftext|>")[1] > 30


def test_score_command_accepts_hub_name(distilgpt2, inducta_cli, tmp_path):
    (path := tmp_path / "sentences.txt").write_text(f"{SENTENCES[0]}\n")
    result = inducta_cli("score", f"hf:{DISTILGPT2}", path, "--json")
    assert (result.status, result.err, result.json["unknown"]) == (0, "", {})
    assert result.json["sentences"][0]["log_prob"] == approx(distilgpt2.log_prob(SENTENCES[0]))


def test_command_exits_without_library_messages(causal_directory):
    command = [sys.executable, "-c", "from inducta.cli import main; main()"]
    process = subprocess.run([*command, "generate", causal_directory], capture_output=True)
    assert (process.returncode, process.stderr) == (0, b"")


def test_word_boundary_assigns_space_to_either_word(causal_directory):
    trailing, leading = (
        inducta.load(causal_directory, word_boundary=rule) for rule in ("trailing", "leading")
    )
    rows = [compute_log_probs(leading, "<s> a b Ġa", position) for position in range(4)]
    first, second, end = rows[0]["a"] + rows[1]["b"], rows[2]["Ġa"], rows[3]["</s>"]
    assert get_word_log_probs(leading, "ab a") == approx([first, second, end], abs=1e-5)
    after_first, after_second = (
        math.log(sum(math.exp(row[token]) for token in ("</s>", "Ġ", "Ġa", "Ġb")))
        for row in rows[2:]
    )
    expected = [first + after_first, second - after_first + after_second, end - after_second]
    assert get_word_log_probs(trailing, "ab a") == approx(expected, abs=1e-5)


def test_next_word_probabilities_sum_to_at_most_one(causal_directory):
    model = inducta.load(causal_directory)
    words = ["".join(letters) for n in range(1, 6) for letters in product("ab", repeat=n)]
    all_bits = model.surprisals([("b",), *(("b", word) for word in words)])
    assert 0 < sum(2 ** -bits[1] for bits in all_bits) <= 1


def test_causal_window_slides_by_half(causal_directory):
    model = inducta.load(causal_directory, word_boundary="leading")
    words = list("abbaaababbbaba")
    tokens = [words[0], *(f"Ġ{word}" for word in words[1:]), "</s>"]
    expected = []
    for index, token in enumerate(tokens):
        start = max(index // 4 - 1, 0) * 4
        context = " ".join(["<s>", *tokens[start:index]])
        expected.append(compute_log_probs(model, context, -1)[token])
    assert get_word_log_probs(model, words) == approx(expected, abs=1e-5)


@pytest.mark.parametrize("fixture_name", ["causal_directory", "masked_directory"])
def test_batching_does_not_change_scores(fixture_name, request, monkeypatch):
    monkeypatch.setattr("inducta.language_models.pretrained.batching._PADDED_BATCH_TOKENS", 20)
    monkeypatch.setattr("inducta.language_models.pretrained.batching._TREE_TOKENS", 12)
    model = inducta.load(request.getfixturevalue(fixture_name))
    sentences = ["a b ab", "", "b", "ba " * 9, "b", "a a"]
    for sentence, bits in zip(sentences, model.surprisals(sentences), strict=True):
        assert bits == approx(model.surprisal(sentence), abs=1e-4)
    assert model.surprisals([]) == []


def test_shared_prefixes_match_separate_sentences(tmp_path):
    from inducta.language_models.pretrained.causal import PREFIX_SHARING_TYPES

    sentences = [words for n in range(4) for words in product(["a", "ab", "bb"], repeat=n)]
    for model_type in *PREFIX_SHARING_TYPES, "bloom":  # BLOOM's batches are padded instead
        sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
        config = transformers.AutoConfig.for_model(model_type, init_std=0.5, **sizes)
        build_network = transformers.AutoModelForCausalLM.from_config
        save_random_model(tmp_path / model_type, build_network, config, make_causal_tokenizer())
        model = inducta.load(tmp_path / model_type)
        for words, actual in zip(sentences, model.log_probs(sentences), strict=True):
            tokens = ["<s>", *model.tokenizer.tokenize(" ".join(words)), "</s>"]
            ids = torch.tensor([model.tokenizer.convert_tokens_to_ids(tokens)])
            loss = model.network(ids, labels=ids).loss.item()
            assert actual == approx(-loss * (len(tokens) - 1), rel=1e-4), model_type


@pytest.mark.parametrize("architecture", ["Bert", "MobileBert"])
def test_pseudo_log_likelihood_masks_rest_of_word(architecture, tmp_path):
    options = {"embedding_size": 4, "intra_bottleneck_size": 4} if architecture != "Bert" else {}
    model = inducta.load(save_masked_model(tmp_path, architecture, **options))
    expected = [
        compute_log_probs(model, "[CLS] [MASK] a ##b . [SEP]", 1)["b"],
        compute_log_probs(model, "[CLS] b [MASK] [MASK] . [SEP]", 2)["a"]
        + compute_log_probs(model, "[CLS] b a [MASK] . [SEP]", 3)["##b"]
        + compute_log_probs(model, "[CLS] b a ##b [MASK] [SEP]", 4)["."],
        0,
    ]
    assert get_word_log_probs(model, "B ab.") == approx(expected, rel=1e-4)
    assert "ab." in model.vocabulary
    assert "z" not in model.vocabulary
    assert "[MASK]" not in model.vocabulary


def test_masked_window_is_centered_on_token(masked_directory):
    model = inducta.load(masked_directory)
    actual = get_word_log_probs(model, "a a b b a b a b b b")
    assert [actual[0], actual[5], actual[9]] == approx(
        [
            compute_log_probs(model, "[CLS] [MASK] a b b a b [SEP]", 1)["a"],
            compute_log_probs(model, "[CLS] b b a [MASK] a b [SEP]", 4)["b"],
            compute_log_probs(model, "[CLS] a b a b b [MASK] [SEP]", 6)["b"],
        ],
        abs=1e-5,
    )


def test_context_size_excludes_roberta_position_offset(tmp_path):
    model = inducta.load(save_masked_model(tmp_path, "Roberta"))
    assert model.context_size == CONTEXT_SIZE - 1
    assert math.isfinite(model.log_prob("a b " * CONTEXT_SIZE))


def test_sample_ignores_saved_generation_settings(editable_directory):
    update_json(editable_directory / "generation_config.json", do_sample=True, top_k=1)
    model = inducta.load(editable_directory)
    samples = model.sample(640, seed=1)
    first_letters = Counter(words[0][0] for words in samples if words)
    assert min(first_letters["a"], first_letters["b"]) > 20
    assert model.sample(3, seed=1) == model.sample(3, seed=1) != model.sample(3, seed=2)


def test_generate_command_accepts_only_causal_model(
    causal_directory, masked_directory, inducta_cli
):
    assert len(inducta_cli("generate", causal_directory, "-n", 3, "--json").json["sentences"]) == 3
    result = inducta_cli("generate", masked_directory)
    assert result.status == 2
    assert "a masked model cannot generate" in result.err


@pytest.mark.parametrize("model_type", ["gpt2", "custom"])
def test_load_never_runs_model_code(model_type, editable_directory, tmp_path):
    marker = tmp_path / "executed"
    (editable_directory / "custom.py").write_text(f"open({str(marker)!r}, 'w').close()")
    auto_map = {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Network"}
    update_json(editable_directory / "config.json", model_type=model_type, auto_map=auto_map)
    if model_type == "custom":
        with pytest.raises(inducta.InductaError, match="needs its own Python code"):
            inducta.load(editable_directory)
    else:
        assert type(inducta.load(editable_directory).network) is transformers.GPT2LMHeadModel
    assert not marker.exists()


def test_load_ignores_attention_kernel_in_config(editable_directory):
    update_json(editable_directory / "config.json", attn_implementation="flash_attention_2")
    assert inducta.load(editable_directory).network.config._attn_implementation == "sdpa"


@pytest.mark.parametrize("referrer", [None, "config", "index"])
def test_load_rejects_pickled_weights(referrer, editable_directory):
    weights = inducta.load(editable_directory).network.state_dict()
    name = "adapter_model.bin" if referrer else "pytorch_model.bin"
    torch.save(weights, editable_directory / name)
    (editable_directory / "model.safetensors").unlink()
    if referrer == "config":
        update_json(editable_directory / "config.json", transformers_weights=name)
    elif referrer == "index":
        index = {"metadata": {}, "weight_map": dict.fromkeys(weights, name)}
        (editable_directory / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(inducta.InductaError, match="no safetensors weights"):
        inducta.load(editable_directory)


def test_load_accepts_sharded_weights(causal_directory, tmp_path):
    model = inducta.load(causal_directory)
    model.network.save_pretrained(tmp_path, max_shard_size=2000)
    model.tokenizer.save_pretrained(tmp_path)
    assert (tmp_path / "model.safetensors.index.json").exists()
    assert inducta.load(tmp_path).log_prob("a b") == approx(model.log_prob("a b"))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda path: [file.unlink() for file in path.glob("token*")], "no tokenizer files"),
        (lambda path: (path / "model.safetensors").write_text("x"), "cannot be loaded"),
        (lambda path: (path / "config.json").write_text("{"), "cannot be loaded"),
        (lambda path: transformers.T5Config().save_pretrained(path), "encoder-decoder"),
        (lambda path: save_masked_model(path, head="Model"), "weights are missing"),
        (lambda path: update_json(path / "config.json", is_causal=False), "not causal"),
    ],
)
def test_load_rejects_unusable_model(edit, message, editable_directory):
    edit(editable_directory)
    with pytest.raises(inducta.InductaError, match=message) as error:
        inducta.load(editable_directory)
    assert error.value.file == str(editable_directory)

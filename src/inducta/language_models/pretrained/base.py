"""What causal and masked models share: aligning tokens with words, and batched inference."""

import hashlib
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple

from inducta.core.array_types import Floats
from inducta.core.protocols import OpenVocabulary
from inducta.core.provenance import Provenance
from inducta.data.corpora.corpus import Sentence
from inducta.language_models.autoregressive import AutoregressiveModel
from inducta.language_models.pretrained.backend import silence_transformers, torch
from inducta.language_models.pretrained.batching import Batch, Window, iter_padded_batches

MAX_CONTEXT_TOKENS = 4096
"""The cap on a model's context window. The logits of one window must fit in memory."""
_SOFTMAX_ROWS = 8
"""The number of positions to normalize at a time, so that their logits stay in the CPU cache."""


class TokenizedSentence(NamedTuple):
    """A sentence's `tokenizers.Encoding`, and the index of the word in which each token starts."""

    encoding: Any
    word_indices: list[int]
    word_count: int


class SubwordVocabulary(OpenVocabulary):
    """The words that `tokenizer` encodes without its unknown token."""

    def __init__(self, tokenizer: Any) -> None:
        @cache
        def is_known(word: str) -> bool:
            token_ids = tokenizer.encode(word, add_special_tokens=False, verbose=False)
            return bool(token_ids) and tokenizer.unk_token_id not in token_ids

        self._is_known = is_known

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._is_known(word)


class PretrainedModel(AutoregressiveModel):
    """A transformers `network` and its `tokenizer`, as a `LanguageModel` of words."""

    objective: ClassVar[str]
    _adds_special_tokens: ClassVar[bool]

    def __init__(self, name: str, network: Any, tokenizer: Any) -> None:
        self.name, self.network, self.tokenizer = name, network, tokenizer
        self.vocabulary = SubwordVocabulary(tokenizer)
        self.context_size = _get_context_size(network, tokenizer)

    @cached_property
    def provenance(self) -> Provenance:
        """The model's name, and a hash of its weights."""
        digest = hashlib.sha256()
        for weights in self.network.parameters():
            digest.update(weights.detach().cpu().contiguous().numpy())
        return Provenance(digest.hexdigest(), {"name": self.name})

    @abstractmethod
    def _iter_windows(self, sentence: TokenizedSentence) -> Iterator[Window]:
        """Yield windows whose targets, concatenated, are the tokens of `sentence` to be scored."""

    @abstractmethod
    def _sum_by_word(self, sentence: TokenizedSentence, scores: Iterator[list[float]]) -> Floats:
        """Consume the `scores` of the targets of `sentence`; return those of its words and end."""

    def _get_sort_key(self, sentence: TokenizedSentence) -> Any:
        """Return a key that puts together the sentences that are cheap to compute together."""
        return len(sentence.word_indices)

    def _iter_batches(self, windows: Iterable[Window]) -> Iterator[Batch]:
        return iter_padded_batches(windows, self.tokenizer.pad_token_id or 0)

    def _sum_logits(self, logits: Any) -> Any:
        """Return columns of log-sum-exps for the rows of `logits`. The first is over all tokens."""
        return logits.logsumexp(1, keepdim=True)

    def _compute_word_log_probs(self, sentences: Sequence[Sentence]) -> Iterable[Floats]:
        distinct = list(dict.fromkeys(sentences))
        with silence_transformers(), torch.inference_mode():
            tokenized = sorted(
                zip(distinct, self._tokenize_sentences(distinct), strict=True),
                key=lambda pair: self._get_sort_key(pair[1]),
            )
            windows = (window for _, tokens in tokenized for window in self._iter_windows(tokens))
            scores = (
                row for batch in self._iter_batches(windows) for row in self._score_batch(batch)
            )
            log_probs = {words: self._sum_by_word(tokens, scores) for words, tokens in tokenized}
        return [log_probs[sentence] for sentence in sentences]

    def _tokenize_sentences(self, sentences: Sequence[Sentence]) -> Iterator[TokenizedSentence]:
        """Tokenize the words of each sentence, joined by spaces. A space starts the next word."""
        if not sentences:
            return
        texts = [" ".join(words) for words in sentences]
        batch = self.tokenizer(texts, add_special_tokens=self._adds_special_tokens)
        for words, encoding in zip(sentences, batch.encodings, strict=True):
            space_offsets = [end - 1 for end in accumulate(len(word) + 1 for word in words[:-1])]
            word_indices = [bisect_right(space_offsets, start) for start, _ in encoding.offsets]
            yield TokenizedSentence(encoding, word_indices, len(words))

    def _score_batch(self, batch: Batch) -> list[list[float]]:
        """Return each target's log probability, then those of the other sums of `_sum_logits`."""
        logits = self._compute_logits(batch)
        sums = torch.cat([self._sum_logits(rows) for rows in logits.split(_SOFTMAX_ROWS)])
        sums, target_logits = sums[batch.target_rows], logits[batch.target_rows, batch.target_ids]
        return (torch.column_stack([target_logits, sums[:, 1:]]) - sums[:, :1]).tolist()

    def _compute_logits(self, batch: Batch) -> Any:
        """Return the logits at the scored positions, of shape (position_count, token_count)."""
        convert = partial(torch.as_tensor, device=self.network.device)
        inputs = {name: convert(array) for name, array in batch.inputs.items()}
        selected = convert(batch.is_scored)
        # The output layer is the largest, so it runs only at the scored positions. A network that
        # uses that layer's weights without calling it (MobileBERT) returns all positions.
        output_layer = self.network.get_output_embeddings()
        with output_layer.register_forward_pre_hook(lambda _, states: states[0][selected]):
            logits = self.network(**inputs).logits
        return logits[selected] if logits.ndim == 3 else logits

    def __repr__(self) -> str:
        return f"<{self.objective} language model {self.name}>"


def _get_context_size(network: Any, tokenizer: Any) -> int:
    """Return the maximum number of tokens in one input to `network`."""
    position_count = getattr(network.config.get_text_config(), "max_position_embeddings", None)
    for name, module in network.named_modules():
        padding_index = getattr(module, "padding_idx", None)
        if name.endswith("position_embeddings") and padding_index is not None:
            position_count = module.num_embeddings - padding_index - 1  # RoBERTa's offset
    return min(position_count or tokenizer.model_max_length, MAX_CONTEXT_TOKENS)

"""Word probabilities under a causal model, such as GPT-2.

A sentence is scored as P(tokens, EOS | BOS). Most tokenizers attach a space to the following token,
so a word's own tokens do not say that it has ended. With B for "the next token starts a word, or is
EOS" (Oh and Schuler 2024; Pimentel and Meister 2024):

    P(word | context) = P(tokens of word | context) P(B | context, word) / P(B | context)

The corrections telescope, and leave the sentence's probability unchanged.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from inducta.core.array_types import Floats
from inducta.core.errors import InductaError, check_minimum
from inducta.core.option_types import WordBoundary
from inducta.data.corpora.corpus import Sentence, as_sentence
from inducta.execution.task import spawn_rngs
from inducta.language_models.pretrained.backend import silence_transformers, torch, transformers
from inducta.language_models.pretrained.base import PretrainedModel, TokenizedSentence
from inducta.language_models.pretrained.batching import Batch, Window, iter_tree_batches

MAX_SAMPLE_TOKENS = 100
"""The length at which a sample is truncated. Most models emit EOS only after a whole document."""
PREFIX_SHARING_TYPES = ("gpt2", "gpt_neox", "llama", "opt")
"""The architectures that are tested to depend only on an explicit attention mask and positions."""
_SAMPLE_BATCH_SIZE = 32
_CAUSALITY_TOLERANCE = 1e-3
"""The largest change in a log probability, in nats, that is attributed to rounding."""


class CausalModel(PretrainedModel):
    """A pretrained model that predicts each token from the preceding ones."""

    objective = "causal"
    _adds_special_tokens = False

    def __init__(
        self, name: str, network: Any, tokenizer: Any, word_boundary: WordBoundary
    ) -> None:
        super().__init__(name, network, tokenizer)
        self.word_boundary = word_boundary
        self._shares_prefixes = network.config.model_type in PREFIX_SHARING_TYPES
        start_id, end_id = (self._find_token_id(key) for key in ("bos_token_id", "eos_token_id"))
        if end_id is None:
            remedy = "Set eos_token in tokenizer_config.json to the token that ends a text"
            raise InductaError("this model has no end-of-sequence token", remedy=remedy)
        self._start_id, self._end_id = end_id if start_id is None else start_id, end_id
        self._check_causality()

    def _find_token_id(self, key: str) -> int | None:
        """Return the first valid token id named `key` in the tokenizer or the configuration."""
        ids = (getattr(source, key, None) for source in (self.tokenizer, self.network.config))
        return next((i for i in ids if isinstance(i, int) and 0 <= i < len(self.tokenizer)), None)

    def _check_causality(self) -> None:
        """Raise `InductaError` if a prediction depends on a later token, as XLNet's do."""
        later_ids = len(self.tokenizer) // 2, len(self.tokenizer) // 2 + 1
        with torch.inference_mode():
            windows = [Window([self._start_id, token_id], 0, [token_id]) for token_id in later_ids]
            batch = next(super()._iter_batches(windows))
            first, second = self._compute_logits(batch).log_softmax(1)
        if not torch.allclose(first, second, rtol=0, atol=_CAUSALITY_TOLERANCE):
            raise InductaError("this model is not causal: its predictions depend on later tokens")

    @cached_property
    def _is_boundary(self) -> list[bool]:
        """Whether each token ends the preceding word: it is EOS, or is decoded with a space."""
        backend = self.tokenizer.backend_tokenizer
        prefix_ids = backend.encode("a", add_special_tokens=False).ids
        prefix_length = len(backend.decode(prefix_ids, skip_special_tokens=False))
        sequences = [[*prefix_ids, token_id] for token_id in range(len(self.tokenizer))]
        texts = backend.decode_batch(sequences, skip_special_tokens=False)
        return [
            text[prefix_length : prefix_length + 1].isspace() or token_id == self._end_id
            for token_id, text in enumerate(texts)
        ]

    @cached_property
    def _boundary_mask(self) -> Any:
        return torch.tensor(self._is_boundary, dtype=torch.float32, device=self.network.device)

    def _iter_windows(self, sentence: TokenizedSentence) -> Iterator[Window]:
        """Slide the window by half its size. Each window starts with BOS."""
        target_ids = [*sentence.encoding.ids, self._end_id]
        start = scored_count = 0
        while scored_count < len(target_ids):
            end = min(start + self.context_size, len(target_ids))
            token_ids = [self._start_id, *target_ids[start : end - 1]]
            yield Window(token_ids, scored_count - start, target_ids[scored_count:end])
            start, scored_count = start + self.context_size // 2, end

    def _get_sort_key(self, sentence: TokenizedSentence) -> Any:
        return sentence.encoding.ids if self._shares_prefixes else super()._get_sort_key(sentence)

    def _iter_batches(self, windows: Iterable[Window]) -> Iterator[Batch]:
        return (
            iter_tree_batches(windows) if self._shares_prefixes else super()._iter_batches(windows)
        )

    def _sum_logits(self, logits: Any) -> Any:
        """Return the log-sum-exps over all tokens, and over those of B."""
        size = min(logits.shape[1], len(self._boundary_mask))  # either may be padded
        maxima = logits.amax(1, keepdim=True)
        weights = (logits - maxima).exp_()
        boundary_weights = (weights[:, :size] * self._boundary_mask[:size]).sum(1)
        return maxima + torch.column_stack([weights.sum(1), boundary_weights]).log()

    def _sum_by_word(self, sentence: TokenizedSentence, scores: Iterator[list[float]]) -> Floats:
        target_ids = [*sentence.encoding.ids, self._end_id]
        word_indices = [*sentence.word_indices, sentence.word_count]
        log_probs, previous_index = np.zeros(sentence.word_count + 1), word_indices[0]
        rows = zip(target_ids, word_indices, islice(scores, len(target_ids)), strict=True)
        for token_id, word_index, (log_prob, boundary_log_prob) in rows:
            log_probs[word_index] += log_prob
            starts_word = word_index != previous_index and self._is_boundary[token_id]
            if starts_word and self.word_boundary == "trailing":
                # B includes the target, but its probability may have underflowed or exceeded 1.
                boundary_log_prob = min(max(boundary_log_prob, log_prob), 0)
                log_probs[previous_index] += boundary_log_prob
                log_probs[word_index] -= boundary_log_prob
            previous_index = word_index
        return log_probs

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Sentence]:
        """Sample `n` texts at temperature 1, each of at most `MAX_SAMPLE_TOKENS` tokens."""
        check_minimum("n", n, 0)
        # A model's own generation settings, such as top-k, would distort its distribution.
        self.network.generation_config = transformers.GenerationConfig(
            do_sample=True,
            top_k=0,
            use_cache=True,
            max_new_tokens=min(MAX_SAMPLE_TOKENS, self.context_size - 1),
            eos_token_id=self._end_id,
            pad_token_id=self._end_id,
        )
        texts = []
        with silence_transformers(), torch.random.fork_rng():
            torch.manual_seed(int(spawn_rngs(seed, 1)[0].integers(2**63)))
            for start in range(0, n, _SAMPLE_BATCH_SIZE):
                shape = min(_SAMPLE_BATCH_SIZE, n - start), 1
                prompts = torch.full(shape, self._start_id, device=self.network.device)
                output_ids = self.network.generate(prompts, attention_mask=torch.ones_like(prompts))
                texts += self.tokenizer.batch_decode(output_ids, skip_special_tokens=True)
        return [as_sentence(text) for text in texts]

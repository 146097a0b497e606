"""Pseudo-log-likelihood under a masked model, such as BERT.

Each token is predicted from the rest of the sentence (Salazar et al. 2020), with the later tokens
of its own word masked too (PLL-word-l2r; Kauf and Ivanova 2023). A word is here a unit of the
model's pre-tokenizer, which usually separates punctuation.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from inducta.core.array_types import Floats
from inducta.core.errors import InductaError
from inducta.data.corpora.corpus import Sentence
from inducta.language_models.pretrained.base import PretrainedModel, TokenizedSentence
from inducta.language_models.pretrained.batching import Window


class MaskedModel(PretrainedModel):
    """A pretrained model that predicts masked tokens. It does not predict the sentence end."""

    objective = "masked"
    _adds_special_tokens = True

    def __init__(self, name: str, network: Any, tokenizer: Any) -> None:
        super().__init__(name, network, tokenizer)
        if tokenizer.mask_token_id is None:
            remedy = "Set mask_token in tokenizer_config.json"
            raise InductaError("this masked model has no mask token", remedy=remedy)

    def _iter_windows(self, sentence: TokenizedSentence) -> Iterator[Window]:
        """Yield one window for each token, centered on it if the sentence does not fit."""
        all_ids, text_slice = sentence.encoding.ids, _find_text_tokens(sentence)
        prefix, suffix = all_ids[: text_slice.start], all_ids[text_slice.stop :]
        token_ids, unit_ids = all_ids[text_slice], sentence.encoding.word_ids[text_slice]
        width = min(self.context_size - len(prefix) - len(suffix), len(token_ids))
        mask_id = self.tokenizer.mask_token_id
        for index, target_id in enumerate(token_ids):
            start = min(max(index - width // 2, 0), len(token_ids) - width)
            masked_ids = [
                mask_id
                if other >= index and unit_ids[other] == unit_ids[index]
                else token_ids[other]
                for other in range(start, start + width)
            ]
            yield Window([*prefix, *masked_ids, *suffix], len(prefix) + index - start, [target_id])

    def _sum_by_word(self, sentence: TokenizedSentence, scores: Iterator[list[float]]) -> Floats:
        word_indices = sentence.word_indices[_find_text_tokens(sentence)]
        log_probs = np.zeros(sentence.word_count + 1)
        np.add.at(log_probs, word_indices, [row[0] for row in islice(scores, len(word_indices))])
        return log_probs

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Sentence]:
        """Raise `InductaError`, because pseudo-likelihood is not a distribution over sentences."""
        cause = "a masked model cannot generate sentences"
        raise InductaError(cause, file=self.name, remedy="Use a causal model")


def _find_text_tokens(sentence: TokenizedSentence) -> slice:
    """Return the positions between the special tokens that the tokenizer added, such as [CLS]."""
    positions = [i for i, unit_id in enumerate(sentence.encoding.word_ids) if unit_id is not None]
    return slice(positions[0], positions[-1] + 1) if positions else slice(0, 0)

"""The base class of trained networks, their serialization, and operations on symbol ids."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from inducta.core.array_types import Ints
from inducta.core.formatting import format_table
from inducta.core.protocols import CorpusLike
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.corpora.vocabulary import END_ID, UNKNOWN_ID, Vocabulary
from inducta.networks.backend import Array, Weights, jax
from inducta.networks.batching import PADDING_INDEX
from inducta.networks.cells import Cell, resolve_saved_cell
from inducta.networks.training import History
from inducta.networks.validation import MAX_UNITS
from inducta.storage.model_archive import SerializableModel, SerializedModel
from inducta.storage.validation import (
    require_valid,
    validate_array,
    validate_dataclass,
    validate_field,
)

_MAX_WEIGHT = 1e9
_SAVED_KEYS = {
    "vocabulary_size": "symbols",
    "hidden_size": "hidden",
    "state_size": "units",
    "embedding_size": "embedding",
    "message_size": "message",
    "layer_count": "layers",
}
"""The keys of design fields in saved models and in `provenance.options`."""
_FIELD_NAMES = {key: name for name, key in _SAVED_KEYS.items()}


class RareTokenMasker:
    """Trains `<unk>` by substituting it, in `mask_prob` of the epochs, for each token seen once."""

    mask_prob = 0.4

    def __init__(self, vocabulary: Vocabulary, counts: Counter[str]) -> None:
        self._vocabulary_size = len(vocabulary)
        rare_tokens = (token for token in vocabulary.known_tokens if counts[token] == 1)
        self._rare_ids = np.array(vocabulary.encode_tokens(rare_tokens), int)

    def sample_id_map(self, rng: np.random.Generator) -> Ints:
        """Return one epoch's replacement for each token id. `PADDING_INDEX` maps to itself."""
        id_map = np.append(np.arange(self._vocabulary_size), PADDING_INDEX).astype(np.int32)
        id_map[self._rare_ids[rng.random(len(self._rare_ids)) < self.mask_prob]] = UNKNOWN_ID
        return id_map


@dataclass(frozen=True, eq=False, repr=False)
class Network(SerializableModel):
    """A trained network.

    design : the architecture, a frozen dataclass whose `init_weights(rng)` defines the shapes.
    account : named statistics of the training run.
    frames : for a probed network, the roles that each head had in the training data.
    """

    design_class: ClassVar[Any]

    design: Any
    weights: Weights
    vocabulary: Vocabulary
    history: History
    provenance: Provenance
    account: Mapping[str, float] = field(default_factory=dict)
    frames: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def _device_weights(self) -> Weights:
        return jax.device_put(self.weights)

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C stopped training early."""
        return self.history.interrupted

    @abstractmethod
    def hidden_states(self, corpus: CorpusLike) -> list[Array]:
        """Return, for each sentence of `corpus`, the (word_count, unit_count) hidden states."""

    def to_json(self) -> JsonObject:
        """Return the training statistics, loss history and provenance as JSON values."""
        summary = {"kind": self.kind, **self.account, "history": asdict(self.history)}
        return summary | serialize_metadata(self)

    def serialize(self) -> SerializedModel:
        """Return the fields and arrays that `save` writes."""
        fields = {
            "design": serialize_design(self.design),
            "symbols": self.vocabulary.known_tokens,
            "history": asdict(self.history),
            "provenance": asdict(self.provenance),
            "account": dict(self.account),
            "frames": dict(self.frames),
        }
        return SerializedModel(self.kind, fields, _flatten_weights(self.weights))

    @classmethod
    def deserialize(cls, saved: SerializedModel, cell: Cell | None = None) -> Self:
        """Validate `saved` and invert `serialize`. `cell` is required unless it is built in."""
        fields, arrays = saved.fields, saved.arrays
        options = {_FIELD_NAMES.get(key, key): val for key, val in dict(fields["design"]).items()}
        has_cell = "cell" in cls.design_class.__dataclass_fields__
        trusted = {"cell": resolve_saved_cell(options.pop("cell"), cell)} if has_cell else {}
        design = validate_dataclass(cls.design_class, options, **trusted)
        vocabulary = Vocabulary(validate_field(fields, "symbols", list[str]))
        require_valid(design.vocabulary_size == len(vocabulary), "symbols do not match the design")
        max_axis = max(max(array.shape, default=0) for array in arrays.values() if array.size)
        for name, size in options.items():  # checked before arrays of these sizes are allocated
            if name.endswith("_size") and name != "vocabulary_size":
                is_valid = 0 <= size <= min(max_axis, MAX_UNITS)
                require_valid(is_valid, f"{name} has the out-of-range value {size}")
        template = design.init_weights(np.random.default_rng(0))
        expected = _flatten_weights(template)
        require_valid(expected.keys() == arrays.keys(), "weight names do not match the design")
        leaves = [
            validate_array(arrays, name, np.float32, leaf.shape, -_MAX_WEIGHT, _MAX_WEIGHT)
            for name, leaf in expected.items()
        ]
        return cls(
            design,
            jax.tree.unflatten(jax.tree.structure(template), leaves),
            vocabulary,
            validate_dataclass(History, fields["history"]),
            validate_dataclass(Provenance, fields["provenance"]),
            validate_field(fields, "account", dict[str, float]),
            validate_field(fields, "frames", dict[str, list[str]]),
        )

    def __repr__(self) -> str:
        size = sum(leaf.size for leaf in jax.tree.leaves(self.weights))
        return (
            f"<{self.kind} of {size:,} weights, over {len(self.vocabulary.known_tokens):,} symbols>"
        )

    def __str__(self) -> str:
        statistics = {**self.account, "epochs": len(self.history.losses)}
        if self.history.losses:
            statistics["last_loss"] = self.history.losses[-1]
        rows = [
            (name.replace("_", " "), f"{value:,.3f}" if isinstance(value, float) else f"{value:,}")
            for name, value in statistics.items()
        ]
        return format_table((self.kind, ""), rows)


def serialize_design(design: Any, **extra_options: object) -> JsonObject:
    """Return the fields of `design` under their saved keys, followed by `extra_options`."""
    fields = {_SAVED_KEYS.get(name, name): value for name, value in vars(design).items()}
    if "cell" in fields:
        fields["cell"] = design.cell.name
    return fields | extra_options


def _flatten_weights(weights: Weights) -> dict[str, Array]:
    leaves = jax.tree_util.tree_leaves_with_path(weights)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


def rank_by_prob(names: Sequence[str], probs: Array, count: int | None = None) -> dict[str, float]:
    """Return the `count` most probable `names` with their `probs`, in descending order."""
    return {names[i]: float(probs[i]) for i in np.argsort(-probs, kind="stable")[:count]}


def decode_sentences(vocabulary: Vocabulary, rows: Ints) -> list[tuple[str, ...]]:
    """Convert `rows` of word ids, padded with `END_ID`, to sentences."""
    return [tuple(vocabulary.names[i] for i in row if i != END_ID) for row in rows]

"""The file from which an interrupted run resumes.

Repeating a run constructs the same tasks in the same stages, so the file stores only the latest
state of each task, keyed by its stage names and index.
"""

import hashlib
import json
import logging
import time
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.execution.state_serialization import deserialize_state, serialize_state
from inducta.storage import model_archive
from inducta.storage.path_checks import check_outputs

_KIND = "checkpoint"
_MIN_INTERVAL_SECONDS = 3.0
_INTERVAL_TO_COST_RATIO = 50
"""Lengthens the save interval so that saving takes at most 2% of the run time."""


class _Entry(NamedTuple):
    text: str
    arrays: list[NDArray[Any]]
    checksum: str


def _compute_checksum(key: str, text: str, arrays: list[NDArray[Any]]) -> str:
    """Hash an entry. Kernels do no bounds checks, so an altered array must be detected."""
    shapes = [(array.shape, array.dtype.descr) for array in arrays]
    checksum = hashlib.sha256(repr((key, text, shapes)).encode())
    for array in arrays:
        # Structured arrays are hashed by field, because copying does not preserve their padding.
        for column in [array[name] for name in array.dtype.names or ()] or [array]:
            checksum.update(column.tobytes())
    return checksum.hexdigest()


class Checkpoint:
    """A persistent mapping from keys to task states. `run_id` is a hash of the run's provenance."""

    def __init__(self, path: PathLike, run_id: str) -> None:
        check_outputs([path])
        self.path, self.run_id = path, run_id
        self.interval_seconds = _MIN_INTERVAL_SECONDS
        self._entries: dict[str, _Entry] = {}
        self._claimed_prefixes: set[str] = set()
        self._last_save_time, self._cost_seconds, self._is_dirty = time.monotonic(), 0.0, False
        self._has_warned = False
        if Path(path).exists():
            with model_archive.translate_load_errors(path):
                self._load_entries(model_archive.read_archive(path, _KIND))

    def _load_entries(self, archive: model_archive.SerializedModel) -> None:
        if archive.fields["identity"] != self.run_id:
            raise InductaError(
                "this checkpoint is from a run with other input, options or version",
                remedy="Repeat that run's command, or pass a new checkpoint file",
            )
        for key, (text, array_count, checksum) in dict(archive.fields["entries"]).items():
            arrays = [archive.arrays[f"{key} {index}"] for index in range(array_count)]
            if _compute_checksum(key, text, arrays) != checksum:
                raise ValueError(f"the checksum of entry {key} does not match")
            self._entries[key] = _Entry(text, arrays, checksum)

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def __getitem__(self, key: str) -> Any:
        text, arrays, _ = self._entries[key]
        with model_archive.translate_load_errors(self.path):
            return deserialize_state(json.loads(text), arrays)

    def __setitem__(self, key: str, value: object) -> None:
        start_time, arrays = time.monotonic(), list[NDArray[Any]]()
        try:
            text = json.dumps(serialize_state(value, arrays), separators=(",", ":"))
        except TypeError as error:
            return self._warn_once(str(error))
        self._entries[key] = _Entry(text, arrays, _compute_checksum(key, text, arrays))
        self._is_dirty = True
        self._cost_seconds += time.monotonic() - start_time

    def claim_prefix(self, prefix: str) -> bool:
        """Reserve the keys under `prefix` for the caller. Return False if they already were."""
        is_new = prefix not in self._claimed_prefixes
        self._claimed_prefixes.add(prefix)
        return is_new

    def delete_prefix(self, prefix: str) -> None:
        """Delete the entries whose keys start with `prefix`."""
        for key in [key for key in self._entries if key.startswith(prefix)]:
            del self._entries[key]

    def save_if_due(self) -> None:
        """Save if `interval_seconds` have elapsed since the last save."""
        if time.monotonic() - self._last_save_time >= self.interval_seconds:
            self.save()

    def save(self) -> None:
        """Replace the file atomically, if any entry has changed. A failure is only logged."""
        if not self._is_dirty:
            return
        start_time, entries, arrays = time.monotonic(), {}, dict[str, NDArray[Any]]()
        for key, entry in self._entries.items():
            entries[key] = entry.text, len(entry.arrays), entry.checksum
            arrays |= {f"{key} {index}": array for index, array in enumerate(entry.arrays)}
        archive = model_archive.SerializedModel(
            _KIND, {"identity": self.run_id, "entries": entries}, arrays
        )
        try:
            model_archive.write_archive(self.path, archive, compressed=False)
            self._is_dirty = self._has_warned = False
        except InductaError as error:  # the next save tries again
            self._warn_once(f"the checkpoint {error.cause}")
        self._last_save_time = time.monotonic()
        cost, self._cost_seconds = self._cost_seconds + self._last_save_time - start_time, 0.0
        self.interval_seconds = max(_MIN_INTERVAL_SECONDS, _INTERVAL_TO_COST_RATIO * cost)

    def _warn_once(self, cause: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            logging.getLogger("inducta").warning(f"{self.path}: {cause}. Progress was not saved.")

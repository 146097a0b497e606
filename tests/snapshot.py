"""Snapshots of command output: every JSON key and saved key, with a digest of its values."""

import hashlib
import json
import zipfile
from collections import defaultdict
from functools import cache
from importlib.metadata import version

import numpy as np
from llvmlite.binding import get_host_cpu_name

UNPINNED_KEYS = {"note", "notes", "notices", "folder", "version", "inducta_version"}
"""Keys whose strings (prose, paths, versions) can change without changing a result."""


@cache
def get_environment():
    """Return the CPU type and library versions, on which floating-point results depend."""
    libraries = (f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "jaxlib"))
    return ", ".join([get_host_cpu_name(), *libraries])


def iter_leaves(value, path=()):
    """Yield (key path, scalar) for each leaf of a JSON value. List indices are omitted."""
    if isinstance(value, dict) and value:
        for key, child in value.items():
            yield from iter_leaves(child, (*path, key))
    elif isinstance(value, list) and value:
        for child in value:
            yield from iter_leaves(child, path)
    elif isinstance(value, str) and UNPINNED_KEYS.intersection(path):
        yield path, "prose"
    else:
        yield path, f"{value:.10g}" if isinstance(value, float) else value


def compute_digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]


def digest_document(document):
    """Map each dotted key path of `document` to a digest of all the values at that path."""
    values_by_path = defaultdict(list)
    for path, value in iter_leaves(document):
        values_by_path[".".join(path)].append(value)
    return {path: compute_digest(values) for path, values in sorted(values_by_path.items())}


def read_output_file(path):
    """Return a saved model as its JSON document plus array digests, or a text file as lines."""
    if not zipfile.is_zipfile(path):
        return path.read_text("utf-8").splitlines()
    with np.load(path) as archive:
        document = json.loads(archive["inducta.json"])
        arrays = {name: archive[name] for name in document["arrays"]}
    document["arrays"] = {
        name: compute_digest((array.dtype.str, array.shape, array.tobytes()))
        for name, array in arrays.items()
    }
    return document

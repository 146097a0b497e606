"""The on-disk cache of compiled kernels, which replaces Numba's.

Numba's cache misses an edit to a callee or a NamedTuple in another file, and raises on a truncated
file. Here, the directory of a module's kernels is named by a hash of that module and of every
Inducta module that it imports, and each signature is one checksummed file. An entry that is
missing, corrupt or unwritable only causes a recompilation.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from inducta.core.import_graph import find_dependencies
from inducta.core.jit_cache import get_cache_directory

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def _hash_source(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@cache
def _get_module_cache_directory(source: Path) -> Path:
    versions = sys.implementation.cache_tag, numba.__version__, np.__version__
    digest = hashlib.sha256(repr((versions, numba.config.BOUNDSCHECK)).encode())
    for path in find_dependencies(source, _PACKAGE_DIRECTORY):
        digest.update(_hash_source(path))
    return get_cache_directory() / digest.hexdigest()[:16]


class KernelCache(NullCache):
    """The compiled signatures of `function`, behind the interface of a Numba dispatcher's cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        code = function.__code__
        self._directory = _get_module_cache_directory(Path(code.co_filename))
        self._name = f"{function.__module__}.{code.co_qualname}:{code.co_firstlineno}"

    def _get_path(self, signature: object, codegen: Any) -> Path:
        key = repr((self._name, signature, codegen.magic_tuple()))  # the tuple identifies the CPU
        return self._directory / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"

    def load_overload(self, sig: object, target_context: Any) -> CompileResult | None:
        """Return the kernel for the argument types `sig`, or None if it has no valid entry."""
        rtsys.initialize(target_context)  # `refresh` would import the compiler, and scipy.linalg
        # Unpickling fails if the class of an argument has moved to another module.
        with suppress(OSError, ImportError, AttributeError):
            contents = self._get_path(sig, target_context.codegen()).read_bytes()
            checksum, payload = contents[:_CHECKSUM_BYTES], contents[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:
                saved_signature, fields = pickle.loads(payload)
                if saved_signature == sig:  # distinct types can have the same `repr`
                    return CompileResult._rebuild(target_context, *fields)
        return None

    def save_overload(self, sig: object, cres: CompileResult) -> None:
        """Store the kernel `cres` for the argument types `sig`, if the directory is writable."""
        if cres.library.has_dynamic_globals:  # it contains addresses of this process
            return
        payload = dumps((sig, cres._reduce()))
        temp_path = self._directory / f"{uuid4().hex}.part"
        with suppress(OSError):
            self._directory.mkdir(parents=True, exist_ok=True)
            try:
                temp_path.write_bytes(hashlib.sha256(payload).digest() + payload)
                temp_path.replace(self._get_path(sig, cres.codegen))
            finally:
                temp_path.unlink(missing_ok=True)

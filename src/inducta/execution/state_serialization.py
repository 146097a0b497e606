"""Conversion of task state to JSON and arrays, and back. Unlike unpickling, it runs no code.

It supports numbers, strings, arrays, built-in containers, random generators, and instances of
Inducta's classes. A value without a JSON type is written as {tag: contents}.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from random import Random
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inducta.storage.model_archive import SerializableModel

_COLLECTION_TYPES = {cls.__name__: cls for cls in (tuple, set, frozenset)}


def serialize_state(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """Return `value` as JSON-serializable data, and append copies of its arrays to `arrays`."""
    cls = type(value)
    if value is None or cls in (bool, int, float, str):
        return value
    if cls is list:
        return [serialize_state(item, arrays) for item in value]
    if cls in (tuple, set, frozenset):
        return {cls.__name__: serialize_state(list(value), arrays)}
    if cls in (dict, MappingProxyType, Counter):
        keys_and_values = serialize_state([list(value), list(value.values())], arrays)
        return {"counter" if cls is Counter else "dict": keys_and_values}
    if cls is Random:
        return {"random": serialize_state(value.getstate(), arrays)}
    if cls is np.random.Generator:
        return {"generator": value.bit_generator.state}
    if cls.__module__.startswith("inducta."):
        is_model = isinstance(value, SerializableModel)  # a network's cell holds functions
        fields = serialize_state(value.serialize() if is_model else _get_fields(value), arrays)
        return {"object": [cls.__module__, cls.__name__, fields]}
    if hasattr(value, "__array__"):
        arrays.append(np.array(value))
        return {"array": [len(arrays) - 1, value.dtype.isalignedstruct]}
    raise TypeError(f"a checkpoint cannot store a value of type {cls.__name__}")


def _get_fields(instance: object) -> list[Any] | dict[str, Any]:
    """Return the items of a named tuple, or an object's attributes except cached properties."""
    if isinstance(instance, tuple):
        return list(instance)
    return {
        name: value
        for name, value in vars(instance).items()
        if not isinstance(getattr(type(instance), name, None), cached_property)
    }


def deserialize_state(data: Any, arrays: Sequence[NDArray[Any]]) -> Any:
    """Invert `serialize_state`."""
    if isinstance(data, list):
        return [deserialize_state(item, arrays) for item in data]
    if not isinstance(data, dict):
        return data
    ((tag, contents),) = data.items()
    if tag == "generator":
        rng = np.random.default_rng()
        rng.bit_generator.state = contents
        return rng
    contents = deserialize_state(contents, arrays)
    if tag == "random":
        (random := Random()).setstate(contents)
        return random
    if tag in ("dict", "counter"):
        entries = dict(zip(*contents, strict=True))
        return Counter(entries) if tag == "counter" else entries
    if tag == "object":
        return _construct_object(*contents)
    if tag == "array":
        array, is_aligned = arrays[contents[0]].copy(), contents[1]
        fields = [(name, array.dtype[name]) for name in array.dtype.names or ()]
        return array.view(np.dtype(fields, align=True)) if is_aligned else array[()]
    return _COLLECTION_TYPES[tag](contents)


def _construct_object(module: str, name: str, fields: Any) -> Any:
    cls = getattr(import_module(f"inducta.{module.removeprefix('inducta.')}"), name, None)
    if not (isinstance(cls, type) and cls.__module__.startswith("inducta.")):
        raise TypeError(f"{module}.{name} is not a class of Inducta")
    if issubclass(cls, SerializableModel):
        return cls.deserialize(fields)
    if issubclass(cls, tuple):
        return tuple.__new__(cls, fields)
    vars(instance := object.__new__(cls)).update(fields)
    return instance

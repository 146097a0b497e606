"""A saved model with one mutated field or array is either rejected or usable.

Run with NUMBA_BOUNDSCHECK=1 to see any read out of bounds as well.
"""

import copy
import io
import math
from contextlib import suppress
from pathlib import Path
from random import Random
from zipfile import ZipFile

import numpy as np
import pytest

import inducta
from inducta.storage.model_archive import SerializedModel, read_archive, write_archive

FILES = sorted((Path(__file__).parent / "saved").glob("*.inducta"))
INVALID_VALUES = [
    None,
    -1,
    0,
    1,
    7,
    10**9,
    10**30,
    0.5,
    math.nan,
    math.inf,
    "",
    "a",
    [],
    {},
    [[]],
    True,
]


def mutate_array(array, random):
    mutated, index = array.copy(), random.randrange(array.size)
    values = [-1, 0, 1, 2**31 - 1, -(2**31), array.flat[random.randrange(array.size)]]
    values += [array.flat[index] + step for step in (-2, -1, 1, 2)]
    values += [math.nan, math.inf, 1e30, 1e-30] * (array.dtype.kind == "f")
    mutated.flat[index] = random.choice(values)
    shuffled = np.random.default_rng(index).permutation(array)
    reshaped = [array[:-1], array[:1], array[:0], array[None], array.flat[0], np.r_[array, array]]
    retyped = [array.astype(dtype) for dtype in (str, complex, bool, "i1", "u8", ">f8")]
    return random.choice([mutated, mutated, shuffled, random.choice(reshaped + retyped)])


def mutate_field(container, random):
    key = random.choice(list(container) if isinstance(container, dict) else range(len(container)))
    if container[key] and isinstance(container[key], list | dict) and random.random() < 0.8:
        mutate_field(container[key], random)
    elif random.random() < 0.15:
        del container[key]
    elif isinstance(container, list) and random.random() < 0.4:
        container[key] = random.choice(container)
    else:
        container[key] = random.choice(INVALID_VALUES)


def mutate_model(saved, random):
    fields, arrays = copy.deepcopy(saved.fields), dict(saved.arrays)
    if random.random() < 0.5:
        mutate_field(fields, random)
    else:
        name = random.choice(list(arrays))
        with np.errstate(invalid="ignore"):
            arrays[name] = mutate_array(arrays[name], random)
    return SerializedModel(saved.kind, fields, arrays)


def check_log_prob(model):
    assert not math.isnan(model.log_prob("a b b"))


def run_generalize(structure):
    first, *_, last = structure.entities
    inducta.generalize(structure, premises=[first], conclusion=last, effort="quick", jobs=1)


def sample_sentences(model):
    model.sample(2)


OPERATIONS = {
    "ngram": [check_log_prob, sample_sentences],
    "hmm": [
        check_log_prob,
        sample_sentences,
        lambda model: (model.classes(), model.to_regular_grammar()),
    ],
    "predictor": [check_log_prob, sample_sentences],
    "lstm": [check_log_prob, sample_sentences],
    "transformer": [check_log_prob, sample_sentences],
    "message": [check_log_prob, lambda network: network.meaning("the dog")],
    "gestalt": [lambda network: network.meaning("the boy hit the ball")],
    "questions": [lambda network: network.ask("the cat watches", "what does the cat do")],
    "adaptor": [sample_sentences, lambda model: model.analyse(["a b b a b", "b z"], samples=5)],
    "segmenter": [sample_sentences, lambda model: model.segment(["thecatthedog", "dogz"])],
    "analyser": [
        sample_sentences,
        lambda model: model.analyse(["walks", "jumped", "talkz"]).rows(),
    ],
    "structure": [
        lambda structure: (structure.covariance(), structure.to_graphml()),
        run_generalize,
    ],
}


def load_and_use(path, kind):
    """Return whether the model loads. Its methods may still raise `InductaError`."""
    try:
        model = inducta.load(path)
    except inducta.InductaError as error:
        assert error.file == path
        return False
    for operation in [str, repr, *OPERATIONS[kind]]:
        with suppress(inducta.InductaError):
            operation(model)
    return True


@pytest.mark.parametrize("original", FILES, ids=lambda path: path.stem)
def test_mutated_model_is_rejected_or_usable(original, tmp_path):
    saved, path, accepted = read_archive(original), tmp_path / "mutated.inducta", []
    for seed in range(40):
        write_archive(path, mutate_model(saved, Random(seed)))
        accepted.append(load_and_use(path, original.stem.partition("-")[0]))
    assert 0 < sum(accepted) < len(accepted)


@pytest.mark.parametrize("name", ["adaptor", "segmenter", "analyser"])
def test_load_rejects_any_altered_derivation(name, tmp_path):
    saved = read_archive(FILES[0].with_name(f"{name}-1.inducta"))
    for index in range(len(saved.arrays["items"])):
        items = saved.arrays["items"].copy()
        items[index] += 1
        write_archive(
            tmp_path / "a",
            SerializedModel(saved.kind, saved.fields, {**saved.arrays, "items": items}),
        )
        with pytest.raises(inducta.InductaError, match="corrupt"):
            inducta.load(tmp_path / "a")


def test_load_rejects_oversized_array_header(tmp_path):
    header = io.BytesIO()
    header_fields = {"descr": "<i8", "fortran_order": False, "shape": (10**12, 6)}
    np.lib.format.write_array_header_1_0(header, header_fields)
    with ZipFile(FILES[0].with_name("hmm-1.inducta")) as old, ZipFile(tmp_path / "a", "w") as new:
        new.writestr("inducta.json", old.read("inducta.json"))
        new.writestr("arcs.npy", header.getvalue())
    with pytest.raises(inducta.InductaError, match="does not match the shape"):
        inducta.load(tmp_path / "a")

"""The trainable kinds of language model, as functions of a corpus and a seed."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pkgutil import resolve_name

import msgspec

from inducta.core.errors import InductaError, check_choice
from inducta.core.protocols import LanguageModel

type Trainer = Callable[..., LanguageModel]
"""Takes a corpus, and the keyword `seed` if it has that parameter."""
type LearnersLike = str | Sequence[str] | Mapping[str, str | Trainer]

KINDS = {
    "ngram": ("train_ngram", {}),
    "hmm": ("train_hmm", {}),
    "srn": ("train_predictor", {"kind": "srn"}),
    "gru": ("train_predictor", {"kind": "gru"}),
    "lstm": ("train_lstm", {}),
    "transformer": ("train_transformer", {}),
}
"""The public function that trains each kind, which is imported on first use, and its keywords."""
_RESERVED_PARAMETERS = ("corpus", "kind", "seed", "checkpoint", "progress", "scheduler", "first")


def resolve_learners(learners: LearnersLike, **defaults: object) -> dict[str, Trainer]:
    """Return the trainer of each of `learners`, by name. A kind gets the `defaults` it takes."""
    if not isinstance(learners, Mapping):
        learners = {name: name for name in ([learners] if isinstance(learners, str) else learners)}
    if not learners:
        raise InductaError("learners must not be empty")
    return {
        name: _parse_learner(learner, defaults) if isinstance(learner, str) else learner
        for name, learner in learners.items()
    }


def accepts_seed(trainer: Trainer) -> bool:
    """Return whether `trainer` takes the keyword `seed`."""
    parameters = inspect.signature(trainer).parameters
    return "seed" in parameters or any(p.kind == p.VAR_KEYWORD for p in parameters.values())


def _parse_learner(specification: str, defaults: Mapping[str, object]) -> Trainer:
    """Parse a kind with optional settings, as in `ngram:order=2,smoothing=interpolated`."""
    kind, _, settings = map(str.strip, specification.partition(":"))
    check_choice("the kind of learner", kind, KINDS)
    function_name, keywords = KINDS[kind]
    function = resolve_name(f"inducta:{function_name}")
    parameters = inspect.signature(function).parameters
    options = {name: value for name, value in defaults.items() if name in parameters}
    for setting in filter(None, settings.split(",")):
        name, _, text = map(str.strip, setting.partition("="))
        name = name.replace("-", "_")
        allowed = [key for key in parameters if key not in _RESERVED_PARAMETERS]
        check_choice(f"an option of {kind}", name, allowed)
        try:
            options[name] = msgspec.convert(text, parameters[name].annotation, strict=False)
        except msgspec.ValidationError as error:
            cause = f'{name} of {kind} cannot be "{text}" ({error})'
            raise InductaError(cause, remedy="Write it as in ngram:order=2") from error
        except TypeError:  # a union with a class, such as `str | Cell`
            options[name] = text
    return partial(function, **keywords, **options)

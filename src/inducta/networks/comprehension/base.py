"""The base class of networks that answer probes about a sentence or a story."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import batched, chain
from typing import Protocol

import numpy as np

from inducta.core.errors import InductaError, check_choice
from inducta.core.protocols import CorpusLike, SentenceLike
from inducta.core.ragged_array import RaggedArray
from inducta.data.reading import as_corpus
from inducta.data.stimuli.tokenizer import VocabularyTokenizer
from inducta.networks.backend import Array, Weights, jax
from inducta.networks.base import Network, rank_by_prob
from inducta.networks.batching import apply_in_blocks, compute_all_states, split_sequences
from inducta.networks.comprehension.accuracy import ProbeAccuracy
from inducta.networks.comprehension.meaning_reader import DataLike, Dataset, read_meanings
from inducta.networks.comprehension.meanings import NO_FILLER, ROOT_HEAD, Example, Fact, Step
from inducta.networks.comprehension.probing import encode_texts, encode_triples
from inducta.networks.probability_trace import ProbabilityTrace

_EXAMPLES_PER_CHUNK, _MAX_HEADS = 2048, 50

Grades = dict[Fact, bool]


class ProbedModel(Protocol):
    """An architecture that reads a sequence into a state, and answers probes from that state."""

    @property
    def state_size(self) -> int:
        """The number of units in a state."""

    def compute_states(self, weights: Weights, state: Array, ids: Array, is_start: Array) -> Array:
        """Return the state after each step of the (step_count, batch_size, slot_count) `ids`."""

    def compute_answer_logits(self, weights: Weights, states: Array, probes: Array) -> Array:
        """Return (probe_count, vocabulary_size) logits for paired `states` and `probes`."""


@partial(jax.jit, static_argnums=0)
def _compute_states(model: ProbedModel, weights: Weights, *arrays: Array) -> Array:
    return model.compute_states(weights, *arrays)


@partial(jax.jit, static_argnums=0)
def compute_answer_probs(model: ProbedModel, weights: Weights, *arrays: Array) -> Array:
    """Return the softmax of `model.compute_answer_logits`. `arrays` are its states and probes."""
    return jax.nn.softmax(model.compute_answer_logits(weights, *arrays))


def compute_text_states(model: ProbedModel, weights: Weights, texts: RaggedArray) -> list[Array]:
    """Return, for each of `texts`, the (step_count, state_size) states of `model`."""
    states = compute_all_states(partial(_compute_states, model, weights), model.state_size, texts)
    return split_sequences(states, texts.lengths)


class Comprehender(Network):
    """A network that reads a text into a gestalt, and answers probes from the gestalt alone.

    Its design is a `ProbedModel` with the additional attributes `stories` and `every_step`.
    """

    @property
    def answer_names(self) -> list[str]:
        """The symbol of each entry of an answer distribution."""
        return [NO_FILLER, *self.vocabulary.names[1:]]

    def split_steps(self, text: SentenceLike) -> tuple[Step, ...]:
        """Split `text` into input steps: the words of a sentence or the propositions of a story."""
        if self.design.stories:
            return Example.from_story(text if isinstance(text, str) else " ".join(text)).steps
        return Example.from_words(VocabularyTokenizer(self.vocabulary).tokenize(text)).steps

    def gestalts(self, texts: Iterable[Sequence[Step]]) -> list[Array]:
        """Return, for each of `texts`, the state after each step and after the end token."""
        inputs = encode_texts(self.vocabulary, texts)
        return compute_text_states(self.design, self._device_weights, inputs)

    def hidden_states(self, corpus: CorpusLike) -> list[Array]:
        """Return, for each sentence of `corpus`, the (word_count, unit_count) hidden states."""
        if self.design.stories:
            raise InductaError("a story network reads propositions, so it has no states for words")
        texts = (Example.from_words(sentence).steps for sentence in as_corpus(corpus))
        return [states[:-1] for states in self.gestalts(texts)]

    def answer_probes(self, gestalts: Array, probes: Iterable[Sequence[str]]) -> Array:
        """Return P(answer) for paired `gestalts` and (head, role, filler) `probes` with a blank."""
        compute_probs = partial(compute_answer_probs, self.design, self._device_weights)
        return apply_in_blocks(compute_probs, gestalts, encode_triples(self.vocabulary, probes))

    def _build_probe(self, role: str | None, filler: str | None, head: str) -> Fact:
        if bool(role) == bool(filler):
            raise InductaError(f"a probe needs either role or filler, got {role=} and {filler=}")
        self._check_head(head)
        if role:
            check_choice("role", role, dict.fromkeys(chain.from_iterable(self.frames.values())))
            if head == ROOT_HEAD and role not in self.frames[ROOT_HEAD]:
                raise InductaError(f"the role {role!r} needs a head", remedy="Name it with --head")
        elif filler:
            check_choice("filler", filler, self.vocabulary.known_tokens)
        return Fact(head, role or "", filler or "")

    def _check_head(self, head: str) -> None:
        if head != ROOT_HEAD:
            check_choice("head", head, filter(None, self.frames))
        elif ROOT_HEAD not in self.frames:
            raise InductaError("this network's probes need a head", remedy="Name one with --head")

    def ask(
        self,
        text: SentenceLike,
        role: str | None = None,
        *,
        filler: str | None = None,
        head: str = ROOT_HEAD,
    ) -> dict[str, float]:
        """Return the probability of each filler of `role`, or role of `filler`, highest first."""
        probe = self._build_probe(role, filler, head)
        (states,) = self.gestalts([self.split_steps(text)])
        return rank_by_prob(self.answer_names, self.answer_probes(states[-1:], [probe])[0])

    def meaning(self, text: SentenceLike, head: str | None = None) -> dict[Fact, float]:
        """Return each role's most probable filler and its probability, outermost `head` first."""
        steps = self.split_steps(text)
        if head is not None:
            self._check_head(head)
        default_heads = [step[0] for step in steps] if self.design.stories else [ROOT_HEAD]
        queue = list(dict.fromkeys(default_heads if head is None else [head]))
        gestalt, fact_probs = self.gestalts([steps])[0][-1], {}
        for current_head in queue:
            probes = [(current_head, role, "") for role in self.frames.get(current_head, ())]
            answers = self.answer_probes(np.tile(gestalt, (len(probes), 1)), probes)
            for (_, role, _), probs in zip(probes, answers, strict=True):
                ((filler, prob),) = rank_by_prob(self.answer_names, probs, 1).items()
                if filler != NO_FILLER:
                    fact_probs[Fact(current_head, role, filler)] = prob
                    if filler not in queue and len(queue) < _MAX_HEADS:
                        queue.append(filler)
        return fact_probs

    def unfolding(
        self, text: SentenceLike, slots: Iterable[str | Sequence[str]], least: float = 0.2
    ) -> ProbabilityTrace:
        """Return the probability of each filler of `slots` after each step of `text` and its end.

        slots : roles, or (head, role) pairs.
        least : omit the fillers whose probability never reaches this value.
        """
        if not self.design.every_step:
            raise InductaError("this network was probed only at the end of each sentence")
        (states,) = self.gestalts([steps := self.split_steps(text)])
        rows = {}
        for slot in [slots] if isinstance(slots, str) else slots:
            head, role = (ROOT_HEAD, slot) if isinstance(slot, str) else slot
            probs = self.answer_probes(states, [self._build_probe(role, None, head)] * len(states))
            for name, column in zip(self.answer_names[1:], probs.T[1:], strict=True):
                if column.max() >= least:
                    rows[f"{head} {role}: {name}".strip()] = column.tolist()
        return ProbabilityTrace([*map("\n".join, steps), "</s>"], rows)

    def updates(self, text: SentenceLike) -> list[float]:
        """Return the gestalt's summed absolute change at each step and the end: a model N400."""
        (states,) = self.gestalts([self.split_steps(text)])
        return np.abs(np.diff(states, axis=0, prepend=0)).sum(1).tolist()

    def grade_examples(self, examples: Sequence[Example]) -> list[Grades]:
        """Return, for each fact of `examples`, whether probing its head and role gives its filler.

        If a head has the same role twice, either filler is correct.
        """
        grades = []
        for chunk in batched(examples, _EXAMPLES_PER_CHUNK, strict=False):
            gestalts = [states[-1] for states in self.gestalts(steps for steps, _ in chunk)]
            grades += self.grade_gestalts(np.array(gestalts), chunk)
        return grades

    def grade_gestalts(self, gestalts: Array, examples: Sequence[Example]) -> list[Grades]:
        """Return `grade_examples(examples)`, answering from the given final `gestalts`."""
        example_ids = np.repeat(np.arange(len(examples)), [len(facts) for _, facts in examples])
        probes = [(head, role, "") for _, facts in examples for head, role, _ in facts]
        answer_ids = self.answer_probes(gestalts[example_ids], probes).argmax(1)
        answers = map(self.answer_names.__getitem__, answer_ids)
        return [
            {fact: (*fact[:2], next(answers)) in facts for fact in facts} for _, facts in examples
        ]

    def quiz(self, data: DataLike) -> ProbeAccuracy:
        """Probe every fact of `data`, in any form that training accepts, and score by role."""
        dataset = read_meanings(data, stories=self.design.stories)
        examples, dropped = dataset.examples, dataset.statistics.dropped
        grades = self.grade_examples(examples)
        outcomes = ((fact.role, grade[fact]) for grade in grades for fact in grade)
        unknown = self.vocabulary.count_unknown_tokens(
            step for steps, _ in examples for step in steps
        )
        return ProbeAccuracy.from_outcomes(outcomes, unknown, dropped, self.provenance)


def summarize_training(network: Comprehender, dataset: Dataset[Example]) -> dict[str, float]:
    """Return the `account` of `network`: the size of `dataset`, and the accuracy on a sample."""
    return {
        "examples": len(dataset.examples),
        "dropped": dataset.statistics.dropped.total(),
        "symbols": len(network.vocabulary.known_tokens),
        "training_accuracy": network.quiz(dataset.subsample_evenly()).accuracy,
    }

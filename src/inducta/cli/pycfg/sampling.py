"""Running a chain with py-cfg's schedules of temperature and hyperparameters."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np

from inducta.adaptor.compiled_grammar import CompiledGrammar
from inducta.adaptor.grammar import Adaptor, parse_verbatim
from inducta.adaptor.inference.chain import Chain, ChainConfig
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.adaptor.inference.sampler import Sampler, Tables
from inducta.adaptor.pycfg_output import SentenceFile, read_verbatim
from inducta.cli.entry_point import INTERRUPTED_STATUS
from inducta.cli.output import print_warning
from inducta.cli.pycfg.flags import Flags
from inducta.cli.pycfg.outputs import Outputs
from inducta.core.errors import add_error_location
from inducta.execution.task import spawn_rngs
from inducta.stats.metropolis import MAX_TEMPERATURE, MIN_TEMPERATURE, CoolingSchedule
from inducta.stats.pitman_yor import FIXED_HYPERPRIOR, Hyperprior
from inducta.storage.path_checks import check_outputs

_FIXED_SWEEPS = 2
"""py-cfg resamples a and b only after this many sweeps."""
_MAX_ANNEALED_DISCOUNT = 0.999


def _clip_temperature(flags: Flags, letter: str) -> float:
    temperature = min(max(flags[letter], MIN_TEMPERATURE), MAX_TEMPERATURE)
    if temperature != flags[letter]:
        print_warning(f"-{letter} {flags[letter]:g} is out of range; using {temperature:g}.")
    return temperature


def _build_hyperprior(flags: Flags) -> Hyperprior:
    """Return the prior of what py-cfg resamples: b, or a and b, but never a alone."""
    if min(flags["g"], flags["h"]) <= 0:
        return FIXED_HYPERPRIOR
    discount_beta = (flags["e"], flags["f"]) if min(flags["e"], flags["f"]) > 0 else None
    return Hyperprior(discount_beta, (flags["h"], flags["g"]))


def _build_chain_config(flags: Flags) -> ChainConfig:
    initial, final = (_clip_temperature(flags, letter) for letter in "Tt")
    return ChainConfig(
        flags["n"],
        hyperprior=_build_hyperprior(flags),
        annealing=CoolingSchedule(initial, final, flags["m"] % 2**32),  # unsigned in py-cfg
        subtree_sweeps=None if flags["R"] < 0 else flags["R"],
        uncorrected_sweeps=flags["n"] if flags["H"] else 0,
        initialize_from_prior=bool(flags["D"]),
    )


def _anneal_discount(flags: Flags, sampler: Sampler, completed_sweeps: int) -> float:
    """Return the default a. With negative -e and -f, also assign it to the adaptors."""
    if not (flags["e"] < -1 and flags["f"] < 0):
        return flags["a"]
    progress = min(max(completed_sweeps - 1, 0) / -flags["e"], 1)
    discount = min(1 - progress ** -flags["f"], _MAX_ANNEALED_DISCOUNT)
    compiled = sampler.parser.compiled
    for name, adaptor in compiled.grammar.adaptors.items():
        if adaptor.discount == flags["a"]:
            sampler.state.symbols["discount"][compiled.symbol_ids[name]] = discount
    return discount


@contextmanager
def _defer_interrupt() -> Iterator[threading.Event]:
    """Defer Ctrl-C by setting the yielded event. A second Ctrl-C stops immediately."""
    interrupted = threading.Event()

    def handle_interrupt(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, previous_handler)

    previous_handler = signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def run_sampler(flags: Flags, grammar_path: str) -> int:
    """Train the grammar at `grammar_path` on standard input, and return the exit status."""
    check_outputs([flags[letter] for letter in "AFG"], [grammar_path, "-", flags["u"], flags["v"]])
    config = _build_chain_config(flags)
    final_schedule = CoolingSchedule(final=_clip_temperature(flags, "Z") if flags["z"] else 1)
    text = read_verbatim(grammar_path)
    with add_error_location(grammar_path):
        grammar = parse_verbatim(text, flags["w"], Adaptor(flags["a"], flags["b"]))
    parser = Parser(CompiledGrammar(grammar))
    corpus, (rng,) = SentenceFile.read("-", parser), spawn_rngs(flags["r"], 1)
    sentence_count = len(corpus.line_numbers)
    is_trained = np.arange(sentence_count) < int(sentence_count * flags["s"])
    if flags["S"]:
        rng.shuffle(is_trained)
    training, prior = corpus.select(is_trained), Tables.from_prior(parser.compiled)
    sampler = Sampler(parser, training.encoded, prior, rng, fixed_weights=not flags["E"])
    chain = Chain(sampler, config, rng)

    def run_sweep() -> float:
        """Run one sweep, and return the default a after it."""
        is_final = chain.sweep > max(flags["n"] - flags["z"], 0)
        chain.config = replace(
            config,
            annealing=final_schedule if is_final else config.annealing,
            hyperprior=config.hyperprior if chain.sweep > _FIXED_SWEEPS else FIXED_HYPERPRIOR,
        )
        chain.finish_sweep()
        return _anneal_discount(flags, sampler, chain.sweep - 1)

    _anneal_discount(flags, sampler, 0)
    discount = run_sweep()
    training.check_derived(sampler)
    with ExitStack() as stack, _defer_interrupt() as interrupted:
        outputs = Outputs(flags, chain, corpus, is_trained, config.hyperprior, stack)
        while chain.progress < 1 and not interrupted.is_set():
            outputs.write_sweep(discount, is_last=False)
            discount = run_sweep()
        outputs.write_sweep(discount, is_last=True)
    return INTERRUPTED_STATUS if interrupted.is_set() else 0

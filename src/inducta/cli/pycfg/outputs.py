"""The files and pipes of one run of `inducta-pycfg`."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from inducta.adaptor import pycfg_output
from inducta.adaptor.inference.chain import Chain
from inducta.cli.pycfg.flags import PIPE_FLAGS, Flags
from inducta.core.array_types import Bools
from inducta.core.errors import check_choice
from inducta.execution.task import spawn_rngs
from inducta.stats.pitman_yor import Hyperprior
from inducta.storage.atomic_write import Writer, encode_text, open_atomic, open_streaming
from inducta.storage.deferred_errors import defer_write_errors

_PROGRESS_DEBUG_LEVEL = 100


class Outputs:
    """Writes the outputs that `flags` request. `stack` closes them.

    is_trained : for each sentence of `corpus`, whether it is a line of `chain`.
    """

    def __init__(
        self,
        flags: Flags,
        chain: Chain,
        corpus: pycfg_output.SentenceFile,
        is_trained: Bools,
        hyperprior: Hyperprior,
        stack: ExitStack,
    ) -> None:
        self.hyperprior = hyperprior
        self.flags, self.chain, self.start_time = flags, chain, time.monotonic()
        self.is_trained, self.held_out = is_trained, corpus.select(~is_trained)
        parser = chain.sampler.parser
        if flags["c"]:
            check_choice("-c", flags["c"], parser.compiled.names)
        self.tests = {
            x.upper(): pycfg_output.SentenceFile.read(flags[x], parser) for x in "uv" if flags[x]
        }
        self.writers = {
            letter: [stack.enter_context(_open_pipe(command)) for command in flags[letter]]
            for letter in PIPE_FLAGS
        }
        for letter, open_file in ("F", open_streaming), ("A", open_atomic), ("G", open_atomic):
            files = [defer_write_errors(open_file(flags[letter]))] if flags[letter] else []
            self.writers[letter] = list(map(stack.enter_context, files))
        values = flags | {"I": 1}
        settings = ", ".join(f"{x} = {values[x]:.10g}" for x in "DEIPRnNPwabefghrsSxmZzTt")
        lengths = chain.sampler.nodes["length"][chain.sampler.lines]
        size = f"{lengths.sum()} tokens in {len(lengths)} sentences"
        self._write_text("F", f"# {settings}\n# {size}\n#\n{pycfg_output.TRACE_HEADINGS}\n")

    def _write_text(self, letter: str, text: str) -> None:
        for write in self.writers[letter]:
            write(pycfg_output.encode_verbatim(text))

    def _write_sample(self, letter: str, lines: list[str]) -> None:
        self._write_text(letter, _join_sample(lines))

    def _format_corpus_trees(self) -> list[str]:
        """Return the tree of each sentence, sampling one if the sentence is not trained on."""
        flags, sampler = self.flags, self.chain.sampler
        trees = pycfg_output.format_trees(sampler, flags["C"])
        if self.is_trained.all():
            return trees
        _, rng = spawn_rngs(flags["r"], 2, stream=self.chain.sweep)
        sampled = pycfg_output.format_trees(self.held_out.sample_parses(sampler, rng), flags["C"])
        sources = iter(sampled), iter(trees)
        return [next(sources[is_trained]) for is_trained in self.is_trained.tolist()]

    def _write_test_parses(self, letter: str, sentences: pycfg_output.SentenceFile) -> None:
        """Pipe parses of `sentences`. Like wordseg's fork, print those of -u if -U is absent."""
        flags = self.flags
        (rng,) = spawn_rngs(flags["r"], 1, stream=self.chain.sweep)
        parses = sentences.sample_parses(self.chain.sampler, rng)
        if flags["c"]:
            lines = pycfg_output.format_segmentations(parses, flags["c"])
        else:
            lines = pycfg_output.format_trees(parses, flags["C"])
        self._write_sample(letter, lines)
        if letter == "U" and not flags["U"]:
            print(_join_sample(lines), end="", flush=True)

    def write_sweep(self, default_discount: float, is_last: bool) -> None:
        """Write the outputs for the last complete sweep."""
        flags, chain, sweep = self.flags, self.chain, self.chain.sweep - 1
        if flags["d"] >= _PROGRESS_DEBUG_LEVEL:
            print(f"# Iteration {sweep}, -logPcorpus = {-chain.log_probs[-1]:g}", file=sys.stderr)
        is_sampled = sweep > max(flags["n"] - flags["N"], 0) or (is_last and flags["N"] > 0)
        if flags["A"] and is_sampled:
            self._write_sample("A", self._format_corpus_trees())
        if sweep % flags["x"] == 0 or is_last:
            seconds = time.monotonic() - self.start_time
            row = pycfg_output.format_trace_line(chain, self.hyperprior, seconds, default_discount)
            self._write_text("F", row)
            if flags["X"]:
                self._write_sample("X", self._format_corpus_trees())
            if flags["Y"]:
                self._write_text("Y", pycfg_output.format_grammar(chain.sampler) + "\n")
            for letter, sentences in self.tests.items():
                self._write_test_parses(letter, sentences)
        if is_last and flags["G"]:
            self._write_text("G", pycfg_output.format_grammar(chain.sampler))


def _join_sample(lines: list[str]) -> str:
    """Return `lines`, followed by the blank line that ends a sample."""
    return "\n".join([*lines, "\n"])


@contextmanager
def _open_pipe(command: str) -> Iterator[Writer]:
    process = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE)
    stream = process.stdin
    assert stream

    def write(contents: str | bytes) -> None:
        with suppress(OSError):  # a command may stop reading
            stream.write(encode_text(contents))
            stream.flush()

    try:
        yield write
    finally:
        with suppress(OSError):
            stream.close()
        process.wait()

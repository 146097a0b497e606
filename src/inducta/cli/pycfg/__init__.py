"""inducta-pycfg [flags] GRAMMAR < SENTENCES

Sample an adaptor grammar, with the flags and the file formats of Mark Johnson's py-cfg.

  -n N         sweeps (100; with -c, 2000)
  -r N         seed; with 0, the default, one is drawn and written in the trace
  -w -a -b X   the weight, a and b of a rule that omits them (1, 0.1, 1000)
  -E           weights are Dirichlet pseudo-counts, not fixed
  -D           draw all the first parses at once, from the prior
  -R N         resample the tables' subtrees in the first N sweeps; -1 for always (0)
  -g X -h X    resample each b under a Gamma prior with this scale and shape
  -e X -f X    with -g and -h, resample each a under this Beta prior; if both are negative,
               lower the default a to 0 in -e sweeps
  -s X         train on only the first such fraction of the sentences; with -S, a random one
  -T X -t X    anneal from the first temperature to the second ...
  -m N         ... in N sweeps (100)
  -Z X -z N    the temperature of the last N sweeps
  -H           omit the Metropolis-Hastings correction
  -A FILE      write the parses of the last -N sweeps (1)
  -C           write only the adapted nodes of trees
  -G FILE      write the learned grammar and its cached trees
  -F FILE      write a trace
  -x N         trace and evaluate every N sweeps (1)
  -X COMMAND   pipe the training parses to a shell command; -Y pipes the grammar
  -u FILE      parse these sentences too, and pipe the parses to -U COMMAND; also -v and -V
               Without -U, the parses of -u are printed
  -c SYMBOL    write test parses as words, split at this nonterminal, for wordseg-ag
  -d N         from 100 up, show progress on standard error
  -I, -P       accepted: sentences are always taken in order, and no filter is needed
"""

import sys
from collections.abc import Sequence

from inducta.cli.entry_point import run_program, run_with_error_handling
from inducta.cli.pycfg.flags import parse_arguments
lazy from inducta.cli.pycfg.sampling import run_sampler


def _dispatch_arguments(arguments: Sequence[str]) -> int:
    if "--help" in arguments or not arguments:
        print(__doc__, end="")
        return 0 if arguments else 2
    flags, grammar_path = parse_arguments(arguments)
    sys.stdout.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
    return run_sampler(flags, grammar_path)


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    return run_with_error_handling("inducta-pycfg", lambda: _dispatch_arguments(arguments))


def main() -> None:
    """Run the installed `inducta-pycfg` program."""
    run_program(run)

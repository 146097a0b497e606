"""The command line of py-cfg, and of the fork that wordseg-ag calls."""

import math
import re
import secrets
from collections.abc import Sequence
from getopt import GetoptError, gnu_getopt
from itertools import pairwise
from typing import Any

from inducta.cli.output import print_warning
from inducta.core.errors import InductaError, check_minimum, check_range

type Flags = dict[str, Any]

PIPE_FLAGS = "UVXY"
_SWITCHES = "CDEHIPS"
_STRING_FLAGS = "AFGcuv"
_INTEGER_FLAGS = {"n": 100, "N": 1, "r": 0, "R": 0, "m": 100, "x": 1, "z": 0, "d": 0}
_FLOAT_FLAGS = {"w": 1, "a": 0.1, "b": 1000} | dict.fromkeys("efgh", 0) | dict.fromkeys("TtZs", 1)
_NUMERIC_FLAGS = _INTEGER_FLAGS | _FLOAT_FLAGS
_WORDSEG_SWEEPS = 2000
"""The default of -n with -c, on which wordseg-ag relies to count the samples."""
_USAGE = "Run inducta-pycfg GRAMMAR < SENTENCES"


def parse_arguments(arguments: Sequence[str]) -> tuple[Flags, str]:
    """Return the value of every flag, and the grammar's path, from `arguments`."""
    options, paths = _split_arguments(arguments)
    flags: Flags = dict.fromkeys(_SWITCHES, 0) | dict.fromkeys(_STRING_FLAGS) | _NUMERIC_FLAGS
    flags |= {letter: [] for letter in PIPE_FLAGS}
    if "-c" in dict(options):
        flags["n"] = _WORDSEG_SWEEPS
    for (_, letter), value in options:
        if letter in PIPE_FLAGS:
            flags[letter].append(value)
        elif letter in _NUMERIC_FLAGS:
            flags[letter] = _parse_number(letter, value)
        else:
            flags[letter] = value if letter in _STRING_FLAGS else 1
    if len(paths) != 1:
        raise InductaError(f"expected one grammar file, got {len(paths)}", remedy=_USAGE)
    check_minimum("-n", flags["n"], 0)
    check_minimum("-x", flags["x"], 1)
    check_range("-s", flags["s"], 0, 1)
    flags["r"] = flags["r"] % 2**64 or secrets.randbelow(2**31 - 1) + 1
    return flags, paths[0]


def _split_arguments(arguments: Sequence[str]) -> tuple[list[tuple[Any, str]], list[str]]:
    """Return the (flag, value) pairs and the paths.

    py-cfg documents -H and -I as switches but requires a value, so an optional one is discarded.
    """
    with_values = "".join(f"{x}:" for x in (*_STRING_FLAGS, *PIPE_FLAGS, *_NUMERIC_FLAGS))
    arguments = [re.sub(r"^(-[HI])\d+$", r"\1", argument) for argument in arguments]
    try:
        options, paths = gnu_getopt(arguments, _SWITCHES + with_values)
    except GetoptError as error:
        name = "-" * min(len(error.opt), 2) + error.opt
        cause = "needs a value" if "requires" in error.msg else "is not supported"
        raise InductaError(f"the flag {name} {cause}", remedy="--help lists the flags") from error
    for flag, value in pairwise(arguments):
        if len(paths) > 1 and value in paths and re.fullmatch(f"-[{_SWITCHES}]*[HI]", flag):
            paths.remove(value)
    return options, paths


def _parse_number(letter: str, text: str) -> float:
    """Return the value of a flag. Like C's `atoi`, an integer flag uses the leading digits."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        expected = "an integer" if letter in _INTEGER_FLAGS else "a number"
        raise InductaError(f"-{letter} must be {expected}, got {text!r}")
    if letter not in _INTEGER_FLAGS:
        return value
    integer = int(digits[0]) if (digits := re.match(r"\s*[-+]?\d+", text)) else 0
    if float(integer) != value:
        print_warning(f"-{letter} {text} is read as {integer}, as in py-cfg.")
    return integer

"""`compare` and `induce` on the child-directed speech of the Adam corpus, via the CLI."""

import json
from pathlib import Path
from typing import Any

from areas import DATA_DIRECTORY, run_command

_AUTHORS_OPTIONS = ("--score", "perfors", "--count", "types")


def _run_json(*arguments: object) -> tuple[dict[str, Any], str]:
    """Run a command, and return its JSON and its formatted wall-clock time and peak memory."""
    output, seconds, megabytes, _ = run_command([*arguments, "--json"])
    return json.loads(output), f"{seconds:5.1f} s {megabytes:5,.0f} MB"


def _run_compare(*arguments: object) -> str:
    result, usage = _run_json("compare", *arguments)
    scores = (f"{row['name']} {-row['log_posterior']:,.0f}" for row in result["grammars"][:2])
    verdict = "decided" if result["decided"] else "undecided"
    return f"{usage}  {', '.join(scores)}; {verdict}, margin {result['margin']:,.0f}"


def _run_induce(*arguments: object) -> str:
    result, usage = _run_json("induce", *arguments)
    return f"{usage}  {result['total_bits']:,.0f} bits, {len(result['rules'])} rules"


def main(*names: str, data: Path = DATA_DIRECTORY, seeds: tuple[int, ...] = (0,)) -> None:
    """Run the cases in `names` (default: ud, mor, types and tags) with the default effort."""
    cases = {
        "ud": (_run_compare, data / "childes" / "brown-adam-ud.zip"),
        "mor": (_run_compare, data / "childes" / "brown-adam-mor.zip"),
        "types": (_run_compare, data / "benchmarks" / "adam-types.txt", *_AUTHORS_OPTIONS),
        "tags": (_run_induce, data / "benchmarks" / "adam-tags.txt", "--score", "dowman"),
    }
    for name in names or cases:
        run_case, *arguments = cases[name]
        for seed in seeds:
            print(f"{name:6} seed {seed} {run_case(*arguments, '--seed', seed)}", flush=True)

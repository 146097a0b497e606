"""Precision and recall of `induce` on formal languages."""

import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from areas import DATA_DIRECTORY

Recognizer = Callable[[str], bool]

DYCK = "S -> '(' S ')' | '(' ')' S | '(' ')'"
ENGLISH = """
S -> NP VP
NP -> 'd' AP 'n' | 'd' 'n' | 'n' | NP PP
AP -> 'a' AP | 'a'
PP -> 'p' NP
VP -> 'v' | 'v' NP | 'v' 't' S | VP PP
"""


def _match_regex(pattern: str, condition: Callable[..., bool] = lambda: True) -> Recognizer:
    """Return a test that a string matches `pattern`, with group lengths that meet `condition`."""
    return lambda text: bool(m := re.fullmatch(pattern, text)) and condition(*map(len, m.groups()))


def _match_grammar(rules: str) -> Recognizer:
    import inducta

    grammar = inducta.Grammar.from_text(rules)
    return lambda text: grammar.parse(list(text)) is not None


def _build_recognizers() -> dict[str, Recognizer | None]:
    """Return each language's membership test, or None if its large sample lists it in full."""
    return {
        "AnBn": _match_regex("(a+)(b+)", lambda a, b: a == b),
        "AnB2n": _match_regex("(a+)(b+)", lambda a, b: 2 * a == b),
        "AnCBn": _match_regex("(a+)c(b+)", lambda a, b: a == b),
        "AnABn": _match_regex("(a+)((?:ab)+)", lambda a, ab: 2 * a == ab),
        "AnBk": _match_regex("(a+)(b+)", lambda a, b: a < b),
        "AnBmCn": _match_regex("(a+)b+(c+)", lambda a, c: a == c),
        "AnBmCm": _match_regex("a+(b+)(c+)", lambda b, c: b == c),
        "AnBmA2n": _match_regex("(a+)b+(a+)", lambda first, last: 2 * first == last),
        "AnUAnBn": _match_regex("(a+)(b*)", lambda a, b: b in (0, a)),
        "ABAnBn": _match_regex("([ab]*?)(a+)(b+)", lambda prefix, a, b: a >= b and prefix + a > b),
        "XXR": lambda text: len(text) % 2 == 0 and text == text[::-1],
        "Dyck": _match_grammar(DYCK),
        "English": _match_grammar(ENGLISH),
        "ABn": _match_regex("(?:ab)+"),
        "AnBm": _match_regex("a+b+"),
        "GoldenMean": lambda text: "aa" not in text,
        "Even": _match_regex("(?:aa|b)+"),
        "Reber": _match_regex("(?:TP*T|VX*VP)(?:X+VP)*(?:S|X+VS)|VX*VS"),
        "Saffran": _match_regex("(?:Bdk|PDT|glb|tpr)+"),
        "BerwickPilato": None,
        "MorganNewport": None,
        "Gomez6": None,
    }


def _time_induction(corpus: Any, **options: Any) -> tuple[Any, str]:
    import inducta

    wall, cpu = time.perf_counter(), time.process_time()
    result = inducta.induce(corpus, **options)
    times = f"{time.perf_counter() - wall:5.1f} s ({time.process_time() - cpu:5.1f} CPU)"
    return result, f"{times} {len(result.rules):3} rules {result.total_bits:9,.1f} bits"


def _evaluate_formal(path: Path, is_member: Recognizer | None, **options: Any) -> str:
    """Learn from the small sample with the prefix `path`, and test on the large one."""
    import inducta

    small, large = (inducta.read_corpus(f"{path}-{n}.txt", tokens="chars") for n in (1000, 10000))
    result, summary = _time_induction(small, **options)
    is_member = is_member or set(map("".join, large)).__contains__
    precision = sum(is_member("".join(sample)) for sample in result.grammar.sample(1000)) / 1000
    trees = zip(large.utterances, result.grammar.parses(large), strict=True)
    recall = sum(utterance.frequency for utterance, tree in trees if tree) / large.kept
    return f"{summary}  generated in language {precision:6.1%}  large sample parsed {recall:6.1%}"


def _evaluate_labeled(path: Path, **options: Any) -> str:
    """Learn from the positive training strings with the prefix `path`, and compute the test F1."""
    from inducta.storage.text_decoding import read_text

    def read_strings(suffix: str) -> list[tuple[bool, list[str]]]:
        rows = map(str.split, read_text(f"{path}{suffix}").splitlines())
        return [(row[0] == "1", row[2:]) for row in rows if row]

    positives = [string for label, string in read_strings(".train.txt") if label]
    result, summary = _time_induction(positives, **options)
    labels, strings = zip(*read_strings(".test.txt.gz"), strict=True)
    accepted = [value > float("-inf") for value in result.grammar.log_probs(strings)]
    true_positive_count = sum(map(min, labels, accepted, strict=True))
    return f"{summary}  F1 {2 * true_positive_count / (sum(labels) + sum(accepted)):.3f}"


def _run_fleet(program: Path, path: Path, timeout: int) -> str:
    """Run Fleet for `timeout` seconds, and return the precision and recall that it reports."""
    sample = Path(f"{path}-1000.txt").read_text()
    alphabet = "".join(sorted(set(re.sub(r"\t.*|\n", "", sample))))
    with TemporaryDirectory() as directory:
        Path(directory, "sample-100.txt").write_text(sample)  # Fleet requires this suffix
        options = [f"--input={directory}/sample", f"--prdata={path}-10000.txt", "--top=1"]
        options += [f"--alphabet={alphabet}", f"--time={timeout}s", "--threads=2", "--nfactors=2"]
        output = subprocess.run([program, *options], capture_output=True, text=True, check=True)
    *_, best = (line for line in output.stdout.splitlines() if line.count("\t") > 10)
    *_, precision, recall, _ = best.split("\t")
    return f"precision {float(precision):.0%}, recall {float(recall):.0%} on its top 25 strings"


def main(
    *names: str,
    data: Path = DATA_DIRECTORY,
    seed: int = 0,
    jobs: int | None = None,
    fleet: Path | None = None,
) -> None:
    """Learn the languages in `names` (default: all) from positive strings.

    Parameters
    ----------
    fleet
        The path of Fleet's formal-language learner, to run for 25 s on the named languages.
    """
    for name, is_member in _build_recognizers().items():
        if name in names or not names:
            path = data / "induction" / "formal" / name
            print(f"{name:14}", _evaluate_formal(path, is_member, seed=seed, jobs=jobs), flush=True)
            if names:
                print("  Fleet:", _run_fleet(fleet, path, 25) if fleet else "peer not given")
    for name in "ab", "anbn", "bra1", "pal2", "toy":
        if name in names or not names:
            path = data / "induction" / "labelled" / name
            print(f"{name:14}", _evaluate_labeled(path, seed=seed, jobs=jobs), flush=True)

"""Invented inputs of any size for every command. No default was chosen by its scores on them."""

from pathlib import Path
from random import Random

import numpy as np

import inducta
from inducta.networks.worlds.sampling import format_world_sample

SIZES = {"small": (100, 12, 30), "usual": (2_000, 40, 100), "large": (20_000, 400, 100)}
"""Sentences (or words, or arguments), and a table's rows and columns."""

_SYNTAX = """
S -> NP VP [0.7] | Q NP VP [0.2] | VP [0.1]
NP -> Name [0.3] | N D [0.45] | N A D [0.15] | N D P NP [0.1]
VP -> Vi [0.35] | Vt NP [0.45] | Vi P NP [0.1] | Vs S [0.1]
"""
_CLASSES = {"Q": 1, "Name": 3, "N": 8, "D": 2, "A": 3, "P": 2, "Vi": 4, "Vt": 4, "Vs": 1}


def _invented(count: int, random: Random, syllables: tuple[int, int] = (1, 3)) -> list[str]:
    words: dict[str, None] = {}
    while len(words) < count:
        shapes = range(random.randint(*syllables))
        parts = ("ptkbdgmnslrvzh", "aeiou", ["", "", "", "n", "s"])
        words["".join(random.choice(part) for _ in shapes for part in parts)] = None
    return list(words)


def _language(random: Random, open_classes: int) -> inducta.Grammar:
    """A grammar with Zipfian words, whose classes of over two words are so many times larger."""
    sizes = {name: size * (open_classes if size > 2 else 1) for name, size in _CLASSES.items()}
    words, rules = iter(_invented(sum(sizes.values()), random)), [_SYNTAX]
    for name, size in sizes.items():
        total = sum(1 / rank for rank in range(1, size + 1))
        rules += [f"{name} -> '{next(words)}' [{1 / n / total:.12f}]" for n in range(1, size + 1)]
    return inducta.Grammar.from_text("\n".join(rules))


def _tree_and_table(rows: int, columns: int, rng: np.random.Generator) -> tuple[str, np.ndarray]:
    """A random tree in Newick's notation, and binary features that have drifted down it."""
    table = np.empty((rows, columns))

    def grow(first: int, last: int, values: np.ndarray) -> str:
        values = values + rng.normal(size=columns)
        if last - first == 1:
            table[first] = values
            return f"e{first}"
        middle = first + 1 + rng.binomial(last - first - 2, 0.5)
        return f"({grow(first, middle, values)},{grow(middle, last, values)})"

    return grow(0, rows, np.zeros(columns)) + ";", (table > table.mean(axis=0)).astype(int)


def write_inputs(folder: Path, size: str, seed: int) -> None:
    """Fill a folder with the files that `areas.commands` names."""
    (count, rows, columns), random = SIZES[size], Random(seed)
    grammar = _language(random, 1)
    sentences = grammar.sample(count, seed=seed)
    speech = _language(random, round(count**0.5 / 3)).sample(count, seed=seed)
    stems = _invented(count // 3, random, (2, 3))
    prefixes, suffixes = _invented(5, random, (1, 1)), _invented(12, random, (1, 2))
    words = {
        random.choice([*prefixes, *[""] * 10]) + random.choice(stems) + random.choice(suffixes): 1
        for _ in range(2 * count)
    }
    tree, table = _tree_and_table(rows, columns, np.random.default_rng(seed))
    trios = (random.sample(range(rows), 3) for _ in range(count // 10))
    letters = sorted({letter for sentence in speech for word in sentence for letter in word})
    files = {
        "sentences.txt": map(" ".join, sentences),
        "grammar.pcfg": [grammar.to_text()],
        "pairs.txt": (" ".join(s) for each in sentences for s in (each[::-1], each)),
        "unspaced.txt": map("".join, speech),
        "letters.txt": (" ".join("".join(each)) for each in speech),
        "adaptor.lt": [
            "1 1 Words --> Word\n1 1 Words --> Word Words\nWord --> Letters",
            "1 1 Letters --> Letter\n1 1 Letters --> Letter Letters",
            *(f"1 1 Letter --> {letter}" for letter in letters),
        ],
        "words.txt": list(words)[:count],
        "table.csv": [
            ",".join(["name", *(f"f{column}" for column in range(columns))]),
            *(",".join([f"e{index}", *map(str, row)]) for index, row in enumerate(table)),
        ],
        "tree.nwk": [tree],
        "arguments.tsv": ["premises\tconclusion", *(f"e{a};e{b}\te{c}" for a, b, c in trios)],
        **{
            f"{world}.tsv": [format_world_sample(name, count, seed=seed).rstrip()]
            for world, name in [
                *[("events", "sentences"), ("stories", "stories")],
                *[("english", "english"), ("scenes", "scenes")],
            ]
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")

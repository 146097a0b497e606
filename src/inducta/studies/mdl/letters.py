"""For the classroom: an adaptive code that learns letter frequencies while it encodes a text."""

import math
from collections import Counter
from functools import partial
from random import Random
from unicodedata import category

import numpy as np
from matplotlib.axes import Axes

import inducta
from inducta.core.errors import InductaError, check_range
from inducta.storage.text_decoding import read_text
from inducta.studies.frame import Comparison, Findings, ResultTable, Settings, Study
from inducta.studies.mdl import common
from inducta.studies.mdl.adaptive_coder import decode_text, encode_text, iter_intervals
from inducta.studies.mdl.song_lyrics import SONGS

EXAMPLE_TEXT, EXAMPLE_ALPHABET = "ABB", "ABC "
PUBLISHED_PROBABILITIES, PUBLISHED_COUNTS = ("1/4", "1/5", "2/6"), "2 3 1 1"
MAX_LETTER_COUNT = 50_000
"""Exact arithmetic coding takes time quadratic in the length of the text."""


def compute_letter_bits(text: str, alphabet: str) -> list[float]:
    """Return the code length of each letter of `text` under the adaptive code."""
    return [math.log2(total / width) for _, width, total in iter_intervals(text, alphabet)]


def compute_integrated_bits(text: str, alphabet: str) -> float:
    """Return the data bits of `text` under the `integrated` score, with one rule per letter."""
    grammar = inducta.Grammar(inducta.Rule("S", (inducta.Terminal(char),)) for char in alphabet)
    return common.score_grammar(Counter((char,) for char in text), grammar, "integrated").data_bits


def compute_two_part_bits(text: str, alphabet: str) -> tuple[float, float]:
    """Return the bits to encode the letter counts, and the bits of `text` given those counts."""
    table_count = math.comb(len(text) + len(alphabet) - 1, len(alphabet) - 1)
    data_bits = sum(count * math.log2(len(text) / count) for count in Counter(text).values())
    return math.log2(table_count), data_bits


def _load_text(settings: Settings) -> str:
    """Return the user's text, or the songs, as lower-case letters and single spaces."""
    lyrics = " ".join(song.text for song in SONGS.values())
    raw_text = read_text(settings.require_path("*.txt")) if settings.data else lyrics
    chars = (char for char in raw_text.lower() if category(char)[0] in "LM" or char.isspace())
    text = " ".join("".join(chars).split())[: settings.sizes["letters"]]
    if not text:
        raise InductaError("the text has no letters", file=settings.require_path("*.txt"))
    check_range("letters", len(text), 1, MAX_LETTER_COUNT)
    return text


def _draw_bits_per_letter(text: str, alphabet: str, axes: Axes) -> None:
    positions = np.arange(1, len(text) + 1)
    running_mean = np.cumsum(compute_letter_bits(text, alphabet)) / positions
    axes.plot(positions, running_mean, label="adaptive code")
    axes.axhline(math.log2(len(alphabet)), color="C1", linestyle=":", label="uniform code")
    entropy = compute_two_part_bits(text, alphabet)[1] / len(text)
    axes.axhline(entropy, color="C2", linestyle="--", label="final counts known in advance")
    axes.set(xlabel="letters encoded", ylabel="bits per letter so far")


def _compare_published_example() -> list[Comparison]:
    text, alphabet = EXAMPLE_TEXT, EXAMPLE_ALPHABET
    probabilities = [f"{width}/{total}" for _, width, total in iter_intervals(text, alphabet)]
    labels = [f"probability of letter {number}, {char}" for number, char in enumerate(text, 1)]
    decoded, counts = decode_text(encode_text(text, alphabet), alphabet, len(text))
    return [
        *map(Comparison, labels, PUBLISHED_PROBABILITIES, probabilities, strict=True),
        Comparison("decoded text", text, decoded),
        Comparison("counts of A, B, C and space", PUBLISHED_COUNTS, " ".join(map(str, counts))),
        Comparison("bits", None, sum(compute_letter_bits(text, alphabet))),
    ]


def run_experiment(settings: Settings) -> Findings:
    """Repeat the talk's example, then encode a longer text and one shuffle of it per seed."""
    text = _load_text(settings)
    alphabet = "".join(sorted(set(text)))
    bits = sum(compute_letter_bits(text, alphabet))
    shuffles = ["".join(Random(seed).sample(text, len(text))) for seed in settings.seeds]
    messages = [encode_text(shuffle, alphabet) for shuffle in shuffles]
    outcomes = {
        "a shuffle of the text has the same code length": [
            math.isclose(sum(compute_letter_bits(shuffle, alphabet)), bits) for shuffle in shuffles
        ],
        "its encoding is within one bit of that": [abs(len(m) - bits) <= 1 for m in messages],
        "its encoding decodes to the same letters": [
            decode_text(message, alphabet, len(text))[0] == shuffle
            for message, shuffle in zip(messages, shuffles, strict=True)
        ],
    }
    code_lengths = {
        "uniform": len(text) * math.log2(len(alphabet)),
        "two-part: the counts, then the text": sum(compute_two_part_bits(text, alphabet)),
        "one-part, letter by letter": bits,
        "one-part, by the integrated score": compute_integrated_bits(text, alphabet),
        "one-part, by arithmetic coding": float(len(encode_text(text, alphabet))),
    }
    title = f"{len(text):,} letters and spaces, from an alphabet of {len(alphabet)}"
    rows = [(name, length, length / len(text)) for name, length in code_lengths.items()]
    caption = "The code improves as the counts grow."
    return Findings(
        comparisons=_compare_published_example(),
        rates=common.compute_rates(outcomes),
        tables=[ResultTable(title, ("code", "bits", "per letter"), rows)],
        figures=[common.make_figure(caption, partial(_draw_bits_per_letter, text, alphabet))],
        notes=[
            "The decoder knows the alphabet and the number of letters in advance.",
            f"The text is the start of {settings.require_path('*.txt').name}, in lower case"
            " and without"
            " digits or punctuation."
            if settings.data
            else "The text is that of the songs study. Pass a .txt file to encode another.",
        ],
    )


STUDY = Study(
    "A one-part code, letter by letter",
    common.DOWMAN,
    run_experiment,
    sizes={"seeds": (3, 20, 100), "letters": (1000, 2000, 10_000)},
)

"""Minimal versions of the input files and variables that the manual's examples assume."""

import csv
import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
from scipy.io import savemat

import inducta

GRAMMAR = """
S -> NP VP
NP -> 'the' N | NP REDUCED [0.05]
N -> 'horse' | 'barn'
REDUCED -> 'raced' 'past' NP
VP -> 'raced' 'past' NP | 'fell'
"""
SENTENCES = ["the horse fell", "the barn fell", "the horse raced past the barn"] * 3
STRINGS = ["ab", "abab", "ab", "ababab", "baab"]
VERBS = [
    prefix + stem + suffix
    for prefix in ("ni", "u")
    for stem in ("som", "lal")
    for suffix in ("a", "ika")
]
ADAPTOR_GRAMMAR = """
1 1 Words --> Word
1 1 Words --> Word Words
Word --> Letters
1 1 Letters --> Letter
1 1 Letters --> Letter Letters
1 1 Letter --> a
1 1 Letter --> b
"""
CREATURES = ["horse", "cow", "wolf", "seal", "herring", "shark"]
MOR_TIERS = {
    "the dog barks": "det:art|the n|dog v|bark-3S",
    "dogs bark": "n|dog-PL v|bark",
    "the dog sees a truck": "det:art|the n|dog v|see-3S det:art|a n|truck",
}


@cache
def load_creatures():
    path = files("inducta.data") / "examples" / "creatures.csv"
    return pd.read_csv(path, index_col=0).loc[CREATURES]


def make_text_writer(*lines):
    return lambda path: path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def make_csv_writer(*rows):
    def write_file(path):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)

    return write_file


def make_workbook_writer(heading, cells):
    def write_file(path):
        workbook = openpyxl.Workbook()
        for cell in heading, *cells:
            workbook.active.append([cell])
        workbook.save(path)

    return write_file


def write_transcripts(path):
    utterances = "".join(f"*MOT:\t{text} .\n%mor:\t{tags} .\n" for text, tags in MOR_TIERS.items())
    with ZipFile(path, "w") as archive:
        for age in "2;06.00", "2;09.00":
            header = "@UTF8\n@Begin\n@Languages:\teng\n@Participants:\tCHI Target_Child, MOT Mother"
            child_id = f"@ID:\teng|Test|CHI|{age}|male|||Target_Child|||"
            archive.writestr(f"{age[2:4]}.cha", f"{header}\n{child_id}\n{utterances}@End\n")


def mark_first_row_checked(path):
    workbook = openpyxl.load_workbook(path)
    header_row, first_row, *_ = workbook.active.rows
    first_row[[cell.value for cell in header_row].index("checked")].value = "x"
    workbook.save(path)


def write_minimal_pairs(path):
    path.mkdir()
    make_text_writer("the dog bark", "the dog barks")(path / "agreement.txt")


def write_treebank(path):
    make_text_writer(*inducta.Grammar.from_text(GRAMMAR).parses(SENTENCES))(path)


def write_matlab(path):
    savemat(path, {"data": load_creatures().to_numpy(float), "names": np.array(CREATURES, object)})


def make_network_writer(trainer_name, world, **options):
    def write_file(path):
        rows = inducta.sample_world(world, 60)
        getattr(inducta, trainer_name)(rows, hidden=8, embedding=8, epochs=1, **options).save(path)

    return write_file


FILE_WRITERS = {
    **dict.fromkeys(["Adam.zip", "Eve.zip"], write_transcripts),
    **dict.fromkeys(["sentences.txt", "speech.txt", "segmented.txt"], make_text_writer(*SENTENCES)),
    **dict.fromkeys(["strings.txt", "corpus.txt", "new.txt"], make_text_writer(*STRINGS)),
    **dict.fromkeys(["toy.pcfg", "garden.pcfg"], make_text_writer(GRAMMAR)),
    "songs.txt": make_text_writer(*STRINGS),
    "mine.pcfg": make_text_writer(GRAMMAR, "S -> 'det' 'n' 'v'"),
    "treebank.mrg": write_treebank,
    "survey.xlsx": make_workbook_writer("sentence", SENTENCES),
    "zorro/": write_minimal_pairs,
    "words.lt": make_text_writer(ADAPTOR_GRAMMAR),
    "corpus.yld": make_text_writer(*map(" ".join, STRINGS)),
    "words.txt": make_text_writer(*VERBS),
    "verbs.xlsx": make_workbook_writer("Verb", VERBS),
    "affixes.txt": make_text_writer("ni-", "-ika"),
    "animals.mat": write_matlab,
    "objects.csv": make_csv_writer(
        ("category", "shape"), ("ball", "round"), ("dax", "spiky"), ("", "spiky")
    ),
    "statements.csv": make_csv_writer(("object", "predicate"), ("pear", "ripe"), ("bell", "loud")),
    "clauses.txt": make_text_writer("subj obj verb", "subj verb aux"),
    "ratings.csv": make_csv_writer(
        ("premises", "conclusion", "rating"),
        ("herring", "seal", 0.7),
        ("seal", "shark", 0.6),
        ("shark; not seal", "herring", 0.2),
    ),
    "stories.inducta": make_network_writer("train_gestalt", "stories", stories=True),
    "rohde.inducta": make_network_writer("train_rohde", "english", message=16),
    "scenes.inducta": make_network_writer("train_questions", "scenes"),
}
"""Map from a file name to the function that writes the file."""

FILE_EDITORS = {"first.xlsx": mark_first_row_checked}
"""Map from an example's output file to the manual edit that the page asks for."""

VARIABLE_FACTORIES = {
    **dict.fromkeys(["lines", "gold_lines"], lambda: [" ".join(string) for string in STRINGS]),
    "new_lines": lambda: ["b a b a"],
    "words": lambda: VERBS,
    "new_words": lambda: ["usomika"],
    "data_frame": load_creatures,
    "tree": lambda: inducta.read_structure("((horse,cow),(wolf,seal));"),
}
"""Map from a variable name to the function that creates its value."""


def provide_files(file_names):
    """Create the missing files among `file_names`, and apply `FILE_EDITORS` to existing ones."""
    for name in file_names:
        if name in FILE_WRITERS and not Path(name).exists():
            FILE_WRITERS[name](Path(name))
        elif name in FILE_EDITORS:
            FILE_EDITORS[name](Path(name))


def provide_python_inputs(code, namespace):
    """Create the files that `code` mentions, and add the variables that it uses to `namespace`."""
    provide_files(re.findall(r'"([^"\n]+)"', code))
    for name in VARIABLE_FACTORIES.keys() - namespace.keys():
        if re.search(rf"\b{name}\b", code):
            namespace[name] = VARIABLE_FACTORIES[name]()

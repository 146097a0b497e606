"""Fuzz tests: for any file contents, a reader returns a result or raises `InductaError`."""

import gzip
import io
from contextlib import suppress
from random import Random
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
from data import samples
from data.workbook import write_workbook
from scipy.io import savemat

import inducta
from inducta.data.morph_analyses import as_affixes, as_analyses

CHAT = (
    "@UTF8\n@Begin\n@Languages:\teng\n@Participants:\tMOT Mother, CHI Target_Child\n"
    "@ID:\teng|x|CHI|2;03.04||||Target_Child|||\n@ID:\teng|x|MOT|||||Mother|||\n"
    "*MOT:\tthat's a dog [= cat] .\n%mor:\tpro:dem|that~cop|be&3S det:art|a n|dog .\n"
    "%gra:\t1|2|SUBJ 2|0|ROOT 3|4|DET 4|2|PRED 5|2|PUNCT\n@End\n"
)
CONLLU = (
    "# text = I'm in\n1-2\tI'm\t_\t_\t_\t_\t_\t_\t_\t_\n1\tI\tI\tPRON\tPRP\t_\t2\tnsubj\t_\t_\n"
    "2\t'm\tbe\tVERB\tVBP\tTense=Pres\t0\troot\t_\t_\n3\tin\tin\tADV\tRB\t_\t2\tobj\t_\t_\n\n"
)


def read_tagged_corpus(path):
    return inducta.read_corpus(path, prefer_tags=True)


def read_stories(path):
    return inducta.read_meanings(path, stories=True)


SAMPLES = [
    *(
        (sample.read, sample.name, samples.as_text(sample.contents))
        for sample in samples.SAMPLES.values()
    ),
    (read_tagged_corpus, "a.txt", "the dog barks\t3\nit runs\t1e+02\nTotal\t103\n"),
    (read_tagged_corpus, "a.cha", CHAT),
    (read_tagged_corpus, "a.conllu", CONLLU),
    (
        read_tagged_corpus,
        "a.mrg",
        "( (S (NP-SBJ (PRP it)) (VP (VBZ runs) (NP (-NONE- *T*-1))) (. .)))\n",
    ),
    (inducta.load, "a.pcfg", "%start S\nS -> S 'a' [0.5] \\\n| B [0.5]\nB -> \"b\" | [1e-05]\n"),
    (inducta.load, "a.lt", "0.5 1 S --> S a\n0.5 S --> b\n"),
    (inducta.read_table, "a.csv", "name,a,b,c\ncat,y,4,+\nhen,n,2,-\neel,n,1e-1,0\nTotal,,6.1,\n"),
    (inducta.read_table, "a.csv", "rater,a,b,similarity\n1,x,y,2\n1,x,z,3\n2,y,z,1\n2,y,x,1\n"),
    (inducta.read_structure, "a.nwk", "((a:1,'b c':2.5)0.9:1,d:1)[&sigma=2];\n"),
    (inducta.read_structure, "a.csv", "a,b,1\nb,c,2\nc,a,1\n"),
    (as_affixes, "a.txt", "ni- -ka, -ta-\n"),
    (as_analyses, "a.txt", "nisoma\tni- som -a\nku-la\n"),
    (inducta.read_meanings, "a.tsv", "sentence\tmeaning\nAnn ate\teat(agent=Ann, theme=f(x=y))\n"),
    (
        inducta.read_meanings,
        "a.tsv",
        "A cat ran .\trun ( agent = * cat )\n",
    ),
    (inducta.read_meanings, "a.conllu", CONLLU),
    (read_stories, "a.tsv", "story\tmeaning\ngo(agent=Al); eat(agent=he)\teat(agent=Al)\n"),
]
FRAGMENTS = [
    *"\n\t ,;()'\"-0é²\\|[]=#*%@:_/+.\x0c\u2028",
    "-1",
    "9" * 25,
    "9" * 5000,
    "nan",
    "1e999",
]


def mutate_text(text, rng):
    for _ in range(rng.randint(1, 3)):
        start, source = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
        fragment = rng.choice([text[:0], text[source : source + 8], rng.choice(FRAGMENTS)])
        text = text[:start] + fragment + text[start + rng.choice([0, 1, 1, 5, 20]) :]
    return text


@pytest.mark.parametrize(("read", "name", "text"), SAMPLES, ids=range(len(SAMPLES)))
def test_reader_raises_only_inducta_error_on_mutated_text(read, name, text, tmp_path):
    (path := tmp_path / name).write_text(text, "utf-8")
    assert read(path) is not None
    for seed in range(40):
        path.write_text(mutate_text(text, Random(seed)), "utf-8")
        with suppress(inducta.InductaError):
            read(path)


def build_binary_tables(directory):
    """Return one table in each binary format, keyed by file name."""
    rows = samples.SAMPLES["features"].contents
    text, buffer = samples.as_text(rows).encode(), io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", text)
    return {
        "a.gz": gzip.compress(text, mtime=0),
        "a.zip": buffer.getvalue(),
        "a.xlsx": write_workbook(directory / "book", data=rows).read_bytes(),
    }


def corrupt_bytes(data, rng):
    corrupted = bytearray(data[: rng.randrange(len(data) * 8) + 1])
    for _ in range(rng.randint(1, 3)):
        corrupted[rng.randrange(len(corrupted))] = rng.choice([0, 1, 255, rng.randrange(256)])
    return bytes(corrupted)


@pytest.mark.parametrize("name", ["a.gz", "a.zip", "a.xlsx"])
def test_read_table_raises_only_inducta_error_on_corrupt_archive(name, tmp_path):
    (path := tmp_path / name).write_bytes(data := build_binary_tables(tmp_path)[name])
    assert inducta.read_table(path).kind == "features"
    for seed in range(100):
        path.write_bytes(corrupt_bytes(data, Random(seed)))
        with suppress(inducta.InductaError):
            inducta.read_table(path)


def test_read_table_rejects_matlab_file_that_crashes_scipy(tmp_path):
    savemat(path := tmp_path / "a.mat", {"data": np.eye(3, 4)})
    assert inducta.read_table(path).values.tolist() == np.eye(3, 4).tolist()
    double_tag, invalid_tag = bytes([9, 0, 0, 0, 96]), bytes([0, 0, 0, 0, 96])
    path.write_bytes(path.read_bytes().replace(double_tag, invalid_tag))
    with pytest.raises(inducta.InductaError, match="cannot be read"):
        inducta.read_table(path)

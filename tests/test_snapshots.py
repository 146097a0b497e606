"""The JSON keys, saved keys and seeded output of every command match `snapshots/`.

Keys are checked on every machine, and values only in the environment that recorded them.
After an intended change, run `pytest tests/test_snapshots.py --update-snapshots -k NAME`.
"""

import json
import shlex
import shutil
from pathlib import Path

import jax
import pytest
from snapshot import digest_document, get_environment, read_output_file

import inducta
from inducta.cli import make_app

TESTS = Path(__file__).parent
QUICK = "--effort quick --jobs 1"
CHAINS = "--sweeps 12 --chains 2 --jobs 1"
NETWORK = "--hidden 8 --embedding 8 --epochs 2 -o out.inducta"

COMMANDS = {
    "corpus": "corpus example:child-speech --counts -o out.txt",
    "corpus-trees": "corpus trees.mrg",
    "data": "data",
    "parse": "parse toy.pcfg toy.txt --count-parses",
    "parse-best": "parse toy.pcfg toy.txt --best 3",
    "parse-sample": "parse toy.pcfg toy.txt --sample 3",
    "parse-beam": "parse toy.pcfg toy.txt --incremental beam",
    "parse-particles": "parse toy.pcfg toy.txt --incremental particles",
    "fit": "fit toy.pcfg toy.txt --iterations 5 -o out.pcfg",
    "fit-vb": "fit toy.pcfg toy.txt --method vb -o out.lt",
    "fit-count": "fit trees.mrg",
    "generate": "generate toy.pcfg -n 20 --trees",
    "generate-hmm": "generate hmm-1.inducta",
    "generate-adaptor": "generate segmenter-1.inducta",
    "score": "score toy.pcfg toy.txt -o out.csv",
    "score-ngram": "score ngram-1.inducta letters.txt",
    "judge": "judge ngram-1.inducta hmm-1.inducta --pairs pairs.txt -o out.csv",
    "train-ngram": "train ngram example:english -o out.inducta",
    "train-hmm": f"train hmm example:english --states 4 --sweeps 40 {QUICK} -o out.inducta",
    "compare": f"compare example:english --hmm --bootstrap 1 {QUICK}",
    "compare-given": f"compare toy.txt --grammar toy.pcfg --by frequency --test toy.txt {QUICK}",
    "induce": f"induce example:english {QUICK} -o out.pcfg",
    "induce-regular": f"induce example:english --family regular --score perfors {QUICK}",
    "induce-adaptive": f"induce letters.txt --score adaptive {QUICK}",
    "induce-annealing": f"induce letters.txt --search annealing --score dowman {QUICK}",
    "induce-chunk-merge": f"induce example:english --search chunk-merge {QUICK}",
    "induce-enumeration": f"induce letters.txt --search enumeration {QUICK}",
    "induce-trees": f"induce trees.mrg --aim trees {QUICK}",
    "induce-posterior": f"induce letters.txt --posterior {QUICK}",
    "segment": f"segment english.txt --gold english.txt {CHAINS} --save out.inducta",
    "segment-syllables": f"segment english.txt --model colloc3-syllable --anneal 2 {CHAINS}",
    "segment-variational": "segment english.txt --method variational --sweeps 3 --model colloc",
    "segment-saved": "segment english.txt --model segmenter-1.inducta",
    "morphs": f"morphs example:verbs {CHAINS} --save out.inducta -o out.csv",
    "morphs-known": f"morphs example:verbs --known known.txt --affixes affixes.txt {CHAINS}",
    "adapt": f"adapt toy.lt letters.txt {CHAINS} --save out.inducta",
    "adapt-chart": f"adapt toy.lt letters.txt --parser chart --list Word {CHAINS}",
    "forms": f"forms example:creatures {QUICK} -o out.inducta",
    "forms-bootstrap": f"forms example:creatures --form tree --bootstrap 2 {QUICK} -o out.nwk",
    "forms-production": f"forms links.csv --form order --production 'star=u>v; out: u' {QUICK}",
    "forms-structure": "forms table.csv --structure tree.nwk -o out.graphml",
    "generalize": f"generalize tree.nwk ratings.csv --features table.csv {QUICK}",
    "generalize-one": f"generalize tree.nwk --premises 'ant; not cow' --conclusion bee {QUICK}",
    "learn-overhypotheses": "learn overhypotheses table.csv --category f --kinds --effort quick",
    "learn-parameters": "learn parameters example:word-order clauses.txt -o out.pcfg",
    "learn-phonology": "learn phonology example:verbs",
    "learn-predicability": "learn predicability statements.csv --effort quick -o out.csv",
    "world-elman-1990": "world elman-1990 -n 30 -o out.txt",
    "world-elman-1991": "world elman-1991 -n 30 -o out.txt",
    "world-sentences": "world sentences -n 30 -o out.tsv",
    "world-clauses": "world clauses -n 30 -o out.tsv",
    "world-stories": "world stories -n 30 -o out.tsv",
    "world-english": "world english -n 30 -o out.tsv",
    "world-scenes": "world scenes -n 30 -o out.tsv",
    "train-srn": "train srn example:english --online --hidden 8 --epochs 2 -o out.inducta",
    "train-lstm": f"train lstm example:english --jobs 1 {NETWORK}",
    "train-transformer": "train transformer example:english --epochs 2 --jobs 1 -o out.inducta",
    "train-gru": f"train gru example:english {NETWORK}",
    "train-gestalt": f"train gestalt sentences.tsv {NETWORK}",
    "train-story": f"train story stories.tsv {NETWORK}",
    "train-rohde": f"train rohde english.tsv --message 16 {NETWORK}",
    "train-questions": f"train questions scenes.tsv {NETWORK}",
    "ask-predictor": "ask predictor-1.inducta a",
    "ask-gestalt": "ask gestalt-1.inducta 'the dog'",
    "inspect": "inspect predictor-1.inducta letters.txt --novel a --sentence 'a b'",
    "quiz": "quiz gestalt-1.inducta sentences.tsv",
    "say": "say message-1.inducta 'chase(agent=dog)'",
    "study": "study iterated-learning --effort quick --size seeds=1 --jobs 1",
}
"""Each command line runs with `--json` if it has that option. Files named `out.*` are recorded."""

INPUT_FILES = {
    "toy.pcfg": """S -> NP VP
NP -> 'the' N [0.8] | NP PP [0.2]
VP -> 'saw' NP [0.5] | VP PP [0.2] | 'fell' [0.3]
PP -> 'near' NP
N -> 'dog' | 'cat' | 'barn'""",
    "toy.txt": "the dog fell\nthe dog fell\nthe cat saw the dog near the barn\nthe barn fell",
    "toy.lt": "1 1 Words --> Word\n1 1 Words --> Word Words\nWord --> Letters\n"
    "1 1 Letters --> Letter\n1 1 Letters --> Letter Letters\n1 1 Letter --> a\n1 1 Letter --> b",
    "letters.txt": "a b\na a b b\na b\na a a b b b\na a b b\na b",
    "clauses.txt": "subj obj verb\nadv subj verb aux\nobj verb",
    "statements.csv": "object,predicate\npear,ripe\npear,heavy\nbell,heavy\nbell,loud",
    "pairs.txt": "b a\na b\nb b a\na b b",
    "known.txt": "ku-dorn-osh-im",
    "affixes.txt": "ku-\n-im",
    "tree.nwk": "((ant,bee),(cow,(doe,elk)));",
    "table.csv": "name,f,g,h,i,j\nant,1,1,0,0,0\nbee,1,1,1,0,0\ncow,0,0,1,1,0\n"
    "doe,0,0,0,1,1\nelk,0,1,0,1,1",
    "links.csv": ",a,b,c,d,e\na,0,1,1,1,1\nb,0,0,1,1,1\nc,0,0,0,1,1\nd,0,0,0,0,1\ne,0,0,0,0,0",
    "ratings.csv": "premises,conclusion,rating\nant,bee,5\ncow,elk,4\nant,elk,1\ndoe,elk,6\n"
    "ant;doe,cow,3",
}


@pytest.fixture(scope="module")
def cleared_jax_cache(unoptimized_jax):
    """Discard functions that other tests compiled with optimizations, which round differently."""
    jax.clear_caches()


@pytest.fixture
def input_directory(tmp_path, monkeypatch):
    """Change to a directory with `INPUT_FILES`, generated inputs and the released saved models."""
    monkeypatch.chdir(shutil.copytree(TESTS / "saved", tmp_path / "inputs"))
    for name, text in INPUT_FILES.items():
        Path(name).write_text(text + "\n")
    sentences = inducta.read_corpus("example:english")
    Path("english.txt").write_text("\n".join(map(" ".join, sentences)))


def write_generated_inputs(arguments, inducta_cli):
    """Sample the treebank or the artificial-world table that `arguments` names."""
    for name in arguments:
        if name == "trees.mrg":
            inducta_cli("generate", "toy.pcfg", "-n", 40, "--trees", "-o", name)
        elif name.endswith(".tsv") and not name.startswith("out."):
            inducta_cli("world", name.removesuffix(".tsv"), "-n", 40, "-o", name)


def run_and_digest(arguments, inducta_cli):
    """Run a command line, and return the digests of its JSON document and output files."""
    write_generated_inputs(arguments, inducta_cli)
    has_json = arguments[0] != "world"
    status, stdout, stderr = inducta_cli(*arguments, *["--json"] * has_json)
    assert status == 0, stderr
    outputs = {path.name: read_output_file(path) for path in Path().glob("out.*")}
    return digest_document(outputs | {"json": json.loads(stdout) if has_json else None})


@pytest.mark.usefixtures("input_directory", "cleared_jax_cache")
@pytest.mark.parametrize("name", COMMANDS)
def test_command_matches_snapshot(name, inducta_cli, request):
    actual = run_and_digest(shlex.split(COMMANDS[name]), inducta_cli)
    path = TESTS / "snapshots" / f"{name}.json"
    if request.config.getoption("--update-snapshots"):
        snapshot = {"environment": get_environment(), "digests": actual}
        path.write_text(json.dumps(snapshot, ensure_ascii=False, indent=1) + "\n", "utf-8")
    expected = json.loads(path.read_text("utf-8"))
    assert actual.keys() == expected["digests"].keys()
    if expected["environment"] != get_environment():
        pytest.skip(f"keys match; values were recorded on {expected['environment']}")
    assert actual == expected["digests"]


def test_snapshots_cover_every_command_with_a_result():
    commands = {name for name in make_app() if not name.startswith("-")}
    assert commands - {line.split()[0] for line in COMMANDS.values()} == {"completion", "figures"}

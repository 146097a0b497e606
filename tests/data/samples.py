"""A small, valid input file for every reader, with part of the expected result."""

import csv
import io
from collections.abc import Callable
from typing import NamedTuple

import inducta
from inducta.cli.commands.inspect import read_word_classes
from inducta.concepts.property_induction.arguments import read_arguments, read_groups
from inducta.data.corpora.categories import CategoryMapping
from inducta.data.corpora.graphemes import Graphemes
from inducta.data.corpora.records import Word
from inducta.data.morph_analyses import as_affixes, as_analyses
from inducta.data.word_lists import read_words
from inducta.networks.comprehension.scenes import read_exchanges


def read_entries(path):
    return tuple(filter(None, read_words(path).entries))


class Sample(NamedTuple):
    """`contents` is text or rows. `expected_substring` occurs in the string of the result."""

    name: str
    contents: str | list[list[object]]
    read: Callable
    expected_substring: str


def as_text(contents, delimiter=",", **dialect):
    if isinstance(contents, str):
        return contents
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **dialect).writerows(contents)
    return text.getvalue()


def make_corpus_reader(**options):
    return lambda path: [
        (utterance.symbols, utterance.frequency, utterance.age, str(utterance.tree), utterance.text)
        for utterance in inducta.read_corpus(path, **options).utterances
    ]


def read_grammar_text(path):
    return inducta.load(path).to_text()


def read_table_repr(path):
    result = inducta.read_table(path, scale="none")
    columns = [name.lower() for name in result.columns]
    return repr((result.kind, result.entities, columns, result.values.tolist()))


def read_structure_values(path):
    result = inducta.read_structure(path)
    if hasattr(result, "graph"):
        return result.to_json()
    return result.entities, result.coordinates.tolist()


def apply_mapping(path):
    words = [Word("x", tag, lemma) for tag, lemma in [("v", "être"), ("v", "aller"), ("n", "été")]]
    return CategoryMapping(path).categorize_words(words)


def read_item_choices(path):
    return [item.choices for item in inducta.read_items(path)]


def read_meaning_examples(path):
    return inducta.read_meanings(path).examples


def parse_rows(text):
    """Split `text` into rows of bar-separated cells, converting numerals to numbers."""
    return [
        [float(c) if "." in c and c[0].isdigit() else int(c) if c.isdigit() else c for c in cells]
        for cells in (line.split("|") for line in text.split("\n"))
    ]


FRENCH_CHAT = """@UTF8
@Begin
@Languages:\tfra
@Participants:\tMOT Mother, CHI Léa Target_Child
@ID:\tfra|x|CHI|2;03.00||||Target_Child|||
@ID:\tfra|x|MOT|||||Mother|||
*MOT:\tle bébé est là .
%mor:\tdet:art|le&m&sg n|bébé&m v:aux|être&PRES&3s adv:place|là .
*CHI:\tencore .
%mor:\tadv|encore .
*MOT:\ttu veux ça ?
%mor:\tpro:subj|tu v:mdl|vouloir&PRES&2s pro:dem|ça ?
@End
"""
CONLLU = """# text = el niño comió
1\tel\tel\tDET\t_\t_\t2\tdet\t_\t_
2\tniño\tniño\tNOUN\t_\tNumber=Sing\t3\tnsubj\t_\t_
3\tcomió\tcomer\tVERB\t_\t_\t0\troot\t_\t_

# text = ella está
1\tella\tél\tPRON\t_\t_\t2\tnsubj\t_\t_
2\testá\testar\tVERB\t_\t_\t0\troot\t_\t_
"""
TREES = "(S (NP (D der) (N Bär))\n   (VP (V schläft)))\n(S (NP (N Jürgen)) (VP (V grüßt)))\n"
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<graph edgedefault="undirected">
<node id="éléphant"/><node id="zèbre"/><node id="âne"/>
<edge source="éléphant" target="zèbre"/><edge source="zèbre" target="âne"/>
</graph></graphml>
"""

SAMPLES = {
    "text": Sample(
        "a.txt", "el niño comió\nella está aquí\nNA no\n", make_corpus_reader(), "'niño', 'comió'"
    ),
    "counts": Sample(
        "a.txt",
        "el niño comió\t3\nella está aquí\t12\nNA\t1\n",
        make_corpus_reader(),
        "'aquí'), 12",
    ),
    "sentence sheet": Sample(
        "a.csv",
        parse_rows("sentence|count\nel niño comió|3\nsí, está aquí|12\nNA|1"),
        make_corpus_reader(column="sentence"),
        "(('NA',), 1",
    ),
    "chat": Sample(
        "a.cha", FRENCH_CHAT, make_corpus_reader(prefer_tags=True), "'adv:place'), 1, 27.0"
    ),
    "chat words": Sample(
        "a.cha",
        "".join(line for line in FRENCH_CHAT.splitlines(True) if line[0] != "%"),
        make_corpus_reader(prefer_tags=True),
        "('tu', 'veux', 'ça')",
    ),
    "conllu": Sample("a.conllu", CONLLU, make_corpus_reader(prefer_tags=True), "'el niño comió'"),
    "trees": Sample("a.mrg", TREES, make_corpus_reader(), "(S (NP (N Jürgen)) (VP (V grüßt)))"),
    "pcfg": Sample(
        "a.pcfg",
        "# le bébé\nS -> Dét N [1.0]\nDét -> 'le' [0.25] | 'un' [0.75]\nN -> 'bébé' [1.0]\n",
        read_grammar_text,
        "Dét -> 'un' [0.75]",
    ),
    "johnson": Sample(
        "a.lt",
        "1 S --> Dét bébé\n0.25 Dét --> le\n0.75 Dét --> un\n",
        read_grammar_text,
        "Dét 'bébé' [1.0]",
    ),
    "adaptor": Sample(
        "a.lt",
        "1 1 Mots --> Mot Mots\n1 1 Mots --> Mot\n1 0.5 9 Mot --> é t é\n1 0.5 9 Mot --> l à\n",
        lambda path: inducta.AdaptorGrammar.load(path).to_text(),
        "1 0.5 9 Mot --> é t é",
    ),
    "features": Sample(
        "a.csv",
        parse_rows(
            "name|fur|flies|big ears\nzèbre|1|0|0.5\nélan du nord|1|0|1.25\nhéron|0|1|\nâne|1|0|2"
        ),
        read_table_repr,
        "[1.0, 0.0, 1.25], [0.0, 1.0, nan]",
    ),
    "similarities": Sample(
        "a.csv",
        parse_rows("|zèbre|âne|héron\nzèbre|1|0.8|0.25\nâne|0.8|1|0.1\nhéron|0.25|0.1|1"),
        read_table_repr,
        "'similarity', ('zèbre', 'âne', 'héron')",
    ),
    "long table": Sample(
        "a.csv",
        parse_rows("entity|feature|value\nzèbre|size|1.5\nzèbre|fur|1\nâne|size|0.75\nâne|fur|0"),
        read_table_repr,
        "[[1.5, 1.0], [0.75, 0.0]]",
    ),
    "newick": Sample(
        "a.nwk",
        "((zèbre:1, 'âne gris':2.5):1,\n héron cendré:1);\n",
        read_structure_values,
        "'âne gris'",
    ),
    "graphml": Sample("a.graphml", GRAPHML, read_structure_values, "['éléphant', 'zèbre', 'âne']"),
    "edges": Sample(
        "a.csv",
        parse_rows("from|to|length\nzèbre|âne gris|0.5\nâne gris|héron|2"),
        read_structure_values,
        "[0.5, 2",
    ),
    "coordinates": Sample(
        "a.csv",
        parse_rows("name|x|y\nzèbre|0.5|1\nâne|1.5|2\nhéron|4|0.25"),
        read_structure_values,
        "'âne', 'héron'",
    ),
    "arguments": Sample(
        "a.csv",
        parse_rows(
            "premises|conclusion|rating\nzèbre; not héron|âne gris|0.75\nâne gris|all birds|"
        ),
        lambda path: read_arguments(path)[0],
        "('zèbre', 'not héron'), conclusion='âne gris', rating=0.75",
    ),
    "groups": Sample(
        "a.csv",
        parse_rows("group|name\néquidés|zèbre\néquidés|âne gris\noiseaux|héron"),
        read_groups,
        "'équidés': ['zèbre', 'âne gris']",
    ),
    "word list": Sample("a.txt", "comió\nNA\nniños\nestá\nno\n", read_entries, "'NA', 'ni"),
    "word sheet": Sample(
        "a.csv",
        parse_rows("word|gloss|count\ncomió|he ate|3\nNA|and|5\nniños|boys, children|2\nno|not|1"),
        read_entries,
        "('comió', 'NA', 'niños', 'no')",
    ),
    "affixes": Sample("a.txt", "ré- dé-\n-é\n-ée\n", as_affixes, "'ée', label='suffix'"),
    "affix sheet": Sample(
        "a.csv",
        parse_rows("affix|gloss\nré-|again\n-ée|done to her"),
        as_affixes,
        "'ré', label='prefix'",
    ),
    "analyses": Sample("a.txt", "comió\tcom ió\nniños\tniñ o s\n", as_analyses, "form='niñ'"),
    "analysis sheet": Sample(
        "a.csv", parse_rows("word|morphs\ncomió|com ió\nniños|niñ-o-s"), as_analyses, "form='niñ'"
    ),
    "graphemes": Sample(
        "a.txt", "ch ll\nñ\ngü\n", lambda path: Graphemes.load(path).listed, "'ll', 'ñ', 'gü')"
    ),
    "profile": Sample(
        "a.csv",
        parse_rows("grapheme|sound\nch|as in chico\nñ|as in niño\nNA|as in nada"),
        lambda path: Graphemes.load(path).listed,
        "('ch', 'ñ', 'NA')",
    ),
    "classes": Sample(
        "a.csv",
        parse_rows("class|word\nnoun|bébé été\nverb|être\nnoun|NA"),
        lambda path: read_word_classes(path, None),
        "['bébé', 'été', 'NA']",
    ),
    "mapping": Sample(
        "a.csv",
        parse_rows("tag|lemma|category\nv|être avoir|aux\nv||v\nn||n"),
        apply_mapping,
        "'aux', 'v', 'n'",
    ),
    "pair lines": Sample(
        "a.txt",
        "el niños comió\nel niño comió\nestá tú\nestás tú\n",
        read_item_choices,
        "('estás tú', 'está tú",
    ),
    "pair sheet": Sample(
        "a.csv",
        parse_rows("good|bad\nel niño comió|el niños comió\nsí, estás|sí, estáis tú"),
        read_item_choices,
        "('sí, estás', 'sí, estáis tú')",
    ),
    "pair json": Sample(
        "a.jsonl",
        '{"sentence_good": "el niño comió", "sentence_bad": "el niños comió"}\n' * 2,
        read_item_choices,
        "('el niño comió', 'el niños comió')",
    ),
    "meanings": Sample(
        "a.csv",
        parse_rows(
            "sentence|meaning\nel niño comió|comer(agent=niño)\nJosé la ve|ver(agent=José, of=la)"
        ),
        read_meaning_examples,
        "'José'",
    ),
    "cogs": Sample(
        "a.tsv",
        "el niño comió\tcomer(agent=niño)\nJosé la ve\tver(agent=José, of=la)\n",
        read_meaning_examples,
        "'José'",
    ),
    "scenes": Sample(
        "a.csv",
        parse_rows(
            "scene|sentence|question|answer\nzèbre gris; âne|le zèbre dort|qui dort|le zèbre"
        ),
        lambda path: read_exchanges(path).examples,
        "(('gris', 'zèbre'), ('âne',))",
    ),
}

import networkx
import numpy as np
import pytest
from pytest import approx

from inducta.concepts.forms.embedding import Space
from inducta.concepts.forms.reader import read_structure, read_structures
from inducta.core.errors import InductaError

NEWICK = "((elm:1,'red oak':2):0.5,fir:3,yew:4);"
GRAPHML = """<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">
{keys}<graph edgedefault="undirected">{nodes}
<edge source="a" target="b"><data key="e">{value}</data></edge><edge source="a" target="c"/>
</graph></graphml>"""
NODES = '<node id="a"/><node id="b"/><node id="c"/>'


@pytest.fixture
def write_file(tmp_path):
    def write_text(text, name="structure.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write_text


def list_edges(structure):
    names = [members[0] for members in structure.clusters]
    pairs = [names[a] + names[b] for a, b in structure.graph.edges]
    return dict(zip(pairs, structure.lengths.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "((elm:1,red_oak:2)95:5e-1,\n fir : 3,yew:4)root:0",
        "[a [nested] note; it's long]((elm[&x={1,2}]:1,'red oak':[&r=1]2):.5,fir:3,yew:4);",
        '((elm:1::0.3,"red oak":2):0.5:90,fir:3,yew:4);',
        f"#NEXUS\nBEGIN TREES;\n TREE 'a = (b);' = [&U] {NEWICK}\nEND;",
        "#nexus\nbegin trees; translate 1 elm, 2 'red oak', 3 fir,\n4 yew\n;\n"
        "tree STATE_0 [&lnP=-1] = ((1:1,2:2):0.5,3:3,4:4); end;",
        "#NEXUS begin taxa; taxlabels elm red_oak fir yew; end; begin notes; tree x; end;\n"
        "begin trees; utree t=((1:1,2:2):0.5,FIR:3,4:4); endblock;",
        f"#NEXUS\nbegin trees; tree a = (x,y); tree * b = {NEWICK} tree c = (x,y); end;",
        f"#NEXUS\nbegin trees; tree a = {NEWICK} tree b = {NEWICK} end;",
    ],
)
def test_read_structure_reads_newick_and_nexus_dialects(write_file, text):
    assert read_structure(write_file(text, "a.tre")).to_json() == read_structure(NEWICK).to_json()


def test_read_structure_sets_negative_branch_to_zero_with_note():
    tree = read_structure("((a:1,b:-0.2):1,c:2);")
    assert tree.entity_lengths.tolist() == [1, 0, 2]
    assert "set to 0: 1" in tree.notes[0]


def test_read_structures_thins_sample_of_trees(write_file):
    trees = read_structures(write_file("".join(f"(a:{i},b:1);\n" for i in range(1, 11))), 5)
    assert [tree.entity_lengths[0] for tree in trees] == [2, 4, 6, 8, 10]
    assert "5 evenly spaced trees of the 10" in trees[0].notes[0]


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ('for="edge" attr.name="length"><default>2</default>', 8, {"ab": 8, "ac": 2}),
        ('attr.name="Length"><default>2</default>', 8, {"ab": 8, "ac": 2}),
        ('for="edge" attr.name="weight"><default>2</default>', 8, {"ab": 0.125, "ac": 0.5}),
        ('for="edge" attr.name="weight">', 4, {"ab": 0.25, "ac": 1}),
        ('for="edge" attr.name="weight">', 0, {"ac": 1}),
    ],
)
def test_read_structure_applies_graphml_defaults_and_weights(write_file, key, value, expected):
    text = GRAPHML.format(keys=f'<key id="e" {key}</key>', nodes=NODES, value=value)
    structure = read_structure(write_file(text))
    assert (list_edges(structure), structure.directed) == (expected, False)


def test_read_structure_names_graphml_nodes_by_label_or_name(write_file):
    nodes = (
        '<node id="a"><data key="n">ash</data></node><node id="c"/>'
        '<node id="b"><data key="g"><y:S><y:NodeLabel>box</y:NodeLabel></y:S></data></node>'
    )
    text = GRAPHML.format(keys='<key id="n" attr.name="name"/>', nodes=nodes, value=1)
    assert read_structure(write_file(text)).entities == ("ash", "c", "box")


def test_read_structure_adds_weights_of_parallel_networkx_edges():
    graph = networkx.MultiGraph([("a", "b", {"weight": 3}), ("a", "b"), ("b", "c", {"weight": 2})])
    assert list_edges(read_structure(graph)) == {"ab": 0.25, "bc": 0.5}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n2 3\n", {"12": 1, "23": 1}),
        ("Source,Target,Weight\n1,2,4\n2,3,2\n3,1,0\n", {"12": 0.25, "23": 0.5}),
        ("a b {'weight': 4}\nb c {}\n", {"ab": 0.25, "bc": 1}),
        ('"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n', {"ab": 1, "bc": 1}),
        (",a,b,c\na,0,1,0\nb,0,0,1\nc,0,0,0\n", {"ab": 1, "bc": 1}),
    ],
)
def test_read_structure_reads_edge_lists_of_network_tools(write_file, text, expected):
    assert list_edges(read_structure(write_file(text))) == expected


def test_read_structure_reads_named_numbers_as_coordinates(write_file):
    space = read_structure(write_file("name,x\na,1\nb,2\nc,4\n"))
    assert isinstance(space, Space)
    assert np.diff(space.coordinates[:, 0]) == approx([0.5, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a,b);\n(b,a);\n(a,b);", "expected one tree, got several"),
        ("#NEXUS\nbegin data; matrix a 01 b 10; end;", "there is no tree"),
        ("#NEXUS\nbegin trees;\n[note\n]tree t =\n(a,b:x);", "line 5: .* expected a length"),
        ("(a,b)\n[open;", "line 2: a comment is not closed"),
        ("(a,b)(c,d);", "unexpected '.'"),
        (",a,b,c\na,0,2,0\nb,0,0,1\nc,0,0,0\n", "could be lengths or weights"),
        ("from,to,weight\na,b,-1\n", "weight must be from 0"),
        ("<graphml><graph>", "invalid GraphML"),
    ],
)
def test_read_structure_rejects_invalid_file(write_file, text, message):
    with pytest.raises(InductaError, match=message):
        read_structure(write_file(text))

import struct

import numpy as np
import pytest
from scipy.io import savemat

from inducta.core.errors import InductaError
from inducta.data.tables.reader import read_table

EXPECTED_VALUES = [[1.5, 2], [3, np.nan], [-1, 0.25]]
NORMS = "a,x,3\na,y,2\nb,y,4\nb,z,1\nc,z,2\nc,x,5\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("name,x,y\nNA,1.5,2\nb,3,\nc,-1,.25\n", {}),
        ("My data\n\n;x;y\nNA;1,5;2\nb;3;NA\nc;−1;0,25\n", {}),
        ('"","who","x","y"\n"1","NA",1.5,2\n"2","b",3,NA\n"3","c",-1,0.25\n', {}),
        ("x,remark,y,name\n1.5,ok,2,NA\n3,,,b\n-1,,.25,c\n", {}),
        ('"x" "y"\n"NA" 1.5 2\n"b" 3 NA\n"c" -1 0.25\n', {}),
        ("x\ty\nNA\t1.5\t2\nb\t3\tNA\nc\t-1\t0.25\n", {}),
        ("# means\nname  x    y\nNA    1.5  2 \nb     3    NA\nc    -1    .25\n", {}),
        (",name,x,y\n4,NA,1.5,2\n2,b,3,\n9,c,-1,0.25\n", {}),
        ("NA,1.5,2\nb,3,?\nc,-1,0.25\n", {}),
        ("name,NA,b,c\nx,1.5,3,-1\ny,2,,0.25\n", {"transpose": True}),
        ("name,x,note,y\nNA,1.5,ok,2\nb,3,,\nc,-1,odd,0.25\n", {"ignore": ["note"]}),
        ("rater,name,x,y\n1,NA,1,2\n2,NA,2,2\n1,b,3,\n1,c,-1,0.25\n", {}),
        (
            "item,trait,subject,value\nNA,x,1,1\nNA,x,2,2\nNA,y,1,2\nb,x,1,3\nc,x,1,-1\nc,y,1,.25\n",
            {},
        ),
        (
            "v,e,f,day\n1.5,NA,x,1\n2,NA,y,1\n3,b,x,2\n-1,c,x,2\n.25,c,y,3\n",
            {"long": ["e", "f", "v"]},
        ),
    ],
)
def test_read_table_normalizes_layout_and_notation(csv_reader, text, options):
    table = csv_reader(text, **options)
    assert (table.entities, table.kind) == (("NA", "b", "c"), "features")
    np.testing.assert_array_equal(table.values, EXPECTED_VALUES)


def test_read_table_accepts_frames_dicts_and_matlab(tmp_path):
    import pandas

    frame = pandas.DataFrame(EXPECTED_VALUES, index=list("abc"), columns=["x", "y"])
    names = np.array(list("abc"), dtype=object)
    savemat(
        tmp_path / "t.mat", {"data": np.nan_to_num(EXPECTED_VALUES, nan=np.inf), "names": names}
    )
    long = frame.reset_index().melt("index")
    for source in (
        frame,
        frame.reset_index(),
        long,
        dict(zip("abc", EXPECTED_VALUES, strict=True)),
        tmp_path / "t.mat",
    ):
        table = read_table(source)
        assert table.entities == ("a", "b", "c")
        np.testing.assert_array_equal(table.values, EXPECTED_VALUES)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (",a,b,c\na,1,.5,.2\nb,.5,1,.4\nc,.2,.4,1", "similarity"),
        (",a,b,c\na,1,,\nb,.5,1,\nc,.2,.4,1", "similarity"),
        (",c,a,b\na,.2,1,.5\nb,.4,.5,1\nc,1,.2,.4", "similarity"),
        (",a,b,c\na,0,30,50\nb,30,0,40\nc,50,40,0", "distance"),
        (",a,b,c\na,0,1,0\nb,0,0,1\nc,1,0,0", "relation"),
        (",a,b,c\na,0,7,2\nb,1,0,9\nc,0,0,0", "counts"),
        ("from,to\na,b\nb,c\nc,a", "relation"),
        (",x,y,z\na,0,1,0\nb,0,0,1\nc,1,0,0", "features"),
    ],
)
def test_read_table_infers_kind_unless_specified(csv_reader, text, kind):
    assert csv_reader(text).kind == kind
    assert kind != "similarity" or csv_reader(text).values[0].tolist() == [1, 0.5, 0.2]
    assert csv_reader(text, kind="features").kind == "features"


@pytest.mark.parametrize(
    ("text", "options", "kind", "first_row"),
    [
        ("from,to,count\na,b,3\na,b,2\nb,c,4\nc,a,1", {}, "counts", [0, 5, 0]),
        ("winner,loser\na,b\na,b\nb,c\nc,a", {}, "counts", [0, 2, 0]),
        ("winner,loser\na,b\na,b\nb,c\nc,a", {"kind": "relation"}, "relation", [0, 1, 0]),
        ("one,other,similarity\na,b,7\na,c,2\nb,c,3", {}, "similarity", [7, 7, 2]),
        ("one,other,distance\na,b,7\na,c,2\nb,c,3", {}, "distance", [0, 7, 2]),
        ("name,p,q,r\na,x,,X\nb,,x,\nc,x,x,", {}, "features", [1, 0, 1]),
        ("name,p,q,r\na,1,,1\nb,,1,\nc,1,1,", {}, "features", [1, 0, 1]),
        ("name,p,q,r\na,Y,N,y\nb,N,Y,N\nc,Y,,N", {}, "features", [1, 0, 1]),
    ],
)
def test_read_table_converts_events_pairs_and_checklists(
    csv_reader, text, options, kind, first_row
):
    table = csv_reader(text, **options)
    assert (table.kind, table.values[0].tolist()) == (kind, first_row)


def test_read_table_symmetrizes_similarities_with_note(csv_reader):
    table = csv_reader(",a,b,c\na,1,.6,.2\nb,.4,1,.4\nc,.2,.4,1")
    assert table.values[0, 1] == table.values[1, 0] == 0.5
    assert "asymmetric" in table.notes[0]


def test_read_table_rescales_dominant_column():
    rng = np.random.default_rng(0)
    values = np.c_[rng.integers(1, 8, (20, 30)), rng.integers(0, 101, 20)]
    assert np.ptp(read_table(values).values, axis=0).tolist() == [1] * 31
    assert "'f31'" in read_table(values).notes[0]
    assert read_table(values, scale="none").values.max() > 50
    assert "'f31'" in read_table(values, scale="none").notes[0]
    assert read_table(values[:, :30]).values.max() == 7
    assert read_table(values, scale="standard").values.std(axis=0) == pytest.approx(1)


def test_read_table_drops_out_of_range_constant_column(csv_reader):
    table = csv_reader("name,x,all,year,y\na,0,1,2020,1\nb,1,1,2020,0\nc,1,1,2020,1")
    assert table.columns == ("x", "all", "y")
    assert "'year'" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,x,y\na,1,2\nb,3,many\nc,5,6", "line 3: 'many' under 'y' is not a number"),
        ("name,x,y\na,1,2\nb,3,4\na,5,6", "line 4: 'a' is also the name on line 2"),
        ("name,x,y\na,1,2\n,3,4\nc,5,6", "line 3: this row has no name"),
        ("name,x,y\na,1,2\nb,1,2\nc,1,2", "every column is constant"),
        ("name,x,y\na,1,2\nb,,\nc,5,6", "no values for 'b'"),
        ("name,x,y\na,1,inf\nb,3,4", "'inf' under 'y'"),
        ("name\tx\ty\na\t1,234\t2\nb\t3\t4", "could mark decimals or thousands"),
        (",a,b,c\na,,.5,.2\nb,.5,,.4\nc,.2,.4,", "whether large values mean near or far"),
        (",a,b,c\na,1,.5,\nb,.5,1,.4\nc,,.4,1", "similarity of 'a' and 'c' is missing"),
        ("i,j,similarity\na,b,7\na,c,2\nb,c,3\na,d,1\nc,d,6", "'b' and 'd' is missing"),
        ("name,x,y\n", "no rows"),
        (f"item,feature,value\n{NORMS}", "--unlisted absent or --unlisted missing"),
        ("1,2\n1,3\n2,3\n3,4\n4,5\n5,1\n", "edges among 5 numbered nodes.*--kind features"),
        ("a,1,1,0\nb,0,0,1\nc,1,0,1\n", "could be features, or links.*--kind"),
        ("from,to,day,mass\na,b,1,2\nb,c,3,4\n", "could be any of 'day', 'mass'.*--long"),
        ("name,x,y\na,1,2\nb,3,4\nAverage,2,3", "looks like a summary"),
        ("from,to\nhare,fox\ngrass,Hare", "nearly the same name"),
    ],
)
def test_read_table_rejects_invalid_table(csv_reader, text, message):
    with pytest.raises(InductaError, match=message):
        csv_reader(text)


def test_read_table_strips_control_characters_from_names():
    assert read_table(EXPECTED_VALUES, names=["a\0", "b\nc", "d"]).entities == ("a", "b c", "d")


def test_read_table_rejects_truncated_matlab_file(tmp_path):
    savemat(tmp_path / "t.mat", {"data": np.eye(30)})
    (tmp_path / "t.mat").write_bytes((tmp_path / "t.mat").read_bytes()[:300])
    with pytest.raises(InductaError, match="MATLAB file cannot be read"):
        read_table(tmp_path / "t.mat")


def test_read_table_reads_pairs_as_relation():
    table = read_table([("hawk", "owl"), ("owl", "hen"), ["hawk", "hen"]])
    assert (table.kind, table.entities) == ("relation", ("hawk", "owl", "hen"))
    assert np.argwhere(np.nan_to_num(table.values)).tolist() == [[0, 1], [0, 2], [1, 2]]


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\n0,3.5,5\n3.5,0,4\n5,4,0\n",
        ",a,b,c\n0,0,3.5,5\n1,3.5,0,4\n2,5,4,0\n",
        '"a" "b" "c"\n"a" 0 3.5 5\n"b" 3.5 0 4\n"c" 5 4 0\n',
        '"","V1","V2","V3"\n"a",0,3.5,5\n"b",3.5,0,4\n"c",5,4,0\n',
        ",a,b,c\na,0,0,0\nb,3.5,0,0\nc,5,4,0\n",
        "   3\na  0 3.5 5\nb  3.5 0 4\nc  5 4 0\n",
    ],
)
def test_read_table_reads_matrices_of_r_pandas_and_phylip(csv_reader, text):
    table = csv_reader(text)
    assert (table.kind, table.entities) == ("distance", ("a", "b", "c"))
    assert table.values.tolist() == [[0, 3.5, 5], [3.5, 0, 4], [5, 4, 0]]


def test_read_table_matches_names_that_r_changed(csv_reader):
    table = csv_reader(",X7,a.b,c.\n7,0,1,0\na b,0,0,1\nc?,1,0,0\n")
    assert (table.kind, table.entities) == ("relation", ("7", "a b", "c?"))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("from,to\n1,2\n2,3\n3,1\n", {}, ["12", "23", "31"]),
        ("i,j,x\n1,2,1\n1,3,0\n2,1,0\n2,3,1\n3,1,1\n3,2,0\n", {}, ["12", "23", "31"]),
        ("0 1\n0 2\n2 1\n", {"kind": "relation"}, ["01", "02", "21"]),
        ("a b {}\nb c {}\n", {"kind": "relation"}, ["ab", "bc"]),
        ("source,target\na,b\nb,a\nb,c\n", {}, ["ab", "ba", "bc"]),
        ("Source,Target,Type\na,b,Directed\nb,c,Directed", {}, ["ab", "bc"]),
        ("boss,worker\na,b\nb,c\n", {}, ["ab", "bc"]),
        ("0 1\n0 2\n0 3\n", {"undirected": True}, ["01", "02", "03", "10", "20", "30"]),
        ("# Directed graph\n# FromNodeId\tToNodeId\n0\t1\n0\t2\n1\t2\n", {}, ["01", "02", "12"]),
        ("Who follows whom\nfrom,to\na,b\nb,c\n", {}, ["ab", "bc"]),
        ("a b\nb c\n", {"undirected": True}, ["ab", "ba", "bc", "cb"]),
        ("node1,node2\na,b\nb,c\n", {}, ["ab", "ba", "bc", "cb"]),
        ("Source,Target,Type,Id\na,b,Undirected,0\nb,c,Undirected,1", {}, ["ab", "ba", "bc", "cb"]),
        ('"","from","to"\n"1",1,2\n"2",2,3\n', {}, ["12", "23"]),
    ],
)
def test_read_table_reads_edge_lists_of_network_tools(csv_reader, text, options, expected):
    table = csv_reader(text, **options)
    links = sorted(table.entities[a] + table.entities[b] for a, b in np.argwhere(table.values))
    assert (table.kind, links) == ("relation", expected)


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\na,b,2.5\nb,c,0.5\nc,d,1.5\n",
        ",a,b,c,d\na,0,2.5,0,0\nb,2.5,0,.5,0\nc,0,.5,0,1.5\nd,0,0,1.5,0\n",
    ],
)
def test_read_table_reads_tie_strengths_as_nearness(csv_reader, text):
    table = csv_reader(text)
    assert (table.kind, table.values[1].tolist()) == ("similarity", [2.5, 2.5, 0.5, 0])


def test_read_table_refuses_dense_strengths_but_not_distances():
    rng, is_same_group = np.random.default_rng(0), np.equal.outer(*[np.arange(12) % 3] * 2)
    noise = np.triu(rng.random((12, 12)), 1)
    hollow, noise = 1 - np.eye(12), noise + noise.T
    with pytest.raises(InductaError, match="--kind similarity, --kind distance"):
        read_table((4 + 2 * is_same_group + noise) * hollow)
    assert read_table((6 - 2 * is_same_group + noise) * hollow).kind == "distance"
    assert read_table(noise).kind == "distance"


def test_read_table_reads_integer_distances_with_identical_rows(csv_reader):
    assert csv_reader(",a,b,c,d\na,0,0,3,4\nb,0,0,3,4\nc,3,3,0,2\nd,4,4,2,0").kind == "distance"


@pytest.mark.parametrize(
    ("heading", "options", "expected"),
    [
        ("Prod_Freq", {}, 0),
        ("rating", {}, np.nan),
        ("value", {"unlisted": "absent"}, 0),
        ("count", {"unlisted": "missing"}, np.nan),
    ],
)
def test_read_table_interprets_unlisted_features(csv_reader, heading, options, expected):
    table = csv_reader(f"item,feature,{heading}\n{NORMS}", **options)
    np.testing.assert_array_equal(table.values[0], [3, 2, expected])


def test_read_table_checks_matlab_names_against_shape(tmp_path):
    values, names = np.arange(6.0).reshape(3, 2), np.array(["a", "b"], dtype=object)
    savemat(tmp_path / "t.mat", {"data": values, "names": names})
    with pytest.raises(InductaError, match=r"2 names do not fit the 3 rows.*--transpose"):
        read_table(tmp_path / "t.mat")
    table = read_table(tmp_path / "t.mat", transpose=True, scale="none")
    assert (table.entities, table.values.tolist()) == (("a", "b"), values.T.tolist())


def append_matlab_string(path, name):
    """Append a string object: an opaque array (class 17) with a name, a type system and a class."""

    def encode_element(data_type, data):
        return struct.pack("<II", data_type, len(data)) + data + bytes(-len(data) % 8)

    def encode_flags(array_class):
        return encode_element(6, struct.pack("<II", array_class, 0))

    handle = encode_flags(13) + encode_element(5, struct.pack("<ii", 1, 1))
    handle += encode_element(1, b"") + encode_element(6, bytes(4))
    labels = b"".join(encode_element(1, label) for label in (name.encode(), b"MCOS", b"string"))
    variable = encode_element(14, encode_flags(17) + labels + encode_element(14, handle))
    path.write_bytes(path.read_bytes() + variable)


def test_read_table_skips_matlab_objects_unless_needed(tmp_path):
    savemat(path := tmp_path / "t.mat", {"data": np.eye(3, 4)})
    append_matlab_string(path, "title")
    assert read_table(path).values.tolist() == np.eye(3, 4).tolist()
    append_matlab_string(path, "names")
    with pytest.raises(InductaError, match="'names' is a MATLAB object"):
        read_table(path)


@pytest.mark.parametrize("number_format", ["%d", "%.18e"])
def test_read_table_keeps_first_row_of_headerless_matrix(tmp_path, number_format):
    distances = np.abs(np.subtract.outer(*[[0, 2, 5, 9, 10]] * 2))
    np.savetxt(tmp_path / "t.txt", distances, number_format)
    table = read_table(tmp_path / "t.txt")
    assert (table.kind, table.values.tolist()) == ("distance", distances.tolist())


def test_read_table_reads_headerless_numbered_edges(csv_reader):
    table = csv_reader("".join(f"{i} {(i + step) % 7}\n" for i in range(7) for step in (1, -1)))
    assert (table.kind, table.entities, table.values.sum()) == ("relation", tuple("0123456"), 14)


@pytest.mark.parametrize("header", ["source,target\n", "Person_1,Person_2\n", "u,v\n", ""])
def test_read_table_refuses_edge_list_of_unknown_direction(csv_reader, header):
    with pytest.raises(InductaError, match=r"directed or undirected.*--undirected.*--kind"):
        csv_reader(header + "a,b\nb,c\na,c\n")


def test_read_table_refuses_mixed_edge_types(csv_reader):
    with pytest.raises(InductaError, match="both Directed and Undirected"):
        csv_reader("Source,Target,Type\na,b,Directed\nb,c,Undirected")


DISTANCES = [[0, 1.5, 2.5, 4], [1.5, 0, 1, 2.75], [2.5, 1, 0, 2], [4, 2.75, 2, 0]]
CONDENSED = [1.5, 2.5, 4, 1, 2.75, 2]


@pytest.mark.parametrize(
    ("header", "row_template"),
    [("", "{1}\n"), ('"x"\n', "{1}\n"), ("0\n", "{1}\n"), ('"","x"\n', '"{0}",{1}\n')],
)
def test_read_table_expands_condensed_distances_only_on_request(csv_reader, header, row_template):
    text = header + "".join(row_template.format(*row) for row in enumerate(CONDENSED, 1))
    with pytest.raises(InductaError, match=r"among 4 entities.*--kind distance"):
        csv_reader(text)
    assert csv_reader(text, kind="distance").values.tolist() == DISTANCES
    assert csv_reader(text, kind="features").values[:, 0].tolist() == CONDENSED


@pytest.mark.parametrize(
    "text",
    [
        "     a    b    c\nb 1.50\nc 2.50 1.00\nd 4.00 2.75 2.00\n",
        ",a,b,c\nb,1.5,,\nc,2.5,1,\nd,4,2.75,2\n",
        "a,0\nb,1.5,0\nc,2.5,1,0\nd,4,2.75,2,0\n",
        ",d.a,d.b,d.c,d.d,n.obs\na,0,1.5,2.5,4,9\nb,1.5,0,1,2.75,9\nc,2.5,1,0,2,9\nd,4,2.75,2,0,9",
        ",d.1,d.2,d.3,d.4,names\n1,0,1.5,2.5,4,a\n2,1.5,0,1,2.75,b\n3,2.5,1,0,2,c\n4,4,2.75,2,0,d",
    ],
)
def test_read_table_restores_matrix_exported_from_r(csv_reader, text):
    table = csv_reader(text)
    assert (table.kind, table.entities) == ("distance", tuple("abcd"))
    assert table.values.tolist() == DISTANCES


def test_read_table_refuses_list_with_other_varying_component(csv_reader):
    with pytest.raises(InductaError, match=r"cov\.\* form a square matrix.*--ignore"):
        csv_reader(",cov.a,cov.b,cov.c,center\na,4,1,2,7\nb,1,5,1,8\nc,2,1,6,3\n")


@pytest.mark.parametrize("cell", ["1_0", "inf", "1e999"])
def test_read_table_rejects_literal_that_only_python_parses(csv_reader, cell):
    with pytest.raises(InductaError, match="is not a number"):
        csv_reader(f"name,x,y\na,{cell},2\nb,3,4\nc,5,7\n")

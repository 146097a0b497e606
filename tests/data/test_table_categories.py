import json
import shutil

import numpy as np
import pytest

from inducta.core.errors import InductaError
from inducta.data.tables.reader import read_table

NAN = np.nan
EXPECTED_COLUMNS = ("order=SOV", "order=SVO", "tone=high", "tone=none")
EXPECTED_VALUES = [[1, 0, 0, 1], [1, 1, 1, 0], [0, 1, NAN, NAN], [NAN, NAN, 0, 1]]
WIDE = "language,order,tone\na,SOV,none\nb,SOV{}SVO,high\nc,SVO,?\nd,,none\n"
LONG_ROWS = [
    *(("a", "order", "SOV"), ("a", "tone", "none"), ("b", "order", "SOV"), ("b", "order", "SVO")),
    *(("b", "tone", "high"), ("c", "order", "SVO"), ("c", "tone", "?"), ("d", "tone", "none")),
]
TERM = "http://cldf.clld.org/v1.0/terms.rdf#"


def format_rows(header, template):
    return "\n".join([header, *(template.format(*row) for row in LONG_ROWS)])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        *((WIDE.format(mark), {}) for mark in (";", " | ", "/", "&", " or ")),
        (WIDE.format("~"), {"value_separator": "~"}),
        (WIDE.format(";").replace("c,SVO", "c,svo"), {}),
        ("feature,a,b,c,d\norder,SOV,SOV;SVO,SVO,NA\ntone,none,high,,none\n", {"transpose": True}),
        (format_rows("who,what,which", "{},{},{}"), {}),
        (format_rows("CONCEPT\tDOCULECT\tIPA\tCOGID", "{1}\t{0}\tx\t{2}"), {}),
        (format_rows("v,day,e,f", "{2},1,{0},{1}"), {"long": ["e", "f", "v"]}),
    ],
)
def test_read_table_encodes_categories_in_any_layout(csv_reader, text, options):
    table = csv_reader(text, **options)
    assert (table.entities, table.columns) == (tuple("abcd"), EXPECTED_COLUMNS)
    assert table.feature_indices.tolist() == [0, 0, 1, 1]
    np.testing.assert_array_equal(table.values, EXPECTED_VALUES)


def test_read_table_keeps_separator_inside_category_name(csv_reader):
    table = csv_reader("name,x,y\na,in/on,0\nb,in/on,1\nc,under,1\n")
    assert table.columns == ("y", "x=in/on", "x=under")


def test_read_table_splits_polymorphic_integer_codes(csv_reader):
    table = csv_reader("name,x,y\na,0,1\nb,{01},1\nc,2,0\nd,1&2,0\n")
    assert table.values[:, 1:].tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1]]


def test_read_table_scales_numbers_beside_categories_and_omits_labels(csv_reader):
    text = "name,iso,mass,diet,note\na,aaa,10,meat,ok\nb,bbb,30,meat,ok\nc,ccc,20,seed,odd\n"
    table = csv_reader(text)
    assert table.column_features == (None, "diet", "diet")
    assert table.values.tolist() == [[0, 1, 0], [1, 1, 0], [0.5, 0, 1]]
    assert table.select_columns(np.array([2, 0, 1])).feature_indices.tolist() == [0, 1, 0]


def test_read_table_numbers_rows_whose_first_column_is_a_class(csv_reader):
    table = csv_reader("side,q1,q2\nleft,y,n\nleft,y,?\nright,n,y\nright,n,y\nright,y,y\n")
    assert table.entities == ("e1", "e2", "e3", "e4", "e5")
    assert table.columns == ("q1", "q2", "side=left", "side=right")


def test_read_table_averages_categories_over_raters(csv_reader):
    table = csv_reader("rater,name,hue,size\n1,a,red,1\n2,a,tan,1\n1,b,red,0\n2,b,red,0\n")
    assert table.values.tolist() == [[1, 0.5, 0.5], [0, 1, 0]]


def test_read_table_filters_rows_by_value_and_coverage(csv_reader):
    text = "name,area,x,y\na,N,1,0\nb,N,0,1\nc,S,1,1\nd,n,1,\n"
    assert csv_reader(text, where=["area=N"]).entities == ("a", "b", "d")
    table = csv_reader(text, where={"area": "N"}, min_coverage=0.6)
    assert (table.entities, table.columns) == (("a", "b"), ("x", "y"))


def test_read_table_takes_declared_integers_as_categories(csv_reader):
    import pandas

    codes = {"x": [1, 3, 3, 2], "y": [5, 5, None, 7]}
    frame = pandas.DataFrame(codes, index=list("abcd"))
    long = frame.reset_index().melt("index", value_name="cognate").to_csv(index=False)
    for table in (
        read_table(frame.astype("category")),
        read_table(frame, categorical="all"),
        read_table(frame.to_numpy(), categorical=["f1", "f2"]),
        csv_reader(long),
    ):
        assert [name.partition("=")[2] for name in table.columns] == list("12357")
    assert read_table(frame, categorical="all", numeric="y").column_features[:2] == (None, "x")


@pytest.mark.parametrize("seed", range(3))
def test_read_table_refuses_only_integers_that_behave_as_codes(seed):
    import pandas

    rng = np.random.default_rng(seed)
    prototypes = rng.integers(1, 7, (3, 30))[np.arange(15) % 3]
    codes = np.where(rng.random((15, 30)) < 0.2, rng.integers(1, 7, (15, 30)), prototypes)
    ratings = np.round(prototypes + rng.normal(0, 0.5, (15, 30))).clip(1, 7)
    with pytest.raises(InductaError, match="--categorical all or --numeric all"):
        read_table(pandas.DataFrame(codes))
    assert read_table(pandas.DataFrame(codes), categorical="all").is_indicator.all()
    assert (read_table(pandas.DataFrame(codes), numeric="all").values == codes).all()
    for values in (ratings, rng.permuted(codes, axis=0)):
        assert (read_table(pandas.DataFrame(values)).values == values).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categorical": "ordr"}, 'The closest match is "order"'),
        ({"categorical": "tone", "numeric": "tone"}, "both name 'tone'"),
        ({"numeric": "order"}, "line 2: 'SOV' under 'order' is not a number"),
        ({"where": ["tone=hihg"]}, 'The closest match is "high"'),
        ({"where": ["tone"]}, "where must be COLUMN=VALUE"),
        ({"min_coverage": 2}, "min_coverage must be from 0 to 1"),
    ],
)
def test_read_table_rejects_invalid_category_options(csv_reader, options, message):
    with pytest.raises(InductaError, match=message):
        csv_reader(WIDE.format(";"), **options)


def write_cldf(directory, **tables):
    """Write each of `tables`: a file name, and CSV text whose header has the CLDF properties."""
    (directory / "cldf").mkdir(parents=True)
    descriptions = []
    for component, (url, text) in tables.items():
        header, _, body = text.partition("\n")
        columns = [
            {"name": f"c_{name}", "propertyUrl": TERM + name, "null": ["", "unknown"]}
            for name in header.split(",")
        ]
        if "/" not in url:
            headings = ",".join(column["name"] for column in columns)
            (directory / "cldf" / url).write_text(f"{headings}\n{body}")
        schema = {"columns": columns}
        descriptions.append({"url": url, "dc:conformsTo": TERM + component, "tableSchema": schema})
    (path := directory / "cldf" / "x-metadata.json").write_text(
        json.dumps({"tables": descriptions})
    )
    return path


@pytest.fixture
def structure_metadata(tmp_path):
    values = (
        "languageReference,parameterReference,value,codeReference\n"
        "1,order,1,o1\n1,tone,3,t3\n2,order,1,o1\n2,order,2,o2\n2,tone,1,t1\n3,order,2,o2\n"
        "3,tone,?,\n4,order,unknown,\n4,tone,3,t3\n5,tone,?,\n"
    )
    codes = "id,parameterReference,name\no1,order,SOV\no2,order,SVO\nt1,tone,high\nt3,tone,none\n"
    languages = "id,name,glottocode,macroarea\n1,a,aaaa1,N\n2,b,bbbb1,N\n3,c,,N\n4,d,,S\n5,e,,S\n"
    return write_cldf(
        tmp_path / "set",
        ValueTable=("v.csv", values),
        CodeTable=("k.csv", codes),
        LanguageTable=("l.csv", languages),
    )


def test_read_table_reads_cldf_from_metadata_directory_and_zip(structure_metadata, tmp_path):
    archive = shutil.make_archive(tmp_path / "release", "zip", tmp_path, "set")
    for source in (structure_metadata, structure_metadata.parent, tmp_path / "set", archive):
        table = read_table(source)
        assert (table.entities, table.columns) == (tuple("abcd"), EXPECTED_COLUMNS)
        assert (table.aliases["bbbb1"], table.aliases["3"]) == ("b", "c")
        np.testing.assert_array_equal(table.values, EXPECTED_VALUES)


def test_read_table_selects_and_names_cldf_languages(structure_metadata):
    table = read_table(structure_metadata, where=["c_macroarea=N"], name_column="c_glottocode")
    assert table.entities == ("aaaa1", "bbbb1", "3")


def test_read_table_reads_cldf_without_metadata(tmp_path, csv_reader):
    rows = "1,a,p,0,p-0\n2,b,p,2,p-2\n3,c,p,2,p-2\n4,a,q,1.5,\n5,b,q,?,\n6,c,q,4,\n7,d,p,1,p-1\n"
    (tmp_path / "values.csv").write_text(f"ID,Language_ID,Parameter_ID,Value,Code_ID\n{rows}")
    for source in (tmp_path, tmp_path / "values.csv"):
        table = read_table(source)
        assert table.column_features == (None, "p", "p", "p")
        np.testing.assert_array_equal(table.values[1], [NAN, 0, 0, 1])


def test_read_table_reads_cldf_cognate_sets(tmp_path):
    forms = "id,languageReference,parameterReference\n1,a,eye\n2,b,eye\n3,b,eye\n4,c,eye\n5,d,eye\n"
    cognates = "formReference,cognatesetReference\n1,7\n2,7\n3,9\n4,9\n"
    table = read_table(write_cldf(tmp_path, FormTable=("f", forms), CognateTable=("c", cognates)))
    assert (table.columns, table.values.tolist()) == (("eye=7", "eye=9"), [[1, 0], [1, 1], [0, 1]])


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"FormTable": ("f", "id,languageReference\n1,a\n")}, "no cognate judgements"),
        ({"LanguageTable": ("l", "id,name\n1,a\n")}, "no ValueTable or FormTable"),
        ({"ValueTable": ("v", "id,value\n1,a\n")}, "CLDF property 'languageReference'"),
        ({"ValueTable": ("../v.csv", "id,value\n")}, "must be inside the data set"),
        ({"ValueTable": ("data/v.csv", "id,value\n")}, "'data/v.csv', is missing"),
    ],
)
def test_read_table_rejects_unusable_cldf(tmp_path, tables, message):
    with pytest.raises(InductaError, match=message):
        read_table(write_cldf(tmp_path, **tables))

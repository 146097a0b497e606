"""One short text of an invented language, in each field format."""

ELAN = """<?xml version="1.0" encoding="UTF-8"?>
<!-- recorded at the river -->
<ANNOTATION_DOCUMENT AUTHOR="" DATE="2020-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0">
  <HEADER TIME_UNITS="milliseconds"><PROPERTY NAME="lastUsedAnnotationId">20</PROPERTY></HEADER>
  <TIME_ORDER>
    <TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="0"/><TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="900"/>
    <TIME_SLOT TIME_SLOT_ID="ts3"/><TIME_SLOT TIME_SLOT_ID="ts4" TIME_VALUE="3000"/>
  </TIME_ORDER>
  <TIER TIER_ID="tx@A" LINGUISTIC_TYPE_REF="utterance" PARTICIPANT="A">{}</TIER>
  <TIER TIER_ID="ft@A" LINGUISTIC_TYPE_REF="one" PARENT_REF="tx@A">{}</TIER>
  <TIER TIER_ID="wd@A" LINGUISTIC_TYPE_REF="parts" PARENT_REF="tx@A">{}</TIER>
  <TIER TIER_ID="mb@A" LINGUISTIC_TYPE_REF="parts" PARENT_REF="wd@A">{}</TIER>
  <TIER TIER_ID="gl@A" LINGUISTIC_TYPE_REF="one" PARENT_REF="mb@A">{}</TIER>
  <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="utterance" TIME_ALIGNABLE="true"/>
  <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="one" CONSTRAINTS="Symbolic_Association"/>
  <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="parts" CONSTRAINTS="Symbolic_Subdivision"/>
  <LOCALE LANGUAGE_CODE="en"/>
</ANNOTATION_DOCUMENT>
"""


def format_annotations(tag, *rows):
    template = "<ANNOTATION><{0} {1}><ANNOTATION_VALUE>{2}</ANNOTATION_VALUE></{0}></ANNOTATION>"
    return "".join(template.format(tag, *row) for row in rows)


def format_references(*rows):
    """Format rows of an annotation's number, its parent's, its predecessor's or 0, and its text."""
    template = 'ANNOTATION_ID="a{}" ANNOTATION_REF="a{}"'
    return format_annotations(
        "REF_ANNOTATION",
        *(
            (template.format(*ids) + f' PREVIOUS_ANNOTATION="a{previous}"' * bool(previous), text)
            for *ids, previous, text in rows
        ),
    )


ELAN = ELAN.format(
    format_annotations(
        "ALIGNABLE_ANNOTATION",
        *(
            (f'ANNOTATION_ID="a{n}" TIME_SLOT_REF1="ts{n}" TIME_SLOT_REF2="ts{n + 1}"', text)
            for n, text in enumerate(["tala miko.", "&lt;p:&gt;", "nitála!"], 1)
        ),
    ),
    format_references((4, 1, 0, "birds sing")),
    format_references((6, 1, 5, "miko"), (5, 1, 0, "tala")),
    format_references((7, 5, 0, "tala"), (8, 6, 0, "mi"), (9, 6, 8, "-ko")),
    format_references((10, 7, 0, "sing"), (11, 8, 0, "bird"), (12, 9, 0, "PL")),
)

FLEX = """<?xml version="1.0" encoding="utf-8"?>
<document version="2"><interlinear-text><paragraphs><paragraph><phrases>
<phrase><words>
  <word><item type="txt" lang="x">tala</item><morphemes><morph type="root">
    <item type="txt" lang="x">tala</item><item type="gls" lang="en">sing</item>
  </morph></morphemes></word>
  <word><item type="txt" lang="x">miko</item><morphemes>
    <morph type="stem"><item type="txt" lang="x">mi</item>
      <item type="gls" lang="en">bird</item></morph>
    <morph type="suffix"><item type="txt" lang="x">-ko</item>
      <item type="gls" lang="en">PL</item></morph>
  </morphemes></word>
  <word><item type="punct" lang="x">.</item></word>
</words><item type="gls" lang="en">birds sing</item></phrase>
<phrase><item type="txt" lang="x">nitála!</item><words/></phrase>
</phrases></paragraph></paragraphs></interlinear-text></document>
"""

TOOLBOX = """\\_sh v3.0  400  Text

\\ref 1
\\tx tala
\\mb tala
\\ge sing

\\tx miko.
\\mb mi   -ko
\\ge bird -PL

\\ft birds
sing

\\ref 2
\\tx nitála!
"""

TEXTGRID_TIERS = {
    "utterances": [(0, 1, "tala miko."), (1, 2, ""), (2, 3, "nitála!")],
    "words": [(0, 0.5, "tala"), (0.5, 1, "miko"), (1, 2, "sil"), (2, 3, "nitála")],
    "morphs": [(0, 0.5, "tala"), (0.5, 0.8, "mi"), (0.8, 1, "-ko"), (1, 3, "")],
    "gloss": [(0, 0.5, "sing"), (0.5, 0.8, "bird"), (0.8, 1, "PL"), (1, 3, "")],
}
TEXTGRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n3\n<exists>\n4\n' + "".join(
    f'"IntervalTier"\n"{name}"\n0\n3\n{len(rows)}\n'
    + "".join('{}\n{}\n"{}"\n'.format(*r) for r in rows)
    for name, rows in TEXTGRID_TIERS.items()
)

TEXTS = {"a.eaf": ELAN, "a.flextext": FLEX, "a.txt": TOOLBOX, "a.TextGrid": TEXTGRID}

LIFT = """<lift version="0.13">
<entry id="1"><lexical-unit><form lang="x"><text>mi</text></form></lexical-unit>
  <trait name="morph-type" value="stem"/>
  <sense><gloss lang="en"><text>bird</text></gloss></sense></entry>
<entry id="2"><lexical-unit><form lang="x"><text>ko</text></form></lexical-unit>
  <trait name="morph-type" value="suffix"/><variant><form lang="x"><text>go</text></form></variant>
  <sense><gloss lang="en"><text>PL</text></gloss></sense></entry>
<entry id="3"><lexical-unit><form lang="x"><text>miko</text></form></lexical-unit>
  <relation type="_component-lexeme" ref="1"/><relation type="_component-lexeme" ref="2"/></entry>
<entry id="4" dateDeleted="2020-01-01">
  <lexical-unit><form lang="x"><text>old</text></form></lexical-unit></entry>
</lift>
"""
TOOLBOX_LEXICON = "\\lx mi\n\\ge bird\n\n\\lx -ko\n\\a -go\n\\ge PL\n\n\\lx miko\n\\mr mi-ko\n"
LEXICONS = {"a.lift": LIFT, "a.db": TOOLBOX_LEXICON}

CLDF_FORMS = """ID,Language_ID,Parameter_ID,Form,Segments
1,north,sing,tala,t a l a
2,north,birds,miko,m i + k o
3,south,birds,migo,m i + g/ɡ o
"""

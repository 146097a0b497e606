"""Conventional column headings, in the form that `normalize_heading` gives them."""

from inducta.core.option_types import TableKind

RATER_HEADINGS = (
    *("rater", "rater id", "subject", "subject id"),
    *("participant", "participant id", "worker"),
)
INDEX_HEADINGS = ("", "unnamed: 0", "index", "rownames", "row.names")
"""What R and pandas write above row names."""
NAME_HEADINGS = (
    *("name", "names", "id", "entity", "item", "object", "stimulus"),
    *("category", "label", *INDEX_HEADINGS),
)
TAXON_HEADINGS = ("language id", "doculect", "language", "taxon", "taxa", "glottocode", "variety")
FEATURE_HEADINGS = (
    *("parameter id", "feature id", "feature", "parameter", "character", "trait"),
    *("concept", "meaning", "gloss"),
)
CODE_HEADINGS = (
    *("code id", "cognateset id", "cogid", "cognate", "cognacy", "cognate class", "cognate set"),
    *("cognate id", "cog", "code", "state", "class"),
)
"""A long table's value column with one of these headings is categorical, even if it has numbers."""
COUNT_HEADINGS = (
    *("count", "counts", "frequency", "freq", "n"),
    *("prod freq", "production frequency", "frequency feature"),
)
RATING_HEADINGS = ("rating", "score", "response")
STRENGTH_HEADINGS = ("weight", "strength", "tie", "rate")
KIND_BY_HEADING: dict[str, TableKind] = {
    **dict.fromkeys(["similarity", "correlation"], "similarity"),
    **dict.fromkeys(["distance", "dissimilarity", "length"], "distance"),
    **dict.fromkeys(COUNT_HEADINGS, "counts"),
}
"""The kind that the value heading implies in a long table of entity pairs."""
VALUE_HEADINGS = (*CODE_HEADINGS, "value", *RATING_HEADINGS, *KIND_BY_HEADING, *STRENGTH_HEADINGS)
UNDIRECTED_HEADINGS = (("node1", "node2"), ("node 1", "node 2"), ("id1", "id2"))
NEUTRAL_HEADINGS = (("source", "target"), ("src", "dst"), ("i", "j"), ("u", "v"), ("x", "y"))
"""Network tools write these above directed and undirected edges alike."""
ENDPOINT_HEADINGS = (
    *(("source", "target"), ("from", "to"), ("prey", "predator"), ("parent", "child")),
    *(("resource", "consumer"), ("tail", "head"), ("ego", "alter"), ("sender", "receiver")),
    *(("winner", "loser"), ("actor", "recipient"), ("src", "dst"), ("# fromnodeid", "tonodeid")),
    *UNDIRECTED_HEADINGS,
)
"""The headings of the first and second endpoint of an edge."""

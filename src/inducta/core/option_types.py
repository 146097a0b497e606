"""Literal types of option values. This module imports no NumPy, so the CLI starts quickly."""

from typing import Literal

Effort = Literal["quick", "normal", "thorough"]
TokenType = Literal["words", "morphemes", "tags", "categories", "classes", "chars"]
CountMode = Literal["types", "tokens"]
RepeatMode = Literal["inferred", "types", "tokens"]
Aim = Literal["compression", "trees"]
Direction = Literal["right", "left"]
Family = Literal["flat", "one-state", "regular", "context-free"]
ScoreName = Literal["integrated", "perfors", "dowman", "adaptive"]
Smoothing = Literal["kneser-ney", "interpolated"]
WordBoundary = Literal["trailing", "leading"]
IncrementalMethod = Literal["beam", "particles"]
Normalization = Literal["sentence", "word"]
ScoreUnit = Literal["word", "region", "sentence"]
ScoreContext = Literal["sentence", "text"]
SearchName = Literal["grow-prune", "annealing", "chunk-merge", "enumeration", "none"]
Linkage = Literal["ward", "average", "complete", "single"]
NovelInput = Literal["untrained", "learned"]
CorpusFormat = Literal[
    "text",
    "chat",
    "conllu",
    "trees",
    "sheet",
    "elan",
    "flex",
    "lift",
    "toolbox",
    "textgrid",
    "cldf",
]
TableKind = Literal["features", "similarity", "distance", "relation", "counts"]
Scale = Literal["auto", "none", "range", "standard"]

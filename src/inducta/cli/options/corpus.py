"""The options of every command that reads a corpus."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from inducta.cli.options.common import Encoding
from inducta.cli.output import print_warning
from inducta.core.errors import InductaError
from inducta.core.option_types import CorpusFormat, TokenType
lazy from inducta.data.corpora.corpus import Corpus
lazy from inducta.data.reading import read_corpus


@Parameter(name="*", group="Reading the corpus")
@dataclass(frozen=True, kw_only=True)
class CorpusOptions:
    """The options of `read_corpus`. Commands default to `DEFAULT_CORPUS_OPTIONS`."""

    tokens: Annotated[TokenType | None, Parameter(help="The unit that counts as one token.")] = None
    class_count: Annotated[
        int | None, Parameter(help="With --tokens classes, the number of classes (default: 40).")
    ] = None
    classes_from: Annotated[
        str | None,
        Parameter(help="Use the word classes of this corpus, on which a model was trained."),
    ] = None
    speakers: Annotated[
        str | None,
        Parameter(
            help="Speaker codes or roles (MOT,Father), or adults (default), children or all."
        ),
    ] = None
    ages: Annotated[
        str | None,
        Parameter(
            help="The child's age, as years;months or in months: '2;6-3;0', 30-36, 30- or -36.",
            allow_leading_hyphen=True,
        ),
    ] = None
    mapping: Annotated[Path | None, Parameter(help="A table that maps tags to categories.")] = None
    no_filters: Annotated[
        bool, Parameter(help="With categories, keep complex sentences, vocatives and compounds.")
    ] = False
    column: Annotated[
        str | None, Parameter(help="In a spreadsheet, the heading of the sentence column.")
    ] = None
    tier: Annotated[
        str | None, Parameter(help="The tier to read, such as pho (default: the main tier).")
    ] = None
    format: Annotated[
        CorpusFormat | None, Parameter(help="The input's format (default: detected).")
    ] = None
    encoding: Encoding = None

    def read_corpus(
        self,
        source: str,
        *,
        prefer_tags: bool = False,
        keep_rows: bool = False,
        training: Corpus | None = None,
    ) -> Corpus:
        """Read the corpus `source` with these options, and print its notices as warnings.

        training : a corpus whose word classes, if it has any, are used for `source`.
        """
        corpus = read_corpus(
            source,
            tokens=self.tokens,
            speakers=self.speakers,
            ages=self.ages,
            mapping=self.mapping,
            filters=not self.no_filters,
            column=self.column,
            format=self.format,
            encoding=self.encoding,
            prefer_tags=prefer_tags,
            tier=self.tier,
            keep_rows=keep_rows,
            class_count=self.class_count,
            classes_from=training if training and training.classes else self.classes_from,
        )
        for message in corpus.notices:
            print_warning(message)
        return corpus

    def check_classes_from(self, source: str) -> None:
        """Raise `InductaError` if `source` would get its own word classes, and not a model's."""
        has_classes = self.tokens == "classes" or self.class_count is not None
        if has_classes and self.classes_from is None:
            raise InductaError(
                "word classes induced from this file would differ from the model's",
                file=source,
                remedy="Pass the model's training corpus as --classes-from",
            )

    def read_model_input(
        self, source: str, vocabularies: Iterable[Container[str]], *, keep_rows: bool = False
    ) -> Corpus:
        """Read `source` for existing models with `vocabularies`. Classes require `classes_from`."""
        self.check_classes_from(source)
        corpus = self.read_corpus(source, keep_rows=keep_rows)
        names = corpus.classes.names if corpus.classes else ()
        for vocabulary in vocabularies:
            if unknown_count := sum(name not in vocabulary for name in names):
                print_warning(
                    f"{unknown_count} of {len(names)} word classes are unknown to the model."
                    " --classes-from and --class-count must be the same as in training."
                )
        return corpus

"""Traditional rhymes and singing games, all in the public domain, and their templates."""

import re
from typing import NamedTuple

from inducta.data.corpora.corpus import Sentence


class Song(NamedTuple):
    """The lines of a song, separated by slashes in `text`, and the template that they follow."""

    text: str
    template: str
    pattern: str
    """The template as a regular expression."""
    published_family: str | None = None
    """The grammar family that Perfors's talk assigns to the song; None if it is not in the talk."""

    @property
    def lines(self) -> list[str]:
        """The lines, in order, with whitespace normalized."""
        return [" ".join(line.split()) for line in self.text.split("/")]

    def match_line(self, line: Sentence) -> bool:
        """Return whether `line` matches the template."""
        return re.fullmatch(self.pattern, " ".join(line)) is not None


SONGS = {
    "Teddy Bear": Song(
        """teddy bear teddy bear turn around / teddy bear teddy bear touch the ground /
        teddy bear teddy bear show your shoe / teddy bear teddy bear that will do /
        teddy bear teddy bear go upstairs / teddy bear teddy bear say your prayers /
        teddy bear teddy bear turn out the light / teddy bear teddy bear say good night""",
        "teddy bear teddy bear ...",
        r"(teddy bear ){2}(?!.*(teddy|bear)).+",
        "regular",
    ),
    "Mary Mack": Song(
        """miss mary mack mack mack / all dressed in black black black /
        with silver buttons buttons buttons / all down her back back back /
        she asked her mother mother mother / for fifty cents cents cents /
        to see the elephant elephant elephant / jump over the fence fence fence""",
        "... w w w",
        r".*\b(\w+) (?!\1\b)(\w+) \2 \2",
        "regular",
    ),
    "The Farmer in the Dell": Song(
        """the farmer takes a wife / the wife takes a child / the child takes a nurse /
        the nurse takes a cow / the cow takes a dog / the dog takes a cat /
        the cat takes a rat / the rat takes a cheese""",
        "the N takes a N",
        r"the \w+ takes a \w+",
    ),
    "The Mulberry Bush": Song(
        """this is the way we wash our face / this is the way we wash our hands /
        this is the way we comb our hair / this is the way we brush our teeth /
        this is the way we wash our clothes / this is the way we iron our clothes /
        this is the way we mend our shoes / this is the way we sweep our house""",
        "this is the way we V our N",
        r"this is the way we \w+ our \w+",
    ),
}
"""Each song's varying lines, without any chorus. The wording varies regionally."""

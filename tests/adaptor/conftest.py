import numpy as np
import pytest

WORDS = ["maho", "tiku", "lo", "bensa", "ki", "dorin", "pu", "salet"]


@pytest.fixture(scope="session")
def speech():
    """300 utterances of a synthetic language, with spaces between the words."""
    rng = np.random.default_rng(0)
    return [" ".join(rng.choice(WORDS, rng.integers(1, 5))) for _ in range(300)]


@pytest.fixture(scope="session")
def paradigms():
    """The words of a synthetic language, each with its prefix, stem and suffix."""
    rng = np.random.default_rng(0)
    letters = "bdfglmprsz", "aeiou", "bdfglmprsz", "aeiou", "bdfglmprsz"
    stems = ["".join(rng.choice(list(alphabet)) for alphabet in letters) for _ in range(60)]
    analyses = (
        [prefix, stem, suffix]
        for stem in stems
        for prefix in ("", "ni", "wa")
        for suffix in ("", "ka", "to", "eh")
        if rng.random() < 0.5
    )
    return {"".join(morphs): tuple(filter(None, morphs)) for morphs in analyses}

import numpy as np
import pandas as pd
import pytest

import inducta

WORDS = ["<script>alert(1)</script>", "$x$", "=1+1", "t͡ʃʰã", "שלום", "ŋ̊", "_a&b", "long" * 15]


@pytest.fixture(scope="session")
def edge_case_words():
    """Words that need escaping, bidirectional isolation, combining marks or wrapping."""
    return WORDS


@pytest.fixture(scope="session")
def form_ranking():
    names = [*WORDS, *"abcdef"]
    values = np.random.default_rng(0).normal(size=(len(names), 30)).cumsum(axis=0)
    table = pd.DataFrame(values, index=names)
    return inducta.discover_form(table, effort="quick", space=True, bootstrap=2, jobs=1)

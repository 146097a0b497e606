import pytest
from hypothesis import given, strategies as st

from inducta.data.stimuli.tokenizer import VocabularyTokenizer


@pytest.mark.parametrize(
    ("vocabulary", "text", "expected"),
    [
        ("the steak", "The steak.", "the steak"),
        ("the steak .", "The steak.", "the steak ."),
        ("The the steak.", "The steak.", "The steak."),
        ("I Ann", "i ANN Bob", "I Ann Bob"),
        ("he does n't know", "He doesn’t know.", "he does n't know"),
        ("he doesn't", "He does n't.", "he doesn't"),
        ("does n't doesn't", "does n't doesn't", "does n't doesn't"),
        ("ca n't can not", "Can't cannot", "ca n't can not"),
        ("should n't 've", "shouldn't've", "should n't 've"),
        ("'s dog", "Ann's dog", "Ann 's dog"),
        ("ann s", "Ann 's", "Ann's"),
        ("don t", "don't", "don't"),
        ("don ' t", "don't", "don ' t"),
        ("l' homme", "L'homme l'ami", "l' homme l' ami"),
        ("l'homme", "l' homme", "l'homme"),
        ("dogs ' bark", "dogs' bark", "dogs ' bark"),
        ("mr. , 'em", "Mr., ('em)", "mr. , 'em"),
        ("`` '' no ... !", '"No…!"', "`` no ... ! ''"),
        ("well known -", "well-known well-off", "well - known well-off"),
        ("3 5", "3.5 3-5 &", "3.5 3-5 &"),
    ],
)
def test_tokenize_follows_vocabulary(vocabulary, text, expected):
    tokenizer = VocabularyTokenizer(set(vocabulary.split()))
    assert tokenizer.tokenize(text) == tuple(expected.split())


def test_tokenize_words_aligns_tokens_with_words():
    tokenizer = VocabularyTokenizer({"it's", "here", "."})
    actual = tokenizer.tokenize_words(["It", "'s", ",", "here."])
    assert actual == [("it's",), (), (), ("here", ".")]


WORDS = st.lists(st.text("antN'’.-\"", min_size=1, max_size=6), max_size=6)


@given(WORDS, WORDS)
def test_tokenize_keeps_letters_and_known_words(vocabulary, words):
    def get_letters(tokens):
        return [char for char in "".join(tokens).lower() if char.isalpha()]

    tokenizer = VocabularyTokenizer(set(vocabulary))
    assert tokenizer.tokenize(vocabulary) == tuple(vocabulary)
    assert get_letters(tokenizer.tokenize(words)) == get_letters(words)

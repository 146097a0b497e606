"""Languages modelled on Elman's: short sentences (1990), and embedded clauses (1991)."""

import math

from inducta.core.errors import check_range
from inducta.data.corpora.tree import Tree
from inducta.grammar.grammar import Grammar
from inducta.networks.worlds.exact_language import Language, format_lexical_rules

ANIMATES = {
    "human": ["man", "woman", "boy", "girl"],
    "animal": ["cat", "dog", "mouse"],
    "aggressor": ["dragon", "monster", "lion"],
}
INANIMATES = {
    "thing": ["book", "rock", "car"],
    "fragile": ["glass", "plate"],
    "food": ["cookie", "bread", "sandwich"],
}
VERBS = {
    "intransitive": ["think", "sleep", "exist"],
    "transitive": ["see", "chase", "like"],
    "either": ["move", "break"],
    "perceive": ["smell", "see"],
    "destroy": ["break", "smash"],
    "consume": ["eat"],
}
_TEMPLATES = """
S -> human consume food | human perceive thing | human destroy fragile | human intransitive
S -> human transitive human | human either thing | human either
S -> animal consume food | animal transitive animal | animal either thing | animal either
S -> thing either
S -> aggressor destroy fragile | aggressor consume human | aggressor consume animal
S -> aggressor consume food
"""


def simple_language(unbroken: bool = True) -> Language:
    """Return a language of 29 words in 16 equiprobable templates of two or three words."""
    classes = ANIMATES | INANIMATES | VERBS
    grammar = Grammar.from_text(_TEMPLATES + format_lexical_rules(classes), "S")
    return Language(grammar, classes, unbroken)


_EMBEDDING_CLASSES = {
    "name": ["John", "Mary"],
    "noun_sg": ["boy", "girl", "cat", "dog"],
    "noun_pl": ["boys", "girls", "cats", "dogs"],
    "needs_object_sg": ["chases", "feeds"],
    "needs_object_pl": ["chase", "feed"],
    "allows_object_sg": ["sees", "hears"],
    "allows_object_pl": ["see", "hear"],
    "refuses_object_sg": ["walks", "lives"],
    "refuses_object_pl": ["walk", "live"],
    "relative": ["who"],
}
_NAME_PROB = 0.2
"""The fraction of noun phrases that are names. The rest are half singular and half plural."""
MAX_COMPLEX_FRACTION = 0.85


def embedding_language(complex_share: float = 0.75) -> Language:
    """Return a language with relative clauses, in which each verb agrees with its subject.

    complex_share : the fraction of sentences with at least one relative clause. A noun inside a
        clause is modified by a clause half as often as a noun of the main clause.
    """
    check_range("complex_share", complex_share, 0, MAX_COMPLEX_FRACTION)
    # Half the verbs have an object, so if a noun phrase has no clause with probability q, a
    # sentence has none with probability q (1 + q) / 2.
    simple_prob = (math.sqrt(1 + 8 * (1 - complex_share)) - 1) / 2
    clause_prob = (1 - simple_prob) / (1 - _NAME_PROB)
    priors = {"sg": (1 + _NAME_PROB) / 2, "pl": (1 - _NAME_PROB) / 2}
    rules = []
    for number in ("sg", "pl"):
        rules.append(f"S -> NP_{number}_main VP_{number}_main [{priors[number]}]")
        rules.append(f"RC_{number} -> relative VP_{number}_inner [0.5]")
        for other in priors:
            rules += [
                f"RC_{number} -> relative NP_{other}_inner {verb}_{other} [{priors[other] / 4}]"
                for verb in ("needs_object", "allows_object")
            ]
        for level, level_prob in (("main", clause_prob), ("inner", clause_prob / 2)):
            noun, verb = f"NP_{number}_{level}", f"VP_{number}_{level}"
            noun_prob = priors["pl"] / priors[number]
            rules += [
                f"Object_{level} -> {noun} [{priors[number]}]",
                f"{noun} -> name [{1 - noun_prob}]",
                f"{noun} -> noun_{number} [{noun_prob * (1 - level_prob)}]",
                f"{noun} -> noun_{number} RC_{number} [{noun_prob * level_prob}]",
                f"{verb} -> needs_object_{number} Object_{level} [{1 / 3}]",
                f"{verb} -> allows_object_{number} Object_{level} [{1 / 6}]",
                f"{verb} -> allows_object_{number} [{1 / 6}]",
                f"{verb} -> refuses_object_{number} [{1 / 3}]",
            ]
    nonzero_rules = [rule for rule in rules if not rule.endswith("[0.0]")]
    text = "\n".join([*nonzero_rules, format_lexical_rules(_EMBEDDING_CLASSES)])
    return Language(Grammar.from_text(text, "S"), _EMBEDDING_CLASSES, unbroken=False)


def compute_clause_depth(tree: Tree | str) -> int:
    """Return the nesting depth of relative clauses in a `tree` of `embedding_language`."""
    if isinstance(tree, str):
        return 0
    return tree.label.startswith("RC") + max(map(compute_clause_depth, tree.children))

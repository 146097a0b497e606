"""Random grammar proposals. Most only add rules, and penalized EM then prunes them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations, product
from random import Random

from inducta.grammar.integer_rules import START, IntegerRule, count_nonterminals, find_preterminals
from inducta.induction.families import RuleCounts, SearchSpace, find_word_classes, is_regular_rule
from inducta.induction.search import transformations
from inducta.induction.search.transformations import fold_sequence, split_nonterminal


@dataclass(frozen=True)
class ProposalConfig:
    """The sizes, probabilities and initial counts of proposals, chosen empirically."""

    batch_sizes: tuple[int, int, int] = (2, 10, 80)  # rules per move: min(2 + n, 10 + n / 2, 80)
    max_context_symbols: int = 30  # compared per context, to keep time linear in the vocabulary
    variant_divisor: float = 10  # a new variant of a rule gets the rule's count divided by this,
    max_variant_count: float = 5.0  # up to this count
    split_noises: tuple[float, ...] = (0.5, 1.0, 2.0)  # standard deviations of log counts
    related_split_sizes: tuple[int, ...] = (2, 3)  # nonterminals split at once
    related_split_noise: float = 1.0
    link_fraction: float = 0.3  # of the symbol's count, for the unary rule between its copies
    specialize_noise: float = 0.3
    specialize_scales: tuple[float, float] = (5, 0.2)  # of the selected use and of the other uses
    similar_merge_prob: float = 0.8  # otherwise the pair to merge is uniform
    similarity_exponent: int = 3  # sharpens the choice of a similar pair
    regular_mutation_cdf: tuple[float, float] = (0.5, 0.9)  # of the edits in `mutate_rules`
    mutation_cdf: tuple[float, float, float, float] = (0.3, 0.6, 0.75, 0.87)
    transition_count: float = 0.1  # the initial count of a rule added without a source rule
    class_fraction: float = 0.8  # of a word's count that moves to a new class
    fold_fraction: float = 0.5  # of a sequence's count that moves to its nonterminal
    new_chunk_prob: float = 0.3  # otherwise a chunk reuses an existing nonterminal
    phrase_fractions: tuple[float, float] = (0.05, 0.02)  # for copied and for extended rules
    fold_sample_factor: int = 10  # rules examined per rule added
    max_unfold_depth: int = 2  # levels of a derivation that one new rule replaces
    max_inline_growth: int = 40  # rules


_CONFIG = ProposalConfig()


@dataclass
class GrammarProposer:
    """The random moves from the grammar `counts`. Each public method is one move."""

    counts: RuleCounts
    terminal_count: int
    is_regular: bool
    rng: Random

    def __post_init__(self) -> None:
        self.rules = list(self.counts)
        self.new_symbol = count_nonterminals(self.rules)
        lexical = [rule for rule in self.rules if len(rule) == 2 and rule[1] < 0]
        class_sizes = Counter(rule[0] for rule in lexical)
        self.class_divisors: RuleCounts = {rule: class_sizes[rule[0]] ** 0.5 for rule in lexical}
        small, medium, maximum = _CONFIG.batch_sizes
        self.batch_size = min(small + len(self.rules), medium + len(self.rules) // 2, maximum)

    def _sample_key[Key](self, weights: Mapping[Key, float]) -> Key:
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def _sample_rules(self, size: int, exponent: float = 0.5) -> list[IntegerRule]:
        """Sample `size` rules with replacement, in proportion to count ** `exponent`.

        The rules of a large word class are downweighted, since they outnumber all others.
        """
        weights = [n**exponent / self.class_divisors.get(r, 1) for r, n in self.counts.items()]
        return self.rng.choices(self.rules, weights, k=size)

    def _sample_position(self, exponent: float) -> tuple[IntegerRule, int]:
        (rule,) = self._sample_rules(1, exponent)
        return rule, self.rng.randint(min(1, len(rule) - 1), len(rule) - 1)

    def _add_rules(self, entries: Collection[tuple[IntegerRule, float]]) -> RuleCounts:
        allowed = (entry for entry in entries if not self.is_regular or is_regular_rule(entry[0]))
        return {rule: count for rule, count in allowed if rule[0] >= 0} | self.counts

    def _make_variant(self, rule: Sequence[int], source: IntegerRule) -> tuple[IntegerRule, float]:
        count = self.counts[source] / _CONFIG.variant_divisor
        return tuple(rule), min(count, _CONFIG.max_variant_count)

    def _count_shared_contexts(self, rhs_only: bool = False) -> Counter[tuple[int, int]]:
        """Count, for each pair of symbols, the pairs of rules that differ only in those symbols."""
        contexts = defaultdict(list)
        for rule in self.rules:
            for index in range(1 if rhs_only else 0, len(rule)):
                if len(rule) > 2 or not rhs_only:
                    contexts[rule[:index], rule[index + 1 :]].append(rule[index])
        pairs: Counter[tuple[int, int]] = Counter()
        for symbols in contexts.values():
            if len(symbols) > _CONFIG.max_context_symbols:
                symbols = self.rng.sample(symbols, _CONFIG.max_context_symbols)
            if len(symbols) > 1:
                pairs.update(combinations(sorted(symbols), 2))
        return pairs

    def split_symbol(self) -> RuleCounts:
        """Split a nonterminal in two."""
        noise = self.rng.choice(_CONFIG.split_noises)
        return split_nonterminal(self.counts, self._sample_rules(1)[0][0], noise, self.rng)

    def split_related_symbols(self) -> RuleCounts:
        """Split several nonterminals of one rule, so that their expansions can covary."""
        rules = {rule: n**0.5 for rule, n in self.counts.items() if len(rule) > 2}
        symbols = sorted({s for s in self._sample_key(rules) if s >= 0}) if rules else []
        counts, size = self.counts, self.rng.choice(_CONFIG.related_split_sizes)
        for symbol in self.rng.sample(symbols, min(size, len(symbols))):
            counts = split_nonterminal(counts, symbol, _CONFIG.related_split_noise, self.rng)
        return counts

    def split_and_link_symbol(self) -> RuleCounts:
        """Split a nonterminal, and add a unary rule from one copy to the other."""
        symbol = self._sample_rules(1)[0][0]
        total = sum(count for rule, count in self.counts.items() if rule[0] == symbol)
        link = {tuple(self.rng.sample([symbol, self.new_symbol], 2)): _CONFIG.link_fraction * total}
        return split_nonterminal(self.counts, symbol, 1.0, self.rng) | link

    def specialize_symbol(self) -> RuleCounts:
        """Split a nonterminal so that one position of one rule prefers the new copy."""
        return self._specialize_position(*self._sample_position(exponent=1))

    def _specialize_position(self, rule: IntegerRule, index: int) -> RuleCounts:
        if rule[index] < 0:
            return self.split_symbol()
        selected = (*rule[:index], self.new_symbol, *rule[index + 1 :])
        counts = split_nonterminal(self.counts, rule[index], _CONFIG.specialize_noise, self.rng)
        high, low = _CONFIG.specialize_scales
        return {
            key: count * (high if key == selected else low if self.new_symbol in key[1:] else 1)
            for key, count in counts.items()
        }

    def merge_symbols(self) -> RuleCounts:
        """Merge two nonterminals, preferring a pair that shares contexts."""
        totals = Counter(symbol for rule in self.rules for symbol in rule)
        similarities = {
            (a, b): (count / min(totals[a], totals[b])) ** _CONFIG.similarity_exponent
            for (a, b), count in self._count_shared_contexts().items()
            if a >= 0
        }
        if similarities and self.rng.random() < _CONFIG.similar_merge_prob:
            first, second = self._sample_key(similarities)
        else:
            first, second = self.rng.choices(range(self.new_symbol), k=2)
        return transformations.merge_nonterminals(self.counts, first, second)

    def mutate_rules(self) -> RuleCounts:
        """Add rules that differ from existing rules by one edit."""
        rng, entries = self.rng, []
        symbols = [s for rule in self._sample_rules(2 * self.batch_size) for s in rule[1:] or rule]
        heads = [rule[0] for rule in rng.choices(self.rules, k=self.batch_size)]
        change_word, change_state = _CONFIG.regular_mutation_cdf
        use_symbol, substitute, insert, delete = _CONFIG.mutation_cdf
        for source in self._sample_rules(self.batch_size):
            rule, index, uniform = list(source), rng.randrange(len(source)), rng.random()
            if index == 0:
                rule[0] = rng.choice(heads)
            elif self.is_regular and index == 1 and uniform < change_word:
                rule[1] = ~rng.randrange(self.terminal_count)
            elif self.is_regular:
                rule[2:] = [rng.choice(heads)] if uniform < change_state else []
            elif uniform < substitute:
                rule[index] = rng.choice(symbols if uniform < use_symbol else heads)
            elif uniform < insert:
                rule.insert(index + rng.randrange(2), rng.choice(symbols))
            elif uniform < delete and len(rule) > 2:
                del rule[index]
            else:
                rule[index : index + 2] = [rng.choice(heads)]
            entries.append(self._make_variant(rule, source))
        return self._add_rules(entries)

    def substitute_symbols(self) -> RuleCounts:
        """Add rules in which one symbol is replaced by another that shares its contexts."""
        neighbors: dict[int, dict[int, float]] = defaultdict(dict)
        for (first, second), count in self._count_shared_contexts().items():
            neighbors[first][second] = neighbors[second][first] = count
        entries = []
        for source in self._sample_rules(self.batch_size):
            rule, index = list(source), self.rng.randrange(len(source))
            if rule[index] in neighbors:
                rule[index] = self._sample_key(neighbors[rule[index]])
                entries.append(self._make_variant(rule, source))
        return self._add_rules(entries)

    def delete_rule(self) -> RuleCounts:
        """Delete a rule, preferring a rare one, and add rules that could replace it."""
        counts = self.substitute_symbols()
        (deleted,) = self._sample_rules(1, exponent=-0.5)
        count = counts.pop(deleted)
        for pair in self._count_shared_contexts():  # lets a rare word change its class
            if deleted[0] in pair and (head := sum(pair) - deleted[0]) >= 0:
                counts.setdefault((head, *deleted[1:]), count)
        return counts

    def add_transitions(self) -> RuleCounts:
        """Add random regular rules that share the state, word or next state of an existing rule."""
        (source,) = self._sample_rules(1)
        index, size, final = self.rng.randrange(len(source)), len(self.rules), self.new_symbol
        ranges = range(final), range(-self.terminal_count, 0), range(final + 1)
        triples = zip(*(self.rng.choices(symbols, k=size) for symbols in ranges), strict=True)
        rules = [(*rule[:index], source[index], *rule[index + 1 :]) for rule in triples]
        rules = [rule[:2] if rule[2] == final else rule for rule in rules]
        return self._add_rules([(rule, _CONFIG.transition_count) for rule in rules])

    def copy_rules(self) -> RuleCounts:
        """Add rules in which a nonterminal takes the right-hand side of another one's rule."""
        classes, size = find_word_classes(self.rules), len(self.rules)
        phrasal = [rule for rule in self.rules if rule[0] not in classes]
        heads, sources = (self.rng.choices(phrasal, k=size) for _ in range(2))
        heads, sources = self.rng.choice([(heads[:1], sources), (heads, sources[:1])])
        rules = [(head[0], *source[1:]) for head, source in product(heads, sources)]
        return self._add_rules([(rule, _CONFIG.transition_count) for rule in rules])

    def create_class(self) -> RuleCounts:
        """Add a nonterminal that derives either of two symbols that share contexts."""
        counts, pairs = self.counts, self._count_shared_contexts(rhs_only=True)
        weights = {pair: count**_CONFIG.similarity_exponent for pair, count in pairs.items()}
        for symbol in self._sample_key(weights) if weights else ():
            counts = fold_sequence(counts, (symbol,), self.new_symbol, _CONFIG.class_fraction)
        return counts

    def chunk_bigram(self) -> RuleCounts:
        """Derive two adjacent symbols from a new or an existing nonterminal."""
        long_rules = (rule for rule in self.rules if len(rule) > 3)
        bigrams = Counter(rule[i : i + 2] for rule in long_rules for i in range(1, len(rule) - 1))
        if not bigrams:
            return self.counts
        bigram = self._sample_key({bigram: count**2 for bigram, count in bigrams.items()})
        is_new = self.rng.random() < _CONFIG.new_chunk_prob
        symbol = self.new_symbol if is_new else self.rng.randrange(self.new_symbol)
        return fold_sequence(self.counts, bigram, symbol, _CONFIG.fold_fraction)

    def create_phrase(self) -> RuleCounts:
        """Add a nonterminal for a subsequence of one rule, and give it further random rules."""
        rule, index = self._sample_position(exponent=0.5)
        symbol, rhs = self.new_symbol, rule[index : index + self.rng.randint(1, 2)]
        counts = fold_sequence(self.counts, rhs, symbol, _CONFIG.fold_fraction)
        count = counts.get((symbol, *rhs), 1.0)
        copy_fraction, extension_fraction = _CONFIG.phrase_fractions
        for source in self._sample_rules(self.batch_size // 2):
            counts.setdefault((symbol, *source[1:]), copy_fraction * count)
            counts.setdefault((symbol, *rhs, source[-1]), extension_fraction * count)
            counts.setdefault((symbol, *source[1:2], *rhs), extension_fraction * count)
        return counts

    def fold_rules(self) -> RuleCounts:
        """Add rules in which a nonterminal replaces one of its right-hand sides."""
        heads, entries = defaultdict(list), []
        for rule in self.rules:
            heads[rule[1:]].append(rule[0])
        size = min(len(self.rules), _CONFIG.fold_sample_factor * self.batch_size)
        for rule in self.rng.sample(self.rules, size):
            for start, end in combinations(range(1, len(rule) + 1), 2):
                for head in heads.get(rule[start:end], ()):
                    entries.append(((*rule[:start], head, *rule[end:]), self.counts[rule] / 2))
        return self._add_rules(self.rng.sample(entries, min(len(entries), self.batch_size)))

    def unfold_rules(self) -> RuleCounts:
        """Add rules in which nonterminals are replaced by one of their right-hand sides."""
        entries, rng = [], self.rng
        get_expansions = cache(partial(transformations.compute_expansions, self.counts))
        for rule in self._sample_rules(self.batch_size // 2) * 2:
            count, start, end = self.counts[rule] / 2, 1, len(rule)
            for _ in range(rng.randint(1, _CONFIG.max_unfold_depth)):
                if indices := [index for index in range(start, end) if rule[index] >= 0]:
                    start = rng.choice(indices)
                    expansions = get_expansions(rule[start])
                    rhs = self._sample_key({rhs: prob**0.5 for rhs, prob in expansions.items()})
                    rule, end = (*rule[:start], *rhs, *rule[start + 1 :]), start + len(rhs)
                    count *= expansions[rhs]
            entries.append((rule, count))
        return self._add_rules(entries)

    def factor_symbol(self) -> RuleCounts:
        """Apply `factor_nonterminal` to a random nonterminal that allows it."""
        counts = transformations.inline_single_rules(self.counts)
        sizes = Counter(rule[0] for rule in counts)
        options = [(symbol, side) for symbol, size in sizes.items() if size > 1 for side in (1, -1)]
        self.rng.shuffle(options)
        results = (transformations.factor_nonterminal(counts, *option) for option in options)
        return next(filter(None, results), self.counts)

    def inline_symbol(self) -> RuleCounts:
        """Inline a nonterminal, preferring one that adds few rules."""
        growth = transformations.compute_inline_growth(self.counts)
        weights = {s: 1 / (n + 2) for s, n in growth.items() if n < _CONFIG.max_inline_growth}
        if not weights:
            return self.counts
        return transformations.inline_nonterminal(self.counts, self._sample_key(weights))

    def couple_symbols(self) -> RuleCounts:
        """Inline a nonterminal and specialize a sibling, so that their expansions can covary."""
        inlined = replace(self, counts=self.inline_symbol())
        added = [rule for rule in inlined.rules if rule not in self.counts]
        positions = [(rule, i) for rule in added for i in range(1, len(rule)) if rule[i] > START]
        if not positions:
            return inlined.counts
        return inlined._specialize_position(*self.rng.choice(positions))


type _Moves = list[Callable[[GrammarProposer], RuleCounts]]
"""Moves to sample uniformly. A repeated move is more probable."""
_COMMON_MOVES: _Moves = [
    *[GrammarProposer.split_symbol] * 2,
    GrammarProposer.specialize_symbol,
    *[GrammarProposer.merge_symbols] * 2,
    GrammarProposer.mutate_rules,
    GrammarProposer.substitute_symbols,
    GrammarProposer.delete_rule,
]
_REGULAR_MOVES: _Moves = [*_COMMON_MOVES, *[GrammarProposer.add_transitions] * 5]
_CONTEXT_FREE_MOVES: _Moves = [
    *_COMMON_MOVES,
    *[GrammarProposer.split_and_link_symbol] * 2,
    *[GrammarProposer.split_related_symbols] * 3,
    GrammarProposer.create_class,
    GrammarProposer.chunk_bigram,
    GrammarProposer.create_phrase,
    GrammarProposer.fold_rules,
    GrammarProposer.unfold_rules,
    GrammarProposer.inline_symbol,
    GrammarProposer.factor_symbol,
    GrammarProposer.couple_symbols,
]
_MOVES: dict[SearchSpace, _Moves] = {
    "regular": _REGULAR_MOVES,
    "right-linear": [*_CONTEXT_FREE_MOVES, *[GrammarProposer.copy_rules] * 4],
    "context-free": _CONTEXT_FREE_MOVES,
}


def _keep_right_linear(proposal: RuleCounts, source: RuleCounts) -> RuleCounts:
    """Remove the rules of `proposal` that would put a phrase before another symbol.

    source : the right-linear grammar that was modified. Its preterminals remain preterminals.
    """
    new_symbol = count_nonterminals(source)
    tokens = find_preterminals(source) | {new_symbol}

    def is_token_rule(rule: IntegerRule) -> bool:
        return len(rule) == 2 and (rule[1] < 0 or rule[1] in tokens)

    if not all(is_token_rule(rule) for rule in proposal if rule[0] == new_symbol):
        tokens.remove(new_symbol)
    rules = [rule for rule in proposal if all(s < 0 or s in tokens for s in rule[1:-1])]
    as_preterminals = [rule for rule in rules if rule[0] not in tokens or is_token_rule(rule)]
    classes = find_word_classes(as_preterminals)
    return {rule: proposal[rule] for rule in rules if rule[0] not in classes or is_token_rule(rule)}


def propose_grammar(
    counts: RuleCounts, terminal_count: int, space: SearchSpace, rng: Random
) -> RuleCounts:
    """Apply one or two moves to `counts`. The normalized result may not parse the corpus."""
    for move in rng.choices(_MOVES[space], k=rng.randint(1, 2)):
        proposal = move(GrammarProposer(counts, terminal_count, space == "regular", rng))
        if space == "right-linear":
            proposal = _keep_right_linear(proposal, counts)
        counts = transformations.normalize_grammar(proposal) or counts
    return counts

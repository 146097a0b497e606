"""The posterior of an adaptor grammar on a tiny corpus, by enumerating all trees and seatings."""

from collections import Counter


def enumerate_posterior(grammar, lines, fixed_weights=False, max_depth=12):
    """Return the posterior probability of each (trees, table sizes) state, given `lines`."""
    totals = Counter()
    for parent, _, weight in grammar.rules:
        totals[parent] += weight

    def iter_derivations(symbol, text, tables, uses, depth):
        """Yield the probability, tree and next state of each derivation of `text` from `symbol`."""
        if symbol not in totals:
            if text == (symbol,):
                yield 1.0, symbol, tables, uses
            return
        if symbol not in grammar.adaptors:
            yield from iter_expansions(symbol, text, tables, uses, depth)
            return
        a, b = grammar.adaptors[symbol]
        sizes = [size for category, _, _, size in tables if category == symbol]
        for k, (category, table_yield, tree, size) in enumerate(tables):
            if (category, table_yield) == (symbol, text):
                join_spans = (*tables[:k], (symbol, text, tree, size + 1), *tables[k + 1 :])
                yield (size - a) / (sum(sizes) + b), tree, join_spans, uses
        new_table_prob = (len(sizes) * a + b) / (sum(sizes) + b)
        for prob, tree, next_state, next_uses in iter_expansions(symbol, text, tables, uses, depth):
            yield new_table_prob * prob, tree, (*next_state, (symbol, text, tree, 1)), next_uses

    def iter_expansions(symbol, text, tables, uses, depth):
        for rule in grammar.rules if depth < max_depth else ():
            if rule.parent == symbol:
                previous_uses = (
                    [] if fixed_weights else [use for use in uses if use.parent == symbol]
                )
                rule_prob = (rule.weight + previous_uses.count(rule)) / (
                    totals[symbol] + len(previous_uses)
                )
                for prob, trees, *state in iter_sequences(
                    rule.children, text, tables, (*uses, rule), depth + 1
                ):
                    yield rule_prob * prob, f"({symbol} {' '.join(trees)})", *state

    def iter_sequences(symbols, text, tables, uses, depth):
        first, *rest = symbols
        for split in range(1, len(text) - len(rest) + 1) if rest else [len(text)]:
            for prob, tree, *state in iter_derivations(first, text[:split], tables, uses, depth):
                endings = (
                    iter_sequences(rest, text[split:], *state, depth)
                    if rest
                    else [(1.0, (), *state)]
                )
                for rest_prob, trees, *final in endings:
                    yield prob * rest_prob, (tree, *trees), *final

    states = [(1.0, (), (), ())]
    for line in lines:
        states = [
            (prob * line_prob, (*trees, tree), *next_state)
            for prob, trees, *state in states
            for line_prob, tree, *next_state in iter_derivations(
                grammar.nonterminals[0], tuple(line), *state, 0
            )
        ]
    posterior = Counter()
    for prob, trees, tables, _ in states:
        posterior[trees, tuple(sorted((category, size) for category, _, _, size in tables))] += prob
    evidence = posterior.total()
    return {state: prob / evidence for state, prob in posterior.items()}

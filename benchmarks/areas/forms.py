"""The error rates of `forms`, its time by table size, and its accuracy on a phylogeny."""

import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from inputs import generate_tree_and_table

from areas import DATA_DIRECTORY
from inducta.concepts.forms import shapes
from inducta.concepts.forms.discovery import discover_form
from inducta.concepts.forms.graph import build_lattice, make_graph
from inducta.concepts.forms.structure import Structure
from inducta.data.tables.reader import read_table

PARTS = ("noise", "generated", "scale", "phylogeny")


def main(
    part: list[str] | None = None,
    *,
    data: Path = DATA_DIRECTORY,
    first_seed: int = 1000,
    count: int = 60,
    effort: str = "normal",
    jobs: int = 1,
) -> None:
    """Check the verdicts of `forms` on data of known origin, and time it.

    Parameters
    ----------
    part
        noise, generated, scale or phylogeny (default: all).
    first_seed
        The seed of the first table. The constants were chosen on seeds below 1000.
    count
        The number of tables, in the parts noise and generated.
    """
    search = partial(discover_form, effort=effort, jobs=jobs)
    search("example:creatures", effort="quick")  # compile the kernels, or load them
    for name in part or PARTS:
        print(f"\n{name}", flush=True)
        globals()[f"measure_{name}"](
            search, data / "concepts", range(first_seed, first_seed + count)
        )


def symmetrize(matrix, diagonal):
    upper = np.triu(matrix, 1)
    return upper + upper.T + diagonal * np.eye(len(matrix))


def shuffle_features(path, size, rng):
    """Return up to `size` rows of the table at `path`, with each feature shuffled separately."""
    table = read_table(path)
    values, features = np.empty_like(table.values[:size]), table.feature_indices
    for feature in range(features.max() + 1):
        rows = rng.permutation(len(table.entities))[:size]
        values[:, features == feature] = table.values[np.ix_(rows, features == feature)]
    return table.with_note("Shuffled.", entities=table.entities[:size], values=values)


def list_noise_generators(directory, n, rng):
    """Return, by name, the kind and a generator of each type of table without structure."""
    shuffle, square = partial(shuffle_features, size=n, rng=rng), (n, n)
    density, points = rng.uniform(0.1, 0.5), rng.normal(size=(n, rng.integers(20, 200)))
    return {
        "shuffled animals": (None, lambda: shuffle(directory / "forms/animals.csv")),
        "shuffled Leuven": (None, lambda: shuffle(directory / "features/leuven_animals.csv")),
        "shuffled cognates": (None, lambda: shuffle(directory / "phylogenies/sino-tibetan.tsv")),
        "Gaussian features": ("features", lambda: points),
        "uniform distances": ("distance", lambda: symmetrize(rng.uniform(size=square), 0)),
        "distances of noise": (
            "distance",
            lambda: np.linalg.norm(points - points[:, None], axis=2),
        ),
        "uniform similarities": ("similarity", lambda: symmetrize(rng.uniform(size=square), 1)),
        "correlations of noise": ("similarity", lambda: np.corrcoef(points)),
        "directed links": ("relation", lambda: (rng.random(square) < density) * (1 - np.eye(n))),
        "undirected links": ("relation", lambda: symmetrize(rng.random(square) < density, 0)),
        "uniform counts": ("counts", lambda: rng.integers(10, size=square) * (1 - np.eye(n))),
        "skewed counts": ("counts", lambda: symmetrize(rng.geometric(0.2, square) - 1, 0)),
    }


def measure_noise(search, directory, seeds):
    """Count the tables without structure, of 10 to 100 entities, that decide for a form."""
    outcomes = Counter()
    for index, seed in enumerate(seeds):
        rng = np.random.default_rng(seed)
        size = round(10 ** (1 + index / max(len(seeds) - 1, 1)))
        generators = list(list_noise_generators(directory, size, rng).items())
        name, (kind, generate) = generators[seed % len(generators)]
        table = read_table(generate(), kind=kind) if kind else generate()
        result = search(table, space=False, seed=seed)
        outcomes["none" if result.winner == "none" else "a form", result.decided] += 1
        print(f"{seed} {name}, {len(table.entities)} entities: {result.summary}", flush=True)
    for (winner, is_decided), count in sorted(outcomes.items()):
        print(f"{winner}, {'decided' if is_decided else 'undecided'}: {count} of {len(seeds)}")


def sample_structure(form, rng):
    """Return a structure of `form` with 16 entities in 8 clusters, and random edge lengths."""
    clusters = np.arange(16) // 2
    forks = [(8, 9), (8, 10), (8, 11), (11, 12), (11, 13)]
    graph = {
        "partition": build_lattice(shapes.PARTITION, clusters // 2),
        "chain": build_lattice(shapes.CHAIN, clusters),
        "ring": build_lattice(shapes.RING, clusters),
        "tree": make_graph(
            clusters, [*forks, *zip([9, 9, 10, 10, 12, 12, 13, 13], range(8), strict=True)], 14
        ),
        "grid": build_lattice(shapes.GRID, clusters // 2, clusters % 2),
    }[form]
    lengths = rng.uniform(0.3, 1, len(graph.edges)), rng.uniform(0.05, 0.3, 16)
    return Structure(tuple("abcdefghijklmnop"), graph, form, False, *lengths, 3.0)


def measure_generated(search, directory, seeds):
    """Count the wrong verdicts on 30 to 1,000 features of a known form, or on their covariance."""
    outcomes, ratios = Counter(), []
    for seed in seeds:
        rng, form = (
            np.random.default_rng(seed),
            ("partition", "chain", "ring", "tree", "grid")[seed % 5],
        )
        feature_count, kind = round(30 * 33 ** rng.random()), ("features", "similarity")[seed % 2]
        lower = np.linalg.cholesky(sample_structure(form, rng).covariance())
        values = lower @ rng.standard_normal((16, feature_count))
        table = read_table(values if kind == "features" else values @ values.T, kind=kind)
        result = search(table, space=False, seed=seed)
        outcome = "right" if result.winner == form else "wrong"
        outcomes[kind, outcome if result.decided else "undecided"] += 1
        ratios += [result.sample_size / feature_count] if result.sample_size else []
        print(f"{seed} {form}, {kind} of {feature_count}: {result.verdict}", flush=True)
    for (kind, outcome), count in sorted(outcomes.items()):
        print(f"{kind}, {outcome}: {count}")
    print(
        "estimated / true sample size (least, median, most):", np.percentile(ratios, [0, 50, 100])
    )


def measure_scale(search, directory, seeds):
    """Time all forms on the Leuven animals, and on 40 and 400 rows of 100 features of a tree."""
    with tempfile.TemporaryDirectory() as temp_directory:
        paths = [directory / "features" / "leuven_animals.csv"]
        for row_count in (40, 400):
            values = generate_tree_and_table(row_count, 100, np.random.default_rng(seeds[0]))[1]
            paths.append(Path(temp_directory) / f"{row_count} rows.csv")
            np.savetxt(paths[-1], values, delimiter=",", fmt="%d")
        for path in paths:
            start, result = time.process_time(), search(path)
            seconds, best = time.process_time() - start, result.best
            print(f"{path.stem}: {seconds:.1f} s CPU; {best.form} {best.log_score:.1f}", flush=True)


def measure_phylogeny(search, directory, seeds):
    """Compare the trees from the Sino-Tibetan cognates with Glottolog's, on five seeds."""
    path = directory / "phylogenies" / "sino-tibetan.tsv"
    for seed in seeds[:5]:
        result = search(path, gold=path.with_suffix(".nwk"), space=False, seed=seed)
        distances = (f"{tree.name} {tree.quartet_distance:.4f}" for tree in result.gold.trees)
        print(f"{seed}: {result.verdict} Quartet distance: {', '.join(distances)}", flush=True)

"""Three kinds of property, each with its own structure and process, in artificial domains."""

from itertools import combinations

from matplotlib.axes import Axes

from inducta.concepts.forms.reader import StructureLike, read_structure
from inducta.concepts.property_induction.generalize import generalize
from inducta.plotting.matplotlib_style import add_legend, render_figure
from inducta.studies.frame import (
    Cell,
    Figure,
    Findings,
    ReplicationRate,
    ResultTable,
    Settings,
    Study,
)

_Pairs = list[tuple[str, str]]
_TREE = read_structure("(((horse:1,cow:1):2,(wolf:2,cat:2):1):2,(seal:3,dolphin:3):2);")
_BITES = {"mouse": 1, "cat": 2, "fox": 3, "wolf": 5, "lion": 7, "crocodile": 9}
_FOOD_WEB = [("kelp", "herring"), ("herring", "salmon"), ("salmon", "bear"), ("salmon", "seal")]
_CONTEXTS: dict[str, tuple[StructureLike, str, _Pairs]] = {
    "tree + diffusion": (_TREE, "diffusion", list(combinations(_TREE.entities, 2))),
    "line + diffusion": (_BITES, "diffusion", list(combinations(_BITES, 2))),
    "line + drift": (_BITES, "drift", list(combinations(_BITES, 2))),
    "web + transmission": (_FOOD_WEB, "transmission", _FOOD_WEB),
}


def _get_strengths(source: StructureLike, process: str, pairs: _Pairs, seed: int) -> list[float]:
    return list(generalize(source, pairs, process=process, seed=seed)[process].predictions)


def _compute_asymmetries(context: str, seed: int) -> list[float]:
    """Return P(b | a) − P(a | b) for each pair (a, b) of `context`."""
    structure, process, pairs = _CONTEXTS[context]
    forward = _get_strengths(structure, process, pairs, seed)
    backward = _get_strengths(structure, process, [(b, a) for a, b in pairs], seed)
    return [p - q for p, q in zip(forward, backward, strict=True)]


def _plot_line_strengths(seed: int) -> Figure:
    others = [name for name in _BITES if name != "fox"]

    def draw_curves(axes: Axes) -> None:
        for process in ("drift", "diffusion"):
            strengths = _get_strengths(_BITES, process, [("fox", name) for name in others], seed)
            axes.plot([_BITES[name] for name in others], strengths, marker="o", label=process)
        axes.set_xticks(list(_BITES.values()), list(_BITES))
        axes.set(ylabel="P(conclusion | foxes can)", ylim=(0, 1.03))
        add_legend(axes)

    return Figure("If foxes can bite through wire, which others can?", render_figure(draw_curves))


def _run_study(settings: Settings) -> Findings:
    asymmetries = {
        name: [_compute_asymmetries(name, seed) for seed in settings.seeds] for name in _CONTEXTS
    }
    rows: list[list[Cell]] = [
        [name, len(runs[0]), min(runs[0]), max(runs[0])] for name, runs in asymmetries.items()
    ]
    tree_claims = {
        "a near premise is stronger than a far one": [("cow", "horse"), ("seal", "horse")],
        "diverse premises are stronger than similar ones": [
            ("horse;dolphin", "all"),
            ("horse;cow", "all"),
        ],
    }
    rates = []
    for claim, pairs in tree_claims.items():
        strengths = (_get_strengths(_TREE, "diffusion", pairs, seed) for seed in settings.seeds)
        rates.append(ReplicationRate.from_outcomes(f"tree: {claim}", (a > b for a, b in strengths)))
    for name, claim, lower, upper in [
        ("tree + diffusion", "every pair is symmetric, within 0.01", -0.01, 0.01),
        ("line + diffusion", "every pair is symmetric, within 0.01", -0.01, 0.01),
        ("line + drift", "weak to strong is always stronger than the reverse", 0.01, 1),
        ("web + transmission", "prey to predator is always stronger than the reverse", 0.01, 1),
    ]:
        outcomes = (lower < min(run) and max(run) < upper for run in asymmetries[name])
        rates.append(ReplicationRate.from_outcomes(f"{name}: {claim}", outcomes))
    header = ["context", "pairs", "minimum", "maximum"]
    web = Figure("The food web, from prey to predator.", read_structure(_FOOD_WEB).svg())
    return Findings(
        rates=rates,
        tables=[ResultTable("An argument's strength minus that of its reverse", header, rows)],
        figures=[_plot_line_strengths(settings.seed), web],
        notes=[
            "No human ratings of threshold properties or of diseases in food webs are available, "
            "so the published fits to ratings are not reproduced. This study shows the "
            "asymmetries that distinguish the processes. For the tree, see tree-or-space."
        ],
    )


STUDY = Study(
    "Three inductive contexts, with drift against diffusion on a line",
    "Kemp and Tenenbaum (2009)",
    _run_study,
    sizes={"seeds": (2, 10, 50)},
)

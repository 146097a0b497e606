"""The shape bias as an overhypothesis, and its absence for substances."""

import inducta
from inducta.studies.acquisition.simulations import FEATURES, build_objects
from inducta.studies.frame import Cell, Findings, ResultTable, Settings, Study


def _choose_match(settings: Settings, rows: list[dict[str, str]], **shared: str) -> list[float]:
    """Show one dax, and return the probability of choosing the match in each of `FEATURES`."""
    example = shared | dict.fromkeys(FEATURES, "dax") | {"category": "dax"}
    tests = [shared | dict.fromkeys(FEATURES, "new") | {"object": f, f: "dax"} for f in FEATURES]
    result = inducta.learn_overhypotheses(
        [*rows, example, *tests], kinds=bool(shared), effort=settings.effort, seed=settings.seed
    )
    return list(result.choices["dax"].values())


def run_experiment(settings: Settings) -> Findings:
    """Test a new word after training on solids alone, and on solids and substances."""
    rows: list[tuple[Cell, ...]] = [
        (f"{count} categories of 2", *_choose_match(settings, build_objects(["shape"] * count)))
        for count in (0, 2, 4, 8)
    ]
    mixed = build_objects(["shape"] * 4 + ["material"] * 4, 3)
    mixed = [row | {"solid": str("shape" in row["category"])} for row in mixed]
    for name, solid in ("a solid", "True"), ("a substance", "False"):
        rows.append((f"both kinds; dax is {name}", *_choose_match(settings, mixed, solid=solid)))
    kinds = inducta.learn_overhypotheses(mixed, kinds=True, seed=settings.seed).kinds
    return Findings(
        headline=ResultTable("Which match is the other dax?", ("training", *FEATURES), rows),
        notes=[f"Kinds found among the categories: {' | '.join(map(', '.join, kinds))}."],
    )


STUDY = Study("The shape bias", "After Kemp, Perfors and Tenenbaum (2007)", run_experiment)

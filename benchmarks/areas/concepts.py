"""Scores and times of form discovery and property induction, compared with formdiscovery1.0."""

import json
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from areas import DATA_DIRECTORY, print_timing_row
from inducta.concepts.forms.builtin_forms import FEATURE_FORMS, FORMS
from inducta.concepts.forms.discovery import discover_form
from inducta.concepts.forms.graph import make_graph
from inducta.concepts.forms.likelihoods.features import compute_entity_covariance
from inducta.concepts.forms.likelihoods.from_table import build_likelihood
from inducta.concepts.forms.scoring import score_structure
from inducta.concepts.forms.search.feature_search import FeatureSearch
from inducta.concepts.forms.search.racing import compute_budget
from inducta.concepts.forms.structure import Structure
from inducta.concepts.property_induction.arguments import read_arguments
from inducta.concepts.property_induction.generalize import generalize
from inducta.data.tables.reader import read_table

PARTS = ("animals", "thorough", "original", "known", "large", "thousand", "induction")


def main(
    part: list[str] | None = None,
    *,
    data: Path = DATA_DIRECTORY,
    original: Path | None = None,
    limit: int = 30,
    seeds: int = 10,
    jobs: int | None = None,
) -> None:
    """Benchmark form discovery and property induction.

    Parameters
    ----------
    part
        animals, thorough, original, known, large, thousand or induction (default: all).
    original
        The directory of formdiscovery1.0, to run under Octave.
    limit
        CPU seconds after which the original is stopped, on forms other than partition and chain.
    """
    benchmark = ConceptBenchmark(data / "concepts", original, limit, seeds, jobs)
    discover_form("example:creatures", effort="quick")  # compile the kernels, or load them
    for name in part or PARTS:
        print(f"\n{name}", flush=True)
        getattr(benchmark, f"measure_{name}")()


def time_call(function, *arguments, **options):
    """Return the result of calling `function`, and its wall-clock and CPU times as text."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments, **options)
    return result, f"{time.perf_counter() - wall:.2f} s wall, {time.process_time() - cpu:.2f} s CPU"


class ConceptBenchmark:
    """One `measure_` method for each of `PARTS`."""

    def __init__(self, directory, original_directory, cpu_limit, seed_count, jobs):
        self.directory, self.original_directory = directory, original_directory
        self.cpu_limit, self.seeds, self.jobs = cpu_limit, range(seed_count), jobs
        self.animal_table = read_table(directory / "forms" / "animals.csv")

    def read_json(self, stem):
        return json.loads((self.directory / "forms" / f"{stem}.json").read_text())

    def read_reference_scores(self, stem):
        fits = self.read_json(stem)
        keys = {form: f"animals/{form}" for form in FEATURE_FORMS}
        return {form: fits[key]["log_score"] for form, key in keys.items() if key in fits}

    def compare_scores(self, stem, effort, seeds):
        targets, pass_count = self.read_reference_scores(stem), 0
        for seed in seeds:
            options = {"effort": effort, "seed": seed, "jobs": self.jobs}
            result, timing = time_call(discover_form, self.animal_table, **options)
            gains = {form: result[form].log_score - score for form, score in targets.items()}
            pass_count += min(gains.values()) > -0.01
            gain_text = " ".join(f"{form} {gain:+.1f}" for form, gain in gains.items())
            verdict = f"{result.winner} by {result.margin:.1f}"
            print(f"seed {seed}: {timing}; {gain_text}; {verdict}", flush=True)
        print(f"every form at least as good as {stem} on {pass_count} of {len(seeds)} seeds")

    def run_command(self, *arguments):
        """Run the CLI with `arguments` in a subprocess; return its JSON and its resource usage."""
        command = [sys.executable, "-c", "from inducta.cli import main; main()"]
        command += [*map(str, arguments), *(["--jobs", str(self.jobs)] if self.jobs else [])]
        before, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        process = subprocess.run([*command, "--json"], check=True, capture_output=True)
        wall, after = time.perf_counter() - wall, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        peak = f"peak of all commands so far {after.ru_maxrss / 2**20:.2f} GB"
        return json.loads(process.stdout), f"{wall:.2f} s wall, {cpu:.2f} s CPU, {peak}"

    def measure_animals(self):
        self.compare_scores("reference_fits", "normal", self.seeds)
        _, usage = self.run_command("forms", self.directory / "forms" / "animals.csv")
        print("command line:", usage)

    def measure_thorough(self):
        self.compare_scores("annealed_fits", "thorough", self.seeds[:3])

    def measure_original(self):
        """Print the median CPU time that a search takes to reach the original's score.

        Only a structure of no narrower form counts, so a chain does not count as a grid.
        """
        for form, target in self.read_reference_scores("reference_fits").items():
            peer_seconds, peer = None, "Octave"
            if self.original_directory:
                cpu_limit = 3600 if form in ("partition", "chain") else self.cpu_limit
                score, peer_seconds = self.run_octave(FEATURE_FORMS.index(form) + 1, cpu_limit)
                target, peer = (target, "Octave >") if score is None else (max(target, score), peer)
            seconds = median(self.measure_time_to_score(form, target, seed) for seed in self.seeds)
            print_timing_row(f"{form}: reach {target:.2f} (CPU)", seconds, peer, peer_seconds)

    def measure_time_to_score(self, name, target, seed):
        form, rng, start = FORMS[name], np.random.default_rng(seed), time.process_time()
        model = build_likelihood(self.animal_table).model
        while time.process_time() < start + 60:
            search = FeatureSearch(model, form, compute_budget(model, [form]), rng)
            for _ in search.iter_steps():
                fit = search.best_proper_fit
                if fit and fit.log_likelihood + form.compute_log_prior(fit.graph) > target - 0.01:
                    return time.process_time() - start
        return float("inf")

    def run_octave(self, form_number, cpu_limit):
        """Return the original's score, or None if it reaches `cpu_limit`, and its CPU time."""
        script = (
            "warning('off', 'all'); addpath(pwd); ps = defaultps(setps()); rand('state', 1);"
            f"t = cputime; s = runmodel(ps, {form_number}, find(strcmp(ps.data, 'animals')), 1);"
            "printf('\\nRESULT %f %f\\n', s, cputime - t)"
        )
        limits = (cpu_limit + 1, cpu_limit + 1)  # one extra second for Octave to start
        with tempfile.TemporaryDirectory() as temp_directory:
            process = subprocess.run(
                ["octave-cli", "--quiet", "--eval", script],
                cwd=shutil.copytree(self.original_directory, Path(temp_directory) / "peer"),
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, limits),
                capture_output=True,
                text=True,
            )
        if process.returncode == -signal.SIGKILL:
            return None, cpu_limit
        if not (match := re.search(r"RESULT (\S+) (\S+)", process.stdout)):
            raise RuntimeError(f"formdiscovery1.0 failed: {process.stderr}")
        return map(float, match.groups())

    def measure_known(self):
        """Search the synthetic data sets, and the real ones whose form is published."""
        truths = self.read_json("generating_structures")
        aliases = {"linear": "chain", "flat": "partition", "latenttree": "tree"}
        expected = {name: aliases.get(t["form"], t["form"]) for name, t in truths.items()}
        expected |= {"colors": "ring", "judges": "chain", "mangabeys": "order"}
        for name, form in expected.items():
            table = read_table(self.directory / "forms" / f"{name}.csv")
            if truth := truths.get(name):
                edges = [(a, b) for a, b in truth["edges"] if form != "order" or b == a + 1]
                graph = make_graph(truth["cluster_of_entity"], edges, truth["clusters"])
                target = score_structure(table, Structure(table.entities, graph), form).best
            for seed in self.seeds[:3]:
                result, timing = time_call(discover_form, table, seed=seed, jobs=self.jobs)
                gain = f" {result[form].log_score - target.log_score:+.1f} nats" if truth else ""
                print(f"{name} ({form}{gain}) {timing}: {result.verdict}", flush=True)

    def measure_large(self):
        for name in ("leuven_animals", "leuven_all"):
            document, usage = self.run_command("forms", self.directory / "features" / f"{name}.csv")
            scores = " ".join(f"{s['form']} {s['log_score']:.0f}" for s in document["forms"])
            print(f"{name}: {usage}; {scores}; doubt: {document['doubt']}", flush=True)

    def measure_thousand(self):
        """Search 1,000 entities and 1,000 features, sampled from a random tree with 500 leaves."""
        rng, roots, edges = np.random.default_rng(0), list(range(500)), []
        for fork in range(500, 998):
            edges += [(fork, roots.pop(rng.integers(len(roots)))) for _ in range(2)]
            roots.append(fork)
        graph = make_graph(np.r_[:500, rng.integers(500, size=500)], [*edges, roots], 998)
        lengths = np.r_[0.1, rng.uniform(0.05, 0.3, 1000), 0.02 + rng.exponential(0.3, 997)]
        lower = np.linalg.cholesky(compute_entity_covariance(graph, -np.log(lengths)))
        values = (lower @ rng.standard_normal((1000, 1000))).round(4)
        with tempfile.TemporaryDirectory() as temp_directory:
            np.savetxt(path := Path(temp_directory) / "tree.csv", values, delimiter=",", fmt="%.4f")
            document, usage = self.run_command("forms", path, "--form", "tree")
        table = read_table(values)
        target = score_structure(table, Structure(table.entities, graph), "tree").best.log_score
        gain = document["forms"][0]["log_score"] - target
        print(f"{usage}; {gain:+.1f} nats relative to the generating tree")

    def measure_induction(self):
        mammals = read_table(self.directory / "features" / "osherson_mammals.csv")
        horse, all_mammals = (
            read_arguments(self.directory / "induction" / f"osherson_{conclusion}.csv")[0]
            for conclusion in ("horse", "all_mammals")
        )
        aliases, correlations = {"chimp": "chimpanzee", "rhino": "rhinoceros"}, []
        for seed in self.seeds:
            result, timing = time_call(discover_form, mammals, "tree", seed=seed, jobs=self.jobs)
            tree = result.best.structure
            options = {"aliases": aliases, "compare": False, "seed": seed}
            _, rating_timing = time_call(generalize, tree, horse + all_mammals, **options)
            correlations.append(
                [generalize(tree, a, **options).correlation for a in (horse, all_mammals)]
            )
            print(f"seed {seed}: tree {timing}; 81 arguments {rating_timing}", flush=True)
        print("median r: horse {:.3f}, all mammals {:.3f}".format(*np.median(correlations, axis=0)))

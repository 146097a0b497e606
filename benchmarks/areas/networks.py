"""Online training speed against LENS and PyTorch, and perplexity on child-directed speech."""

import subprocess
import time
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from areas import DATA_DIRECTORY, measure_seconds, print_timing_row

_LENS = """
addNet srn -i 1
addGroup input 31 INPUT
addGroup context 150 ELMAN -RESET_ON_EXAMPLE
addGroup hidden 150 -RESET_ON_EXAMPLE
addGroup output 31 OUTPUT SOFT_MAX DIVERGENCE
connectGroups {input context} hidden output
elmanConnect hidden context
loadExamples words.ex -s words -e ORDERED
setObj batchSize 1
setObj learningRate 0.05
resetNet
set start [clock microseconds]
train %d -a steepest -r 1000000
puts "seconds [expr {([clock microseconds] - $start) / 1e6}]"
exit
"""
_TORCH = """
import sys, time, torch
torch.set_num_threads(1)
words = torch.tensor([int(word) for word in sys.stdin.read().split()])
inputs, context = torch.eye(31)[words], torch.zeros(150)
hidden, output = torch.nn.Linear(181, 150), torch.nn.Linear(150, 31)
optimizer = torch.optim.SGD([*hidden.parameters(), *output.parameters()], lr=0.05)
start = time.perf_counter()
for word, target in zip(inputs, words.roll(-1)):
    state = torch.sigmoid(hidden(torch.cat([word, context])))
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(output(state), target).backward()
    optimizer.step()
    context = state.detach()
print("seconds", time.perf_counter() - start)
"""


def _time_external_tool(command: list, directory: str, stdin: str = "") -> float:
    """Run `command` in `directory`, and return the seconds that it reports."""
    process = subprocess.run(
        command, cwd=directory, input=stdin, capture_output=True, text=True, check=True
    )
    return float(process.stdout.rpartition("seconds")[2].split()[0])


def _benchmark_online_training(lens: Path | None, torch: Path | None) -> None:
    import inducta
    from inducta.networks.worlds.elman import simple_language

    sentences = simple_language().grammar.sample(10_000)

    def train_network(epochs: int = 6):
        return inducta.train_predictor(sentences, online=True, unbroken=True, epochs=epochs)

    start = time.perf_counter()
    ids = train_network(1).vocabulary.encode_tokens(
        word for sentence in sentences for word in sentence
    )
    print(f"Import, compilation and first epoch: {time.perf_counter() - start:.2f} s")
    label = f"an epoch of {len(ids):,} words, 31-150-31"
    epoch_seconds = measure_seconds(train_network) / 6
    with TemporaryDirectory() as directory:
        pairs = zip(ids, ids[1:] + ids[:1], strict=True)
        Path(directory, "words.ex").write_text("".join(f"i: {a} t: {b};\n" for a, b in pairs))
        Path(directory, "srn.in").write_text(_LENS % len(ids))
        lens_seconds = lens and _time_external_tool([lens, "-batch", "srn.in"], directory)
        print_timing_row(label, epoch_seconds, "LENS", lens_seconds)
        stdin = " ".join(map(str, ids))
        torch_seconds = torch and _time_external_tool([torch, "-c", _TORCH], directory, stdin)
        print_timing_row(label, epoch_seconds, "PyTorch", torch_seconds)


def _split_corpus(path: Path, seed: int, sentence_count: int | None = None) -> tuple[list, list]:
    """Return a training set and a random tenth. Words seen less than twice become one token."""
    import numpy as np

    import inducta

    corpus = list(inducta.read_corpus(path))
    order = np.random.default_rng(seed).permutation(len(corpus))
    corpus = [corpus[index] for index in order[:sentence_count]]
    test_size = len(corpus) // 10
    counts = Counter(word for sentence in corpus[test_size:] for word in sentence)
    corpus = [[word if counts[word] > 1 else "<rare>" for word in sentence] for sentence in corpus]
    return corpus[test_size:], corpus[:test_size]


def _benchmark_lstm(data: Path, sentence_count: int, seed: int) -> None:
    """Find the fewest epochs in which `train_lstm` reaches the perplexity of a plain LSTM."""
    import inducta
    from areas.torch_lstm import train_plain_lstm

    path = data / "evaluation/aochildes.txt.gz"
    training_set, test_set = _split_corpus(path, seed, sentence_count)
    sizes = {"hidden": 512, "embedding": 128}
    target, peer_seconds = train_plain_lstm(training_set, test_set, **sizes, epochs=2, seed=seed)
    print(f"PyTorch, 2 epochs: perplexity {target:.2f} in {peer_seconds:.0f} CPU s", flush=True)
    for epochs in range(1, 5):
        start = time.process_time()
        network = inducta.train_lstm(training_set, **sizes, epochs=epochs, seed=seed, jobs=1)
        seconds, perplexity = time.process_time() - start, network.perplexity(test_set)
        print(f"Inducta, {epochs} epochs: perplexity {perplexity:.2f} in {seconds:.0f} CPU s")
        if perplexity <= target:
            print(f"Ratio: {peer_seconds / seconds:.1f}")
            return


def _benchmark_perplexity(data: Path, kind: str, seed: int) -> None:
    import inducta

    training_set, test_set = _split_corpus(data / "childes/brown-adam-mor.zip", seed)
    for smoothing in ("interpolated", "kneser-ney"):
        trigram = inducta.train_ngram(training_set, order=3, smoothing=smoothing)
        print(f"trigram, {smoothing}: perplexity {trigram.perplexity(test_set):.2f}")
    trainers = {"lstm": inducta.train_lstm, "transformer": inducta.train_transformer}
    train_network = trainers.get(kind, partial(inducta.train_predictor, kind=kind))
    start = time.process_time()
    network = train_network(training_set, seed=seed)
    print(
        f"{kind} on {len(training_set):,} utterances: "
        f"perplexity {network.perplexity(test_set):.2f} in {time.process_time() - start:.0f} CPU s"
    )


def main(
    *,
    data: Path = DATA_DIRECTORY,
    lens: Path | None = None,
    torch: Path | None = None,
    adam: str | None = None,
    lstm: int | None = None,
    seed: int = 0,
) -> None:
    """Time online training. Run it on one core; only Inducta's time includes reading the words.

    Parameters
    ----------
    lens
        The path of LENS, whose LENSDIR must be set.
    torch
        The path of a Python interpreter that has PyTorch.
    adam
        Instead, train this kind of network (srn, gru, lstm or transformer) on the speech to Adam.
    lstm
        Instead, compare `train lstm` with a plain PyTorch LSTM, on this many sentences of
        AO-CHILDES. It needs the hf extra, for PyTorch.
    """
    if adam:
        _benchmark_perplexity(data, adam, seed)
    elif lstm:
        _benchmark_lstm(data, lstm, seed)
    else:
        _benchmark_online_training(lens, torch)

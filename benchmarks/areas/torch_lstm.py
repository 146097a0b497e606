"""A plain PyTorch LSTM language model, as the rival of `train lstm`.

It has tied embeddings, a full softmax, and Adam with a linearly decaying rate. It reads the
sentences as 64 streams without padding, which is the fastest way to use `nn.LSTM`.
"""

import math
import time

_STEP_COUNT, _BATCH_SIZE, _RATE = 16, 64, 0.005


def train_plain_lstm(
    training_set: list, test_set: list, hidden: int, embedding: int, epochs: int, seed: int
) -> tuple[float, float]:
    """Train on one thread. Return the perplexity of `test_set`, and the CPU seconds of training."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    words = dict.fromkeys(word for sentence in training_set for word in sentence)
    ids = {word: index for index, word in enumerate(words, 1)}
    embed, output = nn.Embedding(len(ids) + 1, embedding), nn.Linear(embedding, len(ids) + 1)
    embed.weight, lstm = output.weight, nn.LSTM(embedding, hidden, proj_size=embedding)
    parameters = list(nn.ModuleList([embed, lstm, output]).parameters())

    def iter_losses(sentences: list):
        tokens = torch.tensor([i for words in sentences for i in (0, *map(ids.get, words))])
        size, state = len(tokens) // _BATCH_SIZE * _BATCH_SIZE, None
        inputs, targets = (t[:size].view(_BATCH_SIZE, -1).T for t in (tokens, tokens.roll(-1)))
        for batch, expected in zip(
            inputs.split(_STEP_COUNT), targets.split(_STEP_COUNT), strict=True
        ):
            states, state = lstm(embed(batch), state)
            state = tuple(part.detach() for part in state)
            logits = output(states).flatten(0, 1)
            yield nn.functional.cross_entropy(logits, expected.flatten(), reduction="none")

    start = time.process_time()
    token_count = sum(len(sentence) + 1 for sentence in training_set)
    update_count = epochs * math.ceil(token_count / (_STEP_COUNT * _BATCH_SIZE))
    optimizer = torch.optim.Adam(parameters, _RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, update_count)
    for _ in range(epochs):
        for losses in iter_losses([training_set[i] for i in torch.randperm(len(training_set))]):
            optimizer.zero_grad()
            losses.mean().backward()
            nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            schedule.step()
    seconds = time.process_time() - start
    with torch.no_grad():
        return math.exp(torch.cat(list(iter_losses(test_set))).mean()), seconds

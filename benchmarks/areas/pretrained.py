"""Scoring with a causal pretrained model, compared with calling transformers on each sentence."""

import time
from pathlib import Path

from areas import DATA_DIRECTORY


def main(
    *, data: Path = DATA_DIRECTORY, name: str = "distilbert/distilgpt2", sentence_count: int = 200
) -> None:
    """Print the largest difference in log probability on Zorro's first pairs, and the CPU times.

    Parameters
    ----------
    name
        A causal model on the Hugging Face Hub, or its directory.
    """
    import torch
    import transformers

    import inducta

    torch.set_num_threads(1)
    items = inducta.read_items(data / "evaluation/zorro")
    sentences = [choice for item in items for choice in item.choices][:sentence_count]

    model, start = inducta.load(f"hf:{name}"), time.process_time()
    actual, seconds = model.log_probs(sentences), time.process_time() - start

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    expected, start = [], time.process_time()
    with torch.inference_mode():
        for sentence in sentences:
            token_ids = tokenizer.encode(sentence, add_special_tokens=False)
            ids = torch.tensor([[tokenizer.bos_token_id, *token_ids, tokenizer.eos_token_id]])
            expected.append(-network(ids, labels=ids).loss.item() * (len(token_ids) + 1))
    peer_seconds = time.process_time() - start

    difference = max(abs(first - second) for first, second in zip(actual, expected, strict=True))
    print(f"{len(sentences)} sentences: log probabilities differ by at most {difference:.5f}")
    print(f"Inducta {seconds:.1f} CPU s, one sentence at a time {peer_seconds:.1f} CPU s")

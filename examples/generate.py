"""Generate text with SmolLM2-135M-Instruct in w4a8, and print the tokens a second.

example:
  python examples/generate.py "Why is the sky blue?"
"""

import argparse
import time

import jax
import numpy as np
from models import smollm2
from models.prose import tokenizer_of

import qdq

CHAT = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
END_OF_TURN = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompt", nargs="?", default="Why is the sky blue?")
    parser.add_argument("--tokens", type=int, default=128, help="the most to generate")
    parser.add_argument("--samples", type=int, default=0, help="round by GPTQ on so many paragraphs; 32 take minutes")
    options = parser.parse_args()

    tokenizer = tokenizer_of(smollm2.REPOSITORY)
    prompt = np.array(tokenizer.encode(CHAT.format(options.prompt)).ids, np.int32)
    room = max(len(prompt) + options.tokens, smollm2.TOKENS)
    samples = [(ids, np.int32(0), smollm2.empty_cache(room)) for ids in smollm2.samples(options.samples, 0)[0]]
    quantized = qdq.quantize(smollm2.export(room), samples or None, scheme="w4a8", dynamic=True)
    step = jax.jit(qdq.to_jax(qdq.lower(quantized, target="xla-native")).call, donate_argnums=2)
    cache = smollm2.empty_cache(room)
    for ids in (prompt, prompt[:1]):  # each shape is compiled at its first call
        _, cache = jax.block_until_ready(step(ids, np.int32(0), cache))

    ids, cache, answer, times = prompt, smollm2.empty_cache(room), [], [time.perf_counter()]
    while len(answer) < max(options.tokens, 2) and END_OF_TURN not in answer[1:]:
        logits, cache = step(ids, np.int32(len(prompt) + len(answer) - len(ids)), cache)
        ids = np.asarray(logits)[-1:].argmax(-1).astype(np.int32)
        answer.append(int(ids[0]))
        times.append(time.perf_counter())
    print(tokenizer.decode(answer))
    reading, writing = len(prompt) / (times[1] - times[0]), (len(answer) - 1) / (times[-1] - times[1])
    print(f"\nread {len(prompt)} tokens at {reading:.0f} a second, and wrote {len(answer)} at {writing:.0f} a second")


if __name__ == "__main__":
    main()

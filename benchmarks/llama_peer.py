"""SmolLM2 in llama.cpp, for its speed: Q4_0 weights and a Q8_0 table. The order of rotary pairs is not converted."""

from collections.abc import Callable
from pathlib import Path

import gguf
import llama_cpp
from measuring import THREADS
from models import smollm2

_NAMES = {
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o_proj": "attn_output",
    **{f"self_attn.{part}_proj": f"attn_{part}" for part in "qkv"},
    **{f"mlp.{part}_proj": f"ffn_{part}" for part in ("gate", "up", "down")},
}
_SILENCE = llama_cpp.llama_log_callback(lambda *_: None)


def _write(path: Path) -> None:
    weights, writer = smollm2.load_weights(), gguf.GGUFWriter(path, "llama")
    words, width = weights["embed_tokens"].shape
    writer.add_vocab_size(words)
    writer.add_context_length(2048)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(len(weights["layers.0.mlp.up_proj"]))
    writer.add_block_count(smollm2.LAYERS)
    writer.add_head_count(smollm2.SHARED_HEADS * smollm2.GROUP)
    writer.add_head_count_kv(smollm2.SHARED_HEADS)
    writer.add_layer_norm_rms_eps(smollm2.EPSILON)
    writer.add_tokenizer_model("none")
    for name, array in weights.items():
        kind = gguf.GGMLQuantizationType["F32" if array.ndim == 1 else "Q8_0" if name == "embed_tokens" else "Q4_0"]
        if name.startswith("layers."):
            _, number, part = name.split(".", 2)
            name = f"blk.{number}.{_NAMES[part]}"
        name = {"embed_tokens": "token_embd", "norm": "output_norm"}.get(name, name)
        writer.add_tensor(f"{name}.weight", gguf.quantize(array, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def load(folder: Path, room: int) -> Callable[[int, int], None]:
    """A function that runs so many tokens from a position, with logits for each."""
    llama_cpp.llama_log_set(_SILENCE, None)
    _write(path := folder / "model.gguf")
    model = llama_cpp.llama_model_load_from_file(bytes(path), llama_cpp.llama_model_default_params())
    settings = llama_cpp.llama_context_default_params()
    settings.n_ctx, settings.n_threads, settings.n_threads_batch = room, THREADS, THREADS
    context, batch = llama_cpp.llama_init_from_model(model, settings), llama_cpp.llama_batch_init(room, 0, 1)

    def run(count: int, start: int) -> None:
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(context), 0, start, -1)
        batch.n_tokens = count
        for index in range(count):
            batch.token[index], batch.pos[index], batch.logits[index] = 7, start + index, True
            batch.n_seq_id[index], batch.seq_id[index][0] = 1, 0
        if llama_cpp.llama_decode(context, batch):
            raise RuntimeError("llama.cpp cannot decode")
        llama_cpp.llama_get_logits(context)

    return run

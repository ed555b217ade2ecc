"""Downloads a Llama-shaped model and writes it as 8-bit GGUF: `convert.py REPOSITORY FILE`.

conda-forge's llama.cpp has no converter, and the one in its source needs PyTorch. This runs in
an environment of its own, built from the requirements beside it.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
EIGHT_BITS = gguf.GGMLQuantizationType.Q8_0


def convert(repository: str, target: Path) -> None:
    source = target.with_name("download")
    for name in FILES:
        hf_hub_download(repository, name, local_dir=source)
    config = json.loads((source / "config.json").read_bytes())
    draft = target.with_suffix(".part")
    writer = gguf.GGUFWriter(draft, "llama")
    _add_shape(writer, config)
    _add_vocabulary(writer, source)
    _add_weights(writer, source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.rename(target)


def _add_shape(writer: gguf.GGUFWriter, config: dict) -> None:
    for setting, add in {
        "max_position_embeddings": writer.add_context_length,
        "num_hidden_layers": writer.add_block_count,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
        "rope_theta": writer.add_rope_freq_base,
    }.items():
        add(config[setting])


def _add_vocabulary(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)


def _add_weights(writer: gguf.GGUFWriter, source: Path, config: dict) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for stored_name, tensor in safetensors.deserialize((source / "model.safetensors").read_bytes()):
        name = names.get_name(stored_name, try_suffixes=[".weight"])
        raw = np.frombuffer(tensor["data"], np.uint8)
        weights = gguf.dequantize(raw, gguf.GGMLQuantizationType[tensor["dtype"]])
        weights = weights.reshape(tensor["shape"])
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            weights = weights[_rotary_order(len(weights), head_size)]
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, EIGHT_BITS), raw_dtype=EIGHT_BITS)


def _rotary_order(rows: int, head_size: int) -> list[int]:
    """Hugging Face keeps a head's two halves apart, and llama.cpp wants them interleaved."""
    half = head_size // 2
    return [
        start + row + shift
        for start in range(0, rows, head_size)
        for row in range(half)
        for shift in (0, half)
    ]


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]))

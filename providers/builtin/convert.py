"""Turns a SmolLM2 model's published files into GGUF with 8-bit matrices, without torch."""

import json
import struct
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def convert(name: str, files: Mapping[str, Path], target: Path, report: Callable[[float], None]) -> None:
    config, tokenizer, tokenizer_config = (json.loads(files[file].read_text("utf-8")) for file in FILES[:3])
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name(name)
    _describe_model(writer, config)
    _describe_tokenizer(writer, config, tokenizer)
    writer.add_chat_template(tokenizer_config["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for tensor, values in _tensors(files["model.safetensors"], report):
        if ".q_proj." in tensor:
            values = _interleave_rotary_rows(values, config["num_attention_heads"])
        elif ".k_proj." in tensor:
            values = _interleave_rotary_rows(values, config["num_key_value_heads"])
        renamed = names.get_name(tensor, try_suffixes=(".weight",))
        assert renamed, tensor
        if values.ndim == 1:
            writer.add_tensor(renamed, values)
        else:
            writer.add_tensor(renamed, gguf.quants.quantize(values, eight_bits), raw_dtype=eight_bits)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors(path: Path, report: Callable[[float], None]) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """numpy has no bfloat16, so the safetensors library cannot give it these; the bits are widened here."""
    with path.open("rb") as file:
        (size,) = struct.unpack("<Q", file.read(8))
        index = json.loads(file.read(size))
        index.pop("__metadata__", None)
        for number, (name, entry) in enumerate(index.items()):
            report(number / len(index))
            if entry["dtype"] != "BF16":
                raise ValueError(f"{name}: expected BF16, found {entry['dtype']}")
            start, end = entry["data_offsets"]
            file.seek(8 + size + start)
            bits = np.frombuffer(file.read(end - start), "<u2").astype(np.uint32) << 16
            yield name, bits.view(np.float32).reshape(entry["shape"])


def _interleave_rotary_rows(matrix: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Hugging Face keeps each head's rotary halves apart; llama.cpp wants them paired."""
    rows = np.arange(len(matrix)).reshape(heads, 2, -1).transpose(0, 2, 1)
    return matrix[rows.ravel()]


def _describe_model(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(writer: gguf.GGUFWriter, config: Mapping[str, Any], tokenizer: Mapping[str, Any]) -> None:
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    kind = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([kind.CONTROL if number in special else kind.NORMAL for number in range(len(vocabulary))])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(False)

"""The ways in which a person names a model on Hugging Face."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

STARTER = "HuggingFaceTB/SmolLM2-360M-Instruct"
# Their publisher offers these as safetensors, which `convert` turns into GGUF.
CONVERTED = (STARTER, "HuggingFaceTB/SmolLM2-135M-Instruct")
USUAL_QUANTIZATIONS = ("Q4_K_M", "Q4_K", "Q4_0", "Q5_K", "Q8_0")

_PART = r"\w[\w.+-]*"
_NAME = re.compile(
    rf"(?:(?:https://)?(?:huggingface\.co|hf\.co)/)?(?P<repository>{_PART}/{_PART})"
    rf"(?::(?P<quantization>{_PART})|(?:/(?:blob|resolve)/main)?/(?P<file>(?:{_PART}/)*{_PART}\.gguf)(?:\?.*)?|/?)",
    re.ASCII,
)
_SHARD = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


@dataclass(frozen=True, slots=True)
class HubName:
    repository: str
    quantization: str | None
    file: str | None


def parse_name(name: str) -> HubName | None:
    """`owner/repository`, with `:Q4_K_M` or `/file.gguf` after it, or the address of either's page."""
    found = _NAME.fullmatch(name)
    return HubName(**found.groupdict()) if found else None


def choose_file(files: Sequence[str], quantization: str | None) -> str | None:
    # A projector is the seeing half of a model, and cannot chat.
    models = sorted((file for file in files if file.endswith(".gguf") and "mmproj" not in file.lower()), key=len)
    for wanted in [quantization] if quantization else [*USUAL_QUANTIZATIONS, ""]:
        for file in models:
            if wanted.lower() in file.lower():
                return file
    return None


def shards(file: str) -> list[str]:
    """A large model comes in numbered files. llama.cpp is given the first and finds the others."""
    found = _SHARD.search(file)
    if not found:
        return [file]
    return [f"{file[: found.start()]}-{number:05}-of-{found[1]}.gguf" for number in range(1, int(found[1]) + 1)]

"""How a text model's makers say that it should be used, as sentence-transformers reads that from the model's files."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.encoders.hub import ModelFiles
from fewlabel.errors import FewlabelError

# A pooling turns token vectors, shaped (texts, tokens, width), into one vector per text.
POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "cls": lambda tokens: tokens[:, 0],
    "max": lambda tokens: tokens.max(axis=1),
    "mean": lambda tokens: tokens.mean(axis=1),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=1) / tokens.shape[1] ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, axis=1, weights=np.arange(1, tokens.shape[1] + 1)),
    "lasttoken": lambda tokens: tokens[:, -1],
}
ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "Identity": lambda rows: rows,
    "Tanh": np.tanh,
    "ReLU": lambda rows: np.maximum(rows, 0),
}
E5_NAME = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2)?")
LONGEST_PIECE = 2048  # The cost of attention grows with the square of the length.


@dataclass(frozen=True)
class Usage:
    """The defaults are how release 0.2.0 used every model, so its projects keep their features."""

    tokens: int = 256  # The most that the model takes at once.
    reads_all: bool = False  # Whether a longer text is read in pieces, or only as far as that.
    prompt: str = ""
    pools_prompt: bool = True
    lower_case: bool = False
    poolings: list[str] = field(default_factory=lambda: ["mean"])
    # Each step after the pooling is a dense layer's file and activation or, for scaling to unit length, neither.
    steps: list[list[str]] = field(default_factory=list)


def usage_of(files: ModelFiles) -> Usage:
    settings, options = files.json("sentence_bert_config.json"), dict[str, Any](steps=[])
    for module in files.json("modules.json"):
        kind, folder = module["type"].rpartition(".")[2], PurePosixPath(module["path"])
        if kind == "Pooling":
            options |= _pooling(files.json(str(folder / "config.json")))
        elif kind == "Dense":
            options["steps"].append(_dense(files, folder))
        elif kind == "Normalize":
            options["steps"].append([])
        elif kind != "Transformer":
            raise _unsupported(files, f"a module {kind}")
    tokens = settings.get("max_seq_length") or _longest_input(files)
    is_lower = bool(settings.get("do_lower_case"))
    return Usage(min(tokens, LONGEST_PIECE), reads_all=True, prompt=_prompt(files), lower_case=is_lower, **options)


def _pooling(config: dict[str, Any]) -> dict[str, Any]:
    """Older files have one flag for each pooling, such as pooling_mode_cls_token."""
    flagged = {re.sub(r"^pooling_mode_|(?<!len)_tokens?$", "", key) for key, is_set in config.items() if is_set is True}
    chosen = config.get("pooling_mode") or [name for name in POOLINGS if name in flagged] or "mean"
    return {
        "poolings": [chosen] if isinstance(chosen, str) else chosen,
        "pools_prompt": config.get("include_prompt", True),
    }


def _dense(files: ModelFiles, folder: PurePosixPath) -> list[str]:
    config = files.json(str(folder / "config.json"))
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in ACTIVATIONS or config.get("use_residual"):
        raise _unsupported(files, f"a dense layer with a residual or with {activation}")
    return [str(folder / "model.safetensors"), activation]


def _longest_input(files: ModelFiles) -> int:
    # RoBERTa's first two positions are not used.
    config = files.json("config.json")
    positions = config.get("max_position_embeddings", 512) - 2 * ("roberta" in config.get("model_type", ""))
    return int(min(positions, files.json("tokenizer_config.json").get("model_max_length") or 512))


def _prompt(files: ModelFiles) -> str:
    config = files.json("config_sentence_transformers.json")
    prompts = {name.casefold(): prompt for name, prompt in (config.get("prompts") or {}).items()}
    prompt = prompts.get((config.get("default_prompt_name") or "classification").casefold())
    return prompt or card_prompt(files.name)


def card_prompt(name: str) -> str:
    """The makers of E5 ask for their prompt in the model's card, and not in its files."""
    return "query: " if E5_NAME.fullmatch(Path(name).name) else ""


def _unsupported(files: ModelFiles, part: str) -> FewlabelError:
    return FewlabelError(f"The model {files.name} has {part}, which fewlabel cannot run. Choose another --encoder.")

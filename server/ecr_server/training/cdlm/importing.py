"""`ecr-server cdlm import`: a published checkpoint to a model folder."""

from pathlib import Path
from typing import Any

import torch

from ecr_server.errors import InvalidRequestError
from ecr_server.ranking.rankers.cdlm.pairs import MARKERS
from ecr_server.training.cdlm.families import BASE, FAMILIES, Family
from ecr_server.training.cdlm.loading import UNREADABLE, load_encoder, load_tokenizer, one_line
from ecr_server.training.cdlm.network import MAX_TOKENS, CrossEncoder, new_head

_TOKENIZER_FILES = ("tokenizer.json", "vocab.json")
_ADDED_BY_AVICLU = ["<m>", "</m>", "<g>"]  # in this order, which gives them their ids


def read_checkpoint(folder: Path, family_name: str | None, tokenizer_name: str | None) -> tuple[CrossEncoder, Any]:
    """The model and its tokenizer."""
    heads = [family.head_file for family in FAMILIES.values() if (folder / family.head_file).is_file()]
    if not (folder / "bert").is_dir() or not heads:
        raise InvalidRequestError(f"{folder} must hold the folder bert, and the file linear or linear.chkpt")
    has_tokenizer = any((folder / "bert" / name).exists() for name in _TOKENIZER_FILES)
    family = FAMILIES[family_name] if family_name else _family_of(folder, heads, has_tokenizer)
    encoder = load_encoder(str(folder / "bert"), family.pools_first_vector)
    if family.global_attention and encoder.config.model_type != "longformer":
        raise InvalidRequestError(f"the family {family.name} needs a Longformer, but {folder / 'bert'} is none")
    head, head_file = new_head(encoder.config.hidden_size, family), family.head_file if len(heads) > 1 else heads[0]
    try:
        head.load_state_dict(torch.load(folder / head_file, "cpu", weights_only=True))
    except (*UNREADABLE, TypeError) as error:
        raise InvalidRequestError(f"{folder / head_file} is not the weights of a head: {one_line(error)}") from None

    advice = "; name the one that it was trained with, with --tokenizer"
    if not (tokenizer_name or has_tokenizer or not family.has_tokenizer):
        raise InvalidRequestError(f"{folder / 'bert'} has no tokenizer{advice}")
    tokenizer = load_tokenizer(name := tokenizer_name or (str(folder / "bert") if has_tokenizer else BASE), advice)
    if not family.has_tokenizer:
        tokenizer.add_tokens(_ADDED_BY_AVICLU, special_tokens=True)
    if lacking := [marker for marker in MARKERS if marker not in tokenizer.get_vocab()]:
        raise InvalidRequestError(f"the tokenizer {name} lacks {', '.join(lacking)}{advice}")
    if len(tokenizer) != encoder.config.vocab_size:
        sizes = f"{len(tokenizer):,} tokens with the markers, but the model has {encoder.config.vocab_size:,}"
        raise InvalidRequestError(f"the tokenizer {name} has {sizes}{advice}")
    return CrossEncoder(encoder, head, family).eval(), tokenizer.backend_tokenizer


def trained_on(model: CrossEncoder) -> tuple[str, int]:
    """The context, and the most tokens of a pair, in its family's own code."""
    if model.family.name == "aviclu":
        return "document", MAX_TOKENS
    return ("document", 1024) if model.encoder.config.model_type == "longformer" else ("sentence", 512)


def _family_of(folder: Path, heads: list[str], has_tokenizer: bool) -> Family:
    """Both signs must agree: the wrong family would load cleanly, and score wrongly."""
    for family in FAMILIES.values():
        if heads == [family.head_file] and has_tokenizer == family.has_tokenizer:
            return family
    raise InvalidRequestError(f"the files in {folder} do not tell the family; give --family {' or '.join(FAMILIES)}")

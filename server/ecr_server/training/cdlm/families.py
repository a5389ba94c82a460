"""The two published families of checkpoint. Their weights have the same shapes, and mean different things."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ecr_server.ranking.rankers.cdlm.pairs import Layout


@dataclass(frozen=True)
class Family:
    name: str
    head_file: str
    has_tokenizer: bool
    activation: str  # of the head
    pools_first_vector: bool
    global_attention: bool
    layout: "Layout"


FAMILIES = {
    family.name: family
    for family in (
        Family("aviclu", "linear", False, "ReLU", False, True, "aviclu"),
        Family("ahmeshaf", "linear.chkpt", True, "Tanh", True, False, "ahmeshaf"),
    )
}
OURS = replace(FAMILIES["aviclu"], layout="plain")  # the paper's design, which `train` follows
BASE = "biu-nlp/cdlm"

"""The two published families of checkpoint. Their weights have the same shapes, and mean different things."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    name: str
    head_file: str
    has_tokenizer: bool
    activation: str  # of the head
    pools_first_vector: bool
    global_attention: bool
    positions_from_zero: bool


FAMILIES = {
    family.name: family
    for family in (
        Family("aviclu", "linear", False, "ReLU", False, True, False),
        Family("ahmeshaf", "linear.chkpt", True, "Tanh", True, False, True),
    )
}
OURS = FAMILIES["aviclu"]  # the paper's design, which `train` follows
BASE = "biu-nlp/cdlm"

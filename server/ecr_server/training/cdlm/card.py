"""The model card of a low-rank cross-encoder."""

from collections.abc import Sequence
from dataclasses import asdict

from ecr_server.ranking.rankers.cdlm.low_rank.folder import LowRankModel
from ecr_server.training.cdlm.recipe import CdlmRecipe
from ecr_server.training.corpora import TrainingCorpus, data_table
from ecr_server.training.output import settings_table, software


def low_rank_card(corpora: Sequence[TrainingCorpus], recipe: CdlmRecipe, model: LowRankModel) -> str:
    design, size = model.design, sum(values.nbytes for values in model.weights.values()) / 1e6
    shown = "steps", "batch_size", "learning_rate", "negatives_from", "language", "seed"
    lines = [
        "# Model card",
        "",
        "A cross-encoder for the ranker `cdlm` of ecr, which `learned` also asks for a second opinion. It gives the",
        f"probability that two mentions are of one event. It is CDLM's method on `{design.base}`, and",
        "not the weights that Caciularu et al. (2021) published.",
        "",
        f"Revision `{model.revision()}`, {size:.1f} MB, made by `ecr-server cdlm train --low-rank` with {software()}.",
        f"The first {design.lower_layers} layers read each sentence alone, unchanged. The next {design.upper_layers}"
        " read the pair, with low-rank changes.",
        "",
        "## Training data",
        "",
        *data_table(corpora),
        "",
        "Test data was left out. So was each corpus's dev split, or else every fourth topic, on which `learned` weighs",
        "this model's opinion. The corpora's credits and licences apply to this model.",
        "",
        "## Settings",
        "",
        *settings_table({name: value for name, value in asdict(recipe).items() if name in shown}),
        "",
        "## Limits",
        "",
        "It reads one sentence of each mention, and follows the language, genres and guidelines of the corpora above.",
        "Its probabilities are those of the training pairs, of which far more corefer than in a corpus.",
    ]
    return "\n".join(lines) + "\n"

"""The model card."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ecr_server.ranking.rankers.learned.model import revision_of
from ecr_server.training.corpora import TrainingCorpus, data_table
from ecr_server.training.learned.recipe import Recipe
from ecr_server.training.learned.stacking import FittedModel
from ecr_server.training.learned.trial import Comparison
from ecr_server.training.output import settings_table, software


def model_card(
    corpora: Sequence[TrainingCorpus], recipe: Recipe, stack: FittedModel, comparison: Comparison | None, folder: Path
) -> str:
    left_out = [f"- {part}" for chosen in corpora for part in chosen.parts if not part.used]
    choices = asdict(recipe.tuning) | {"language": recipe.language, "features left out": recipe.without or "none"}
    choices |= {"went on from revision": revision_of(recipe.start)} if recipe.start else {}
    size = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
    lines = [
        "# Model card",
        "",
        "A model for the ranker `learned` of ecr. For a new event mention, it gives the probability of each known",
        "event and of a new one, so that an annotator is asked few questions. Links that it makes alone need checking.",
        "",
        f"Revision `{revision_of(folder)}`, {size:.1f} MB, made by `ecr-server train` with {software()}.",
        f"It holds a low-rank adapter for `{recipe.tuning.encoder}` and two small networks,",
        f"and also reads `{recipe.context_encoder}` (layer {recipe.context_layer}) and `{recipe.text_encoder}`.",
        "",
        "## Training data",
        "",
        *data_table(corpora),
        "",
        *(["Left out:", "", *left_out] if left_out else ["Nothing was marked as test data, so nothing was left out."]),
        "",
        "Test data is known by a split key, or by the name of its file or folder. Whether other documents are in some",
        "test set was not checked. The corpora's credits and licences apply to this model.",
        "",
        "## Settings",
        "",
        *settings_table(choices),
        "",
        "## Calibration",
        "",
        f"On the training topics it expects {stack.predicted_links:,.0f} links, where there are {stack.true_links:,}.",
        "The networks were fitted to those topics, so measure effort on other ones, with `ecr-client simulate`.",
        *(["", comparison.verdict()] if comparison else []),
        "",
        "## Limits",
        "",
        "Its first guesses follow the language, genres and annotation guidelines of the corpora above; on others it",
        "needs answers to adapt. The links that it finds unlikely are not asked about, so a corpus built with it",
        "lacks those links more often than others.",
    ]
    return "\n".join(lines) + "\n"

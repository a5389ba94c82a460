"""The model card of a trigger model."""

from collections.abc import Sequence
from dataclasses import asdict

from ecr_server.training.corpora import TrainingCorpus
from ecr_server.training.output import settings_table, software
from ecr_server.training.triggers.recipe import TriggerRecipe


def trigger_card(corpora: Sequence[TrainingCorpus], recipe: TriggerRecipe, sentences: int) -> str:
    lines = [
        "# Model card",
        "",
        "A model for `ecr-client corpus mark`. It proposes the words that name events, for a person to confirm.",
        "",
        f"Made by `ecr-server triggers train` with {software()}.",
        f"It holds a low-rank adapter for `{recipe.encoder}`, and a linear layer that tags each word.",
        "",
        "## Training data",
        "",
        *(f"- {'Read' if part.used else 'Left out'} {part}" for chosen in corpora for part in chosen.parts),
        "",
        f"It learned from the {sentences:,} sentences that have a trigger.",
        "The corpora's credits and licences apply to it.",
        "",
        "## Settings",
        "",
        *settings_table({name: value for name, value in asdict(recipe).items() if name != "splits"}),
        "",
        "## Limits",
        "",
        "What counts as an event follows the guidelines of the corpora above. It has seen no sentence without an",
        "event, so it may propose one where there is none.",
    ]
    return "\n".join(lines) + "\n"

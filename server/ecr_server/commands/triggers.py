"""`ecr-server triggers`."""

import functools
from pathlib import Path
from typing import Any

import click

from ecr.extras import needs_extra
from ecr_server.training.triggers.recipe import TriggerRecipe


@click.group(context_settings={"show_default": True})
def triggers() -> None:
    """Make a model for `ecr-client corpus mark`."""


@triggers.command()
@click.argument("corpora", nargs=-1, required=True, type=Path)
@click.option("--out", required=True, type=Path, help="A new folder for the model and its card.")
@click.option("--split", "splits", multiple=True, help="Train on this split only.  [default: all but test]")
@click.option("--encoder", default=TriggerRecipe.encoder, help="Hub name or folder of the encoder to tune.")
@click.option("--layer", type=click.IntRange(1), default=TriggerRecipe.layer, help="The last layer that is used.")
@click.option("--language", default=TriggerRecipe.language, help="The text's language, as an ISO 639-1 code.")
@click.option("--passes", type=click.FloatRange(0, min_open=True), default=TriggerRecipe.passes)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0)
def train(corpora: tuple[Path, ...], out: Path, **choices: Any) -> None:
    """Learn from the marked triggers of CORPORA, less their test splits. They need no clusters."""
    with needs_extra("server,train"):
        from ecr_server.training.triggers.train import train_triggers

    train_triggers(corpora, out, TriggerRecipe(**choices), functools.partial(click.echo, err=True))
    click.echo(f"wrote {out}; serve it with ECR_TRIGGER_MODEL={out}")

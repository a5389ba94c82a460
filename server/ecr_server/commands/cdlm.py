"""`ecr-server cdlm`."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ecr.extras import needs_extra
from ecr_server.commands.flags import with_settings
from ecr_server.settings import Settings
from ecr_server.training.cdlm.families import FAMILIES
from ecr_server.training.cdlm.recipe import LOW_RANK, CdlmRecipe

_CONTEXTS = click.Choice(["document", "sentence"])
_LENGTHS = click.IntRange(32, 4096)

_out_option = click.option("--out", required=True, type=Path, help="A new folder for the model.")
_fp16_option = click.option("--fp16", is_flag=True, hidden=True, expose_value=False)  # every model now has fp16


@click.group(context_settings={"show_default": True})
def cdlm() -> None:
    """Make a model for the ranker `cdlm`."""


@cdlm.command("import")
@click.argument("checkpoint", type=Path)
@_out_option
@click.option("--family", type=click.Choice(list(FAMILIES)), help="Where the files do not tell it.")
@click.option("--tokenizer", help="Hub name or folder, where the checkpoint has none.")
@click.option("--context", type=_CONTEXTS, help="What is read of a mention.  [default: as in the family's code]")
@click.option("--max-tokens", type=_LENGTHS, help="For a pair.  [default: as in the family's code]")
@_fp16_option
def import_checkpoint(
    checkpoint: Path, out: Path, family: str | None, tokenizer: str | None, context: str | None, max_tokens: int | None
) -> None:
    """Convert a published CHECKPOINT folder, and check it against PyTorch."""
    with needs_extra("server,train"):
        from ecr_server.training.cdlm.importing import read_checkpoint, trained_on
        from ecr_server.training.cdlm.writing import write_model
        from ecr_server.training.output import require_new_folder

    require_new_folder(out)
    model, its_tokenizer = read_checkpoint(checkpoint, family, tokenizer)
    click.echo(f"family {model.family.name}")
    its_context, its_length = trained_on(model)
    _announce(out, write_model(model, its_tokenizer, out, context or its_context, max_tokens or its_length))


def _recipe_option(
    flag: str, explanation: str = "", **more: Any
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Its default depends on --low-rank."""
    name = flag.removeprefix("--").replace("-", "_")
    defaults = f"[default: {getattr(CdlmRecipe, name)}; with --low-rank, {getattr(LOW_RANK, name)}]"
    return click.option(flag, help=f"{explanation}  {defaults}".strip(), **more)


@cdlm.command()
@click.argument("corpora", nargs=-1, required=True, type=Path)
@_out_option
@click.option("--low-rank", is_flag=True, help="Train a model like the shipped one: small, and quick on a CPU.")
@_recipe_option("--base", "Hub name or folder of a Longformer or a RoBERTa.")
@click.option("--split", "splits", multiple=True, help="Train on this split only.  [default: all but test]")
@_recipe_option("--context", "What is read of a mention.", type=_CONTEXTS)
@click.option("--max-tokens", type=_LENGTHS, default=CdlmRecipe.max_tokens, help="For a pair.")
@_recipe_option("--steps", type=click.IntRange(1))
@_recipe_option("--batch-size", type=click.IntRange(1))
@_recipe_option("--learning-rate", type=click.FloatRange(0, 1, min_open=True))
@_recipe_option("--negatives-from", "The ranker that finds the hard negatives.")
@click.option("--language", default=CdlmRecipe.language, help="The text's language, as an ISO 639-1 code.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0)
@click.option("--checkpoint-every", type=click.IntRange(1), default=200, help="In steps.")
@_fp16_option
@with_settings("device", "threads", "model_dir", "cache_dir")
def train(settings: Settings, corpora: tuple[Path, ...], out: Path, checkpoint_every: int, **choices: Any) -> None:
    """Fine-tune on labelled CORPORA, less their test splits. The same command resumes a run that was stopped."""
    given = {name: value for name, value in choices.items() if value is not None}
    recipe = replace(LOW_RANK if choices["low_rank"] else CdlmRecipe(), **given)
    if recipe.low_rank and recipe.context != "sentence":
        raise click.UsageError("a low-rank model reads sentences; leave out --context or --low-rank")
    with needs_extra("server,train"):
        from ecr_server.training.cdlm.fine_tuning import train_cdlm

    report = functools.partial(click.echo, err=True)
    _announce(out, train_cdlm(corpora, out, recipe, settings, checkpoint_every, report))


def _announce(out: Path, error: float) -> None:
    click.echo(f"wrote {out}, within {error:.1g} of PyTorch; serve it with ECR_CDLM_MODEL={out}")

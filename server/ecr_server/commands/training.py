"""`ecr-server train` and `ecr-server idf`."""

import functools
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ecr.extras import needs_extra
from ecr.outputs import OutputFile
from ecr_server.commands.flags import with_settings
from ecr_server.settings import Settings
from ecr_server.training.learned.recipe import Recipe, Tuning

_SHIPPED = "shipped"
_FIXED_BY_A_START = "encoder", "context_encoder", "context_layer", "text_encoder", "without"

_report = functools.partial(click.echo, err=True)


@click.command()
@click.argument("corpora", nargs=-1, required=True, type=Path)
@click.option("--out", required=True, type=OutputFile(), help="The table to write.")
@with_settings("bert_encoder", "bert_layer", "model_dir")
def idf(settings: Settings, corpora: tuple[Path, ...], out: Path) -> None:
    """Make an IDF table for `bert` from the sentences of CORPORA, less their test splits."""
    with needs_extra("eval,server"):
        from ecr_server.training.idf import build_idf_table

    sentences = build_idf_table(corpora, out, settings, _report)
    click.echo(f"counted {sentences:,} sentences into {out}")


@click.command()
@click.argument("corpora", nargs=-1, type=Path)
@click.option("--out", required=True, type=Path, help="A new folder for the model and its card.")
@click.option("--project", "project_names", metavar="NAME", multiple=True, help="Also learn from what is placed in it.")
@click.option("--from", "start", metavar="shipped|FOLDER", help="Go on from this model. Best for a small corpus.")
@click.option("--split", "splits", multiple=True, help="Train on this split only.  [default: all but test]")
@click.option("--encoder", default=Tuning.encoder, show_default=True, help="Hub name or folder of the encoder to tune.")
@click.option("--context-encoder", default=Recipe.context_encoder, show_default=True, help="Reads triggers, untuned.")
@click.option("--context-layer", type=click.IntRange(1), default=Recipe.context_layer, show_default=True)
@click.option("--text-encoder", default=Recipe.text_encoder, show_default=True, help="Reads whole sentences, untuned.")
@click.option("--language", help="The text's language, as an ISO 639-1 code.  [default: detected]")
@click.option("--passes", type=click.FloatRange(0), default=Tuning.passes, show_default=True, help="Passes of tuning.")
@click.option("--without", metavar="PATTERN", help="Leave out the features whose names match.")
@click.option(
    "--second-opinion/--no-second-opinion", default=True, help="For English: weigh the cross-encoder's opinion."
)
@click.option("--compare/--no-compare", default=True, help="With the model of --from, or else the shipped one.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
@click.option("--work-dir", type=Path, help="Keep the tuned adapters here, so that a repeated run reuses them.")
@click.option("--dry-run", is_flag=True, help="List what would be read and left out, and stop.")
@with_settings("model_dir", "cache_dir", "database", "threads")
def train(
    settings: Settings,
    corpora: tuple[Path, ...],
    project_names: tuple[str, ...],
    out: Path,
    start: str | None,
    language: str | None,
    work_dir: Path | None,
    encoder: str,
    passes: float,
    seed: int,
    dry_run: bool,
    **choices: Any,
) -> None:
    """Train and calibrate the ranker `learned` on labelled CORPORA, less their test splits.

    It ends by saying whether the new model needs fewer questions than the one that you have.
    """
    if not corpora and not project_names:
        raise click.UsageError("give CORPORA, or a --project")
    source_of = click.get_current_context().get_parameter_source
    if start and (given := [name for name in _FIXED_BY_A_START if source_of(name) is not ParameterSource.DEFAULT]):
        raise click.UsageError(
            f"with --from, the model's own encoders and features stay; drop --{given[0].replace('_', '-')}"
        )
    with needs_extra("eval,server"):
        from ecr.language import language_of_texts
        from ecr_server.ranking.rankers.learned.model import shipped_for
        from ecr_server.training.corpora import data_table, training_corpora
        from ecr_server.training.projects import project_corpus

    projects = {name: project_corpus(name, settings.database) for name in project_names}
    chosen = training_corpora(corpora, choices["splits"], _report, projects)
    if dry_run:
        click.echo("\n".join(data_table(chosen)))
        return
    language = (language or language_of_texts([entry.document.text for one in chosen for entry in one.corpus])).lower()
    _report(f"language: {language}")
    folder = shipped_for(language) if start == _SHIPPED else Path(start) if start else None
    recipe = Recipe(Tuning(encoder, passes=passes, seed=seed), language=language, start=folder, **choices)
    with needs_extra("server,train"):
        from ecr_server.training.learned.train import train

    comparison = train(chosen, out, recipe, settings, work_dir, _report)
    click.echo(f"wrote {out}; serve it with ECR_LEARNED_MODEL={out}")
    if comparison:
        click.echo(comparison.verdict())

"""`ecr-client corpus`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ecr_client.commands.shared import OutputFile, grouping_option, json_option, print_json, split_option

if TYPE_CHECKING:
    from ecr_eval.corpus import Grouping


@click.group()
def corpus() -> None:
    """Fetch, count and convert corpora."""


@corpus.command()
@click.argument("name", type=click.Choice(["ecbplus", "gvc"], case_sensitive=False))
@click.option("--out", type=Path, help="The folder to fill.  [default: NAME]")
@click.option("--mirror", metavar="URL", help="A server with the layout of raw.githubusercontent.com.")
def fetch(name: str, out: Path | None, mirror: str | None) -> None:
    """Download a corpus from its official repository."""
    from ecr_client.fetch import CORPORA, fetch_corpus

    folder = out or Path(name)
    mentions = fetch_corpus(name, folder, mirror).mention_count
    click.echo(f"{folder}: {mentions:,} mentions. {CORPORA[name].credit}")


@corpus.command()
@click.argument("path", metavar="CORPUS", type=Path)
@split_option
@grouping_option
@json_option
def stats(path: Path, split: str | None, grouping: "Grouping", as_json: bool) -> None:
    """Count topics, documents, mentions, clusters and pairs, for each split."""
    from ecr_eval.corpus import read_corpus, stats_by_split
    from ecr_eval.tables import stats_table

    counts = stats_by_split(read_corpus(path, split, grouping))
    if as_json:
        print_json({name: asdict(own) for name, own in counts.items()})
    else:
        click.echo(stats_table(counts))


@corpus.command()
@click.argument("path", metavar="CORPUS", type=Path)
@click.argument("out", type=OutputFile(".jsonl", ".conll", ".csv"))
@split_option
@grouping_option
def convert(path: Path, out: Path, split: str | None, grouping: "Grouping") -> None:
    """Write a corpus to OUT, as .jsonl (the project's format), .conll (CoNLL-2012) or .csv."""
    from ecr_eval.corpus import read_corpus, write_corpus

    if out.exists() and out.samefile(path):
        raise click.ClickException(f"{out} is the corpus itself; choose another name")
    converted = read_corpus(path, split, grouping)
    write_corpus(converted, out)
    click.echo(f"{out}: {len(converted.entries):,} documents, {converted.mention_count:,} mentions")

"""`ecr-client estimate`."""

from pathlib import Path

import click

from ecr_client.commands import shared
from ecr_client.commands.connection import Connection, server_options
from ecr_client.commands.corpus_options import Reader, reading_options


@click.command()
@click.argument("path", metavar="CORPUS", type=Path)
@reading_options
@click.option(
    "--recall", "recalls", type=shared.RECALL, multiple=True, default=(0.9, 0.95, 0.97, 0.99), show_default=True
)
@click.option("--seconds", type=click.FloatRange(0, 3600), default=10, show_default=True, help="Time for one question.")
@shared.language_option
@server_options
@shared.json_option
def estimate(
    path: Path,
    read: Reader,
    recalls: tuple[float, ...],
    seconds: float,
    language: str,
    connection: Connection,
    as_json: bool,
) -> None:
    """Estimate the questions and hours that annotating CORPUS will take. It needs no labels, and reads none."""
    with connection.opening() as connect:
        from ecr_eval import simulation
        from ecr_eval.tables import estimate_table

        corpus = read(path)
        with shared.progress_bar(corpus.mention_count) as progress:
            estimates = simulation.estimate(connect(), corpus, recalls, seconds, language, progress)
    if as_json:
        counts = {"mentions": corpus.mention_count, "topics": len(corpus.topics())}
        shared.print_json({"corpus": counts, "seconds": seconds, "estimates": [own._asdict() for own in estimates]})
    else:
        click.echo(
            f"{corpus.mention_count:,} mentions, at {seconds:g} seconds a question\n\n{estimate_table(estimates)}"
        )

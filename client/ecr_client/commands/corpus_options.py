"""The options of every command that reads or writes a corpus."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from ecr_client.commands.connection import Command
from ecr_client.commands.shared import OutputFile, column_option

if TYPE_CHECKING:
    from ecr_eval.corpus import Corpus

_GROUPINGS = ("auto", "topic", "subtopic", "folder", "similarity", "none")
_WRITTEN = (".jsonl", ".csv", ".conll", ".conllu", ".zip", "label-studio.json")

corpus_out: Callable[[Command], Command] = click.argument("out", type=OutputFile(*_WRITTEN))
layer_option = click.option("--layer", default="", help="INCEpTION: the layer of the events.")
feature_option = click.option("--feature", default="", help="INCEpTION: the feature that names their clusters.")


class Reader(NamedTuple):
    choices: dict[str, Any]

    def __call__(self, path: Path, texts: bool = False) -> "Corpus":
        from ecr_eval.corpus import read_corpus

        corpus = read_corpus(path, texts=texts, **self.choices)
        click.echo("\n".join(corpus.account), err=True)
        return corpus


def write_and_report(corpus: "Corpus", out: Path, read: Reader) -> None:
    from ecr_eval.corpus import write_corpus

    counts, *remarks = write_corpus(corpus, out, layer=read.choices["layer"], feature=read.choices["feature"])
    click.echo(counts)
    for line in remarks:
        click.echo(line, err=True)


def reading_options(command: Command) -> Command:
    """Passes the command `read`."""

    @click.option("--split", metavar="train|dev|test", help="Use only this split.")
    @click.option(
        "--group-by",
        "grouping",
        type=click.Choice(_GROUPINGS, case_sensitive=False),
        default="auto",
        help="What to compare mentions within. auto: the corpus's subtopics or topics, if it has any.",
    )
    @column_option("sentence, trigger, start, word number, occurrence, document, mention, cluster, topic, split")
    @layer_option
    @feature_option
    @click.option("--label", "labels", multiple=True, help="Only spans with this label are events; * is any text.")
    @click.option("--entities", is_flag=True, help="The mentions to link are of entities, not of events.")
    @click.option("--user", default="", help="Whose annotations to read, of several people's; * is everyone's.")
    @functools.wraps(command)
    def run(**values: Any) -> None:
        names = "split", "grouping", "columns", "layer", "feature", "labels", "entities", "user"
        choices = {name: values.pop(name) for name in names}
        command(read=Reader(choices), **values)

    return run

"""From what a user gives, a corpus or plain texts, to mentions in a known language."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import click

from ecr_client.client import Client
from ecr_client.commands.corpus_options import Reader
from ecr_client.commands.shared import progress_bar

if TYPE_CHECKING:
    from ecr_eval.corpus import Corpus, Entry


def language_for(corpus: "Corpus", given: str) -> str:
    """It says so when it has found another language than English."""
    from ecr_eval.corpus.language import detected_language, language_remark

    if given:
        return given
    if remark := language_remark(language := detected_language(corpus)):
        click.echo(remark, err=True)
    return language


def marked(client: Client, corpus: "Corpus", language: str, known: Mapping[str, "Entry"] | None = None) -> "Corpus":
    from ecr_eval.marking import mark_corpus

    with progress_bar(len(corpus.entries)) as progress:
        corpus = mark_corpus(client, corpus, language, progress, known)
    click.echo(f"A model has proposed {corpus.mention_count:,} triggers.", err=True)
    return corpus


def with_mentions(corpus: "Corpus", read: Reader, client: Client, language: str, project: str = "") -> "Corpus":
    """The corpus, or for plain texts, the model's proposals. Those that `project` already holds are not made anew."""
    from ecr_client.projects import proposals_in
    from ecr_eval.corpus.read import is_plain_text

    if not is_plain_text(corpus):
        return corpus
    if read.choices["entities"]:
        raise click.UsageError("the model proposes only events; --entities needs a corpus with marked mentions")
    return marked(client, corpus, language, proposals_in(client, project) if project else None)

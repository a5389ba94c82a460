"""`ecr-client page`, and the options of every command that serves HTTP."""

import functools
import getpass
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import click

from ecr.extras import needs_extra
from ecr.v1.annotation_pb2 import Seat
from ecr_client.commands import shared
from ecr_client.commands.connection import PEM, Command, Connection, project_options

if TYPE_CHECKING:
    from ecr_client.web.site import Site


def site_options(default_port: int, only_ranks: bool = False) -> Callable[[Command], Command]:
    """Passes the command `open_site`, which takes a connection."""

    def decorate(command: Command) -> Command:
        @click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback, needs tokens and TLS.")
        @click.option("--port", type=click.IntRange(0, 65535), default=default_port, show_default=True)
        @click.option("--tls-cert", type=PEM, help="Serve HTTPS with this certificate chain.")
        @click.option("--tls-key", type=PEM, help="Its private key.")
        @click.option("--behind-tls-proxy", is_flag=True, help="Serve plain HTTP, since a proxy adds TLS.")
        @functools.wraps(command)
        def run(connection: Connection, **values: Any) -> None:
            where = {name: values.pop(name) for name in ("host", "port", "tls_cert", "tls_key", "behind_tls_proxy")}
            with needs_extra("annotate"):
                from ecr_client.web.site import Site

            @contextmanager
            def open_site() -> Iterator[Site]:
                with connection.client() as client, closing(Site(client, **where, only_ranks=only_ranks)) as site:
                    yield site

            command(open_site=open_site, **values)

        return run

    return decorate


def page_options(command: Command) -> Command:
    for option in (
        site_options(8750),
        project_options,
        click.option("--browser/--no-browser", default=True, help="Open the page.  [default: yes]"),
        click.option("--annotator", help="Your name.  [default: your token's, or your login]"),
    ):
        command = option(command)
    return command


def own_seat(site: "Site", project: str, annotator: str | None) -> Seat:
    return Seat(project=project, annotator=annotator or site.client.info().caller.name or getpass.getuser())


def serve_page(site: "Site", seat: Seat, browser: bool) -> None:
    from ecr_client.page.app import page_routes
    from ecr_client.web.browser import opened_in_browser

    if seat.project:
        done = site.client.progress(seat).progress
        click.echo(f"project {seat.project!r}: {done.placed:,} of {done.mentions:,} done")
    click.echo(f"Every answer is saved at once. Ctrl-C stops. The page is at {site.link}")
    with opened_in_browser(site.link) if browser else nullcontext():
        site.serve(page_routes(site, seat))


@click.command()
@project_options
@site_options(8750)
def page(open_site: "shared.Opener[Site]") -> None:
    """Serve the page for all projects, and for a whole team: each person signs in with their own token."""
    with open_site() as site:
        serve_page(site, Seat(), browser=False)

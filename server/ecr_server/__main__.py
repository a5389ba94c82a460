"""`python -m ecr_server` is `ecr-server`."""

from ecr_server.cli import main

main(prog_name="ecr-server")

"""`python -m ecr_client` is `ecr-client`."""

from ecr_client.cli import main

main(prog_name="ecr-client")

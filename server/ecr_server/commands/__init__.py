"""The subcommands of `ecr-server`. They import the heavy parts only when they run."""

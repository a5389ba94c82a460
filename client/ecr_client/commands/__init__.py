"""The subcommands of `ecr-client`: thin shells over the SDK and ecr_eval."""

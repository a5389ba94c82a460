"""Generated messages and stubs of the package ecr.v1."""

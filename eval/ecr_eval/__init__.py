"""Corpus formats, simulation, metrics and reports. Nothing here opens a channel."""

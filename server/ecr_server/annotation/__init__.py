"""Annotation projects: their state as a replay of the log, and the questions to ask."""

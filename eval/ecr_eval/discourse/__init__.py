"""Discourse relations with confidence, after López Cortez and Jacobs (2023)."""

from ecr_eval.discourse.analysis import Options, analyze
from ecr_eval.discourse.example import synthetic_study
from ecr_eval.discourse.reading import read_study
from ecr_eval.discourse.study import Annotation, Study, read_taxonomy

__all__ = ["Annotation", "Options", "Study", "analyze", "read_study", "read_taxonomy", "synthetic_study"]

"""A project's settings: their defaults and their checks."""

from copy import deepcopy

from ecr import limits
from ecr.v1 import project_pb2
from ecr.v1.project_pb2 import ProjectSettings
from ecr.v1.ranking_pb2 import Pruning
from ecr_server.annotation.discourse.dialogues import complete_taxonomy
from ecr_server.annotation.ranker_link import RankerLink
from ecr_server.errors import InvalidRequestError
from ecr_server.ranking.rankers.options import Options
from ecr_server.rpc.checks import check_count

_DEFAULT_RECALL, _DEFAULT_K = 0.97, 5


def completed(given: ProjectSettings, link: RankerLink) -> ProjectSettings:
    settings = deepcopy(given)
    if settings.HasField("discourse"):
        complete_taxonomy(settings.discourse)
        return ProjectSettings(discourse=settings.discourse)
    settings.ranker.name = link.rankers.name_of(settings.ranker.name)
    settings.ranker.language = Options.of(settings.ranker).language
    if not settings.pruning.ListFields():
        calibrated = link.rankers.is_calibrated(settings.ranker.name)
        settings.pruning.CopyFrom(Pruning(recall=_DEFAULT_RECALL) if calibrated else Pruning(top_k=_DEFAULT_K))
    if settings.teamwork not in project_pb2.Teamwork.values():
        raise InvalidRequestError(f"unknown teamwork; choose from {', '.join(project_pb2.Teamwork.keys())}")
    settings.teamwork = settings.teamwork or project_pb2.TEAMWORK_SHARED
    check_count(len(settings.apart_by), limits.ID_CHARACTERS, "characters of a field's name")
    _check_budget(settings.pruning)
    if settings.pruning.HasField("budget") and settings.teamwork == project_pb2.TEAMWORK_INDEPENDENT:
        raise InvalidRequestError(
            "a budget needs a shared project: independent annotators would agree on the model's links"
        )
    link.try_out(settings)  # the ranker cannot be changed later, so one that could never rank is refused now
    return settings


def check_pruning(settings: ProjectSettings, pruning: Pruning, link: RankerLink) -> None:
    if not pruning.ListFields():
        raise InvalidRequestError("the new pruning needs a recall, a top_k, a min_score or a budget")
    _check_budget(pruning)
    if pruning.HasField("budget") != settings.pruning.HasField("budget"):
        raise InvalidRequestError(
            "a project has a budget from its start, or never; to change over, export it and start another project "
            "from that file with --keep-clusters"
        )
    link.try_out(ProjectSettings(ranker=settings.ranker, pruning=pruning))


def _check_budget(pruning: Pruning) -> None:
    if pruning.HasField("budget") and (pruning.budget < 0 or len(pruning.ListFields()) > 1):
        raise InvalidRequestError("a budget is 0 or more questions, and goes with no recall, top_k or min_score")


def check_same(name: str, settings: ProjectSettings, wanted: ProjectSettings) -> None:
    """Only what is set in `wanted` counts."""
    merged = deepcopy(settings)
    if wanted.discourse.taxonomy:
        merged.discourse.Clear()  # a merge would append
    merged.MergeFrom(wanted)
    if merged != settings:
        only_pruning = merged.pruning != settings.pruning
        advice = "change the recall or the budget with `ecr-client project set`" if only_pruning else "name a new one"
        raise InvalidRequestError(f"the project {name!r} has other settings; drop them, or {advice}")

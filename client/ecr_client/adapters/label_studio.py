"""A machine-learning back end for Label Studio. It suggests an event's name for each span of a task."""

import secrets
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from ecr.documents import InputError
from ecr.v1.document_pb2 import Document, Mention
from ecr.v1.ranking_pb2 import RankerSettings
from ecr_client.adapters.label_studio_memory import Memory, Saved
from ecr_client.adapters.requests import read_request
from ecr_client.adapters.suggestions import Annotated, Suggester
from ecr_client.client import Client
from ecr_client.errors import UnauthenticatedError
from ecr_eval.corpus.label_studio import Annotation, Task, region_results, submitted, text_of
from ecr_eval.corpus.layers import CLUSTER_FEATURE

_CANDIDATES = 3

Json = dict[str, Any]


class _Setup(msgspec.Struct):
    project: str
    schema: str = ""


class _Predict(msgspec.Struct):
    project: str
    tasks: list[Task]


class _Project(msgspec.Struct):
    id: int
    created_at: datetime


class _Id(msgspec.Struct):
    id: int


class _Webhook(msgspec.Struct):
    action: str
    project: _Project | None = None
    task: Task | list[Task] = []
    annotation: Annotation | list[Annotation] = []
    tasks: list[_Id] = []
    annotations: list[_Id] = []


class _Backend:
    def __init__(self, client: Client, ranker: RankerSettings, memory: Memory) -> None:
        self._client = client
        self._ranker = ranker
        self._memory = memory

    def setup(self, request: _Setup) -> Json:
        if not all(f'name="{name}"' in request.schema.replace("'", '"') for name in ("text", "label", CLUSTER_FEATURE)):
            raise InputError(
                "the project needs the labelling configuration of `ecr-client label-studio --configuration`"
            )
        return {"model_version": self._memory.version(request.project)}

    def predict(self, request: _Predict) -> Json:
        """A task comes with all its annotations, which makes up for any webhook that was missed."""
        done = [(task, [_saved(task, each) for each in submitted(task.annotations or ())]) for task in request.tasks]
        self._memory.keep_only(request.project, [(task.id, [each.id for each in its]) for task, its in done])
        self._memory.save(request.project, [each for _, its in done for each in its])
        version = self._memory.version(request.project)
        latest = (its[-1] if its else _saved(task, None) for task, its in done)
        return {"results": [self._suggest(request.project, task) | {"model_version": version} for task in latest]}

    def webhook(self, request: _Webhook) -> Json:
        if not request.project:
            return {}
        project = f"{request.project.id}.{int(request.project.created_at.timestamp())}"  # as in the other requests
        if request.action == "TASKS_DELETED":
            self._memory.keep_only(project, [(task.id, []) for task in request.tasks])
        elif request.action == "ANNOTATIONS_DELETED":
            self._memory.forget_annotations(project, [annotation.id for annotation in request.annotations])
        else:
            tasks = request.task if isinstance(request.task, list) else [request.task]
            changed = request.annotation if isinstance(request.annotation, list) else [request.annotation]
            self._memory.forget_annotations(project, [each.id for each in changed if each.was_cancelled])
            pairs = zip(tasks, changed, strict=False)
            self._memory.save(project, [_saved(task, each) for task, each in pairs if not each.was_cancelled])
        return {}

    def _suggest(self, project: str, task: Saved) -> Json:
        """The score is that of the least sure suggestion, so that tasks can be sorted by doubt."""
        document, named = task.annotated
        if len(named) < len(document.mentions):
            documents = self._memory.topic(project, task.topic) | {task.task: task.annotated}
            suggester = Suggester(self._client, self._ranker, list(documents.values()))
        results: list[Json] = []
        score = 1.0
        for number, mention in enumerate(document.mentions, start=1):
            name, remarks = named.get(mention.id, ""), []
            if not name:
                chances = {c.cluster_id: c.score for c in suggester.best(mention.id, _CANDIDATES)}
                remarks = [f"{cluster}: {chance:.0%}" for cluster, chance in chances.items()]
                new_name = f"{' '.join(document.text[mention.start : mention.end].split())} {task.task}.{number}"
                chances.setdefault(new_name, 1 - sum(chances.values()))
                name = max(chances, key=chances.__getitem__)
                suggester.clusters.add(name, mention.id)
                score = min(score, chances[name])
            region = region_results(document.text, mention.id.partition(":")[2], mention.start, mention.end, name)
            results += [result | {"meta": {"text": ["; ".join(remarks)]}} for result in region] if remarks else region
        return {"result": results, "score": score}


def _saved(task: Task, annotation: Annotation | None) -> Saved:
    text, clusters = text_of(f"task {task.id}", task, annotation), {}
    document = Document(id=str(task.id), text=text.text)
    for span in sorted(text.spans, key=lambda span: (span.start, span.end)):
        if span.start >= 0 and span.end <= len(text.text) and text.text[span.start : span.end].strip():
            document.mentions.append(Mention(id=f"{task.id}:{span.key}", start=span.start, end=span.end))
            if cluster := span.features.get(CLUSTER_FEATURE):
                clusters[document.mentions[-1].id] = cluster
    annotation = annotation or Annotation()
    return Saved(annotation.id, task.id, text.topic, annotation.updated_at, Annotated(document, clusters))


def label_studio_routes(client: Client, ranker: RankerSettings, memory: Memory) -> Sequence[BaseRoute]:
    """Label Studio sends its webhooks without credentials, so the secret is the path's first part."""
    backend = _Backend(client, ranker, memory)

    def admit(request: Request) -> None:
        if not secrets.compare_digest(request.path_params["secret"].encode(), memory.secret.encode()):
            raise UnauthenticatedError("use the whole URL that `ecr-client label-studio` prints")

    def route(handle: Callable[[Any], Json], shape: type[msgspec.Struct]) -> Route:
        async def endpoint(request: Request) -> Response:
            admit(request)
            parsed = await read_request(request, shape, "Label Studio")
            return JSONResponse(await run_in_threadpool(handle, parsed))

        return Route(f"/{{secret}}/{handle.__name__}", endpoint, methods=["POST"])

    async def health(request: Request) -> Response:
        admit(request)
        return JSONResponse({"status": "UP"})

    posts = route(backend.setup, _Setup), route(backend.predict, _Predict), route(backend.webhook, _Webhook)
    return Route("/{secret}/health", health), *posts

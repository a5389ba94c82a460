"""The page's server: its files, and the annotation service as JSON for one project."""

import io
from pathlib import Path
from typing import Any
from urllib.parse import quote

from google.protobuf import json_format
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ecr.v1 import annotation_pb2 as pb
from ecr_client import projects
from ecr_client.call import Call
from ecr_client.client import Client
from ecr_client.ranking_calls import PREPARE_TIMEOUT
from ecr_client.status import as_json, status_of
from ecr_client.web import body_of, failure, guarded_app

_REQUESTS: dict[str, Any] = {
    request.__name__.removesuffix("Request"): request
    for request in (
        pb.NextQuestionRequest,
        pb.AnswerQuestionRequest,
        pb.UndoRequest,
        pb.MoveMentionsRequest,
        pb.MergeClustersRequest,
        pb.SearchClustersRequest,
        pb.GetMentionRequest,
        pb.GetProgressRequest,
        pb.StartReviewRequest,
        pb.StartAuditRequest,
        pb.NextItemRequest,
        pb.LabelItemRequest,
    )
}


def page_app(client: Client, home: pb.Seat) -> Starlette:
    """`home` gives the project, and the name that the page starts with."""

    def seat(request: Request) -> Response:
        return JSONResponse(as_json(home))

    def status(request: Request) -> Response:
        return JSONResponse(status_of(client, home.project))

    async def call(request: Request) -> Response:
        if (method := request.path_params["method"]) not in _REQUESTS:
            return failure(404, f"unknown method; choose from {', '.join(_REQUESTS)}")
        try:
            message = json_format.Parse(await body_of(request), _REQUESTS[method]())
        except (json_format.ParseError, UnicodeDecodeError) as error:
            return failure(400, str(error))
        message.seat.project = home.project
        return JSONResponse(await run_in_threadpool(client.send, Call.of(method, message, as_json, PREPARE_TIMEOUT)))

    def export(request: Request) -> Response:
        kind = request.path_params["format"]
        annotator = request.query_params.get("annotator")
        own = (
            pb.Seat(project=home.project, annotator=annotator)
            if annotator
            else projects.final_seat(client, home.project)
        )
        projects.export(client, own, kind, text := io.StringIO(newline=""))
        name = f"{home.project}{f'-{annotator}' if annotator else ''}.{'log.jsonl' if kind == 'log' else kind}"
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
        return Response(text.getvalue(), headers=headers, media_type="application/octet-stream")

    return guarded_app(
        [
            Route("/api/seat", seat),
            Route("/api/status", status),
            Route("/api/{method}", call, methods=["POST"]),
            Route("/export/{format}", export),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
    )

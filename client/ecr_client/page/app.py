"""The page's server: its files, and the annotation service as JSON."""

import io
import mimetypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from google.protobuf import json_format
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from ecr import limits
from ecr.v1 import annotation_pb2 as pb
from ecr_client import projects
from ecr_client.call import Call
from ecr_client.client import Client
from ecr_client.datasheet import datasheet_html
from ecr_client.page import uploads
from ecr_client.ranking_calls import PREPARE_TIMEOUT
from ecr_client.status import as_json, status_of
from ecr_client.web.guards import body_of, failure
from ecr_client.web.site import Site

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
        pb.ListItemsRequest,
        pb.ListDocumentsRequest,
        pb.GetDocumentRequest,
        pb.CorrectMentionRequest,
        pb.ConfirmDocumentRequest,
        pb.LeaveNoteRequest,
        pb.ListStepsRequest,
        pb.GetGuidelinesRequest,
        pb.SetGuidelinesRequest,
        pb.ChangeMembersRequest,
    )
}
_INFO_TIMEOUT = 5.0  # the page asks for its seat to learn if the server is frozen
_ACCOUNT_CHARACTERS = 600  # of a writer's account, which travels in a header


def page_routes(site: Site, home: pb.Seat) -> list[BaseRoute]:
    """`home` gives the name and the project that the page starts with."""
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which no browser runs

    def client_for(request: Request) -> Client:
        return site.acting_for(request.headers.get("authorization", "").removeprefix("Bearer "))

    def project_of(request: Request) -> str:
        return request.query_params.get("project") or home.project

    def seat(request: Request) -> Response:
        client = client_for(request)
        info = client.info(timeout=_INFO_TIMEOUT)
        rankers = sorted((it.name for it in info.rankers if not it.problem), key=info.default_ranker.__ne__)
        offered = {"projects": projects.project_names(client), "rankers": rankers, "upload_bytes": limits.UPLOAD_BYTES}
        return JSONResponse({"home": as_json(home), "caller": as_json(info.caller), **offered})

    def status(request: Request) -> Response:
        return JSONResponse(status_of(client_for(request), project_of(request)))

    async def call(request: Request) -> Response:
        client = client_for(request)
        if (method := request.path_params["method"]) not in _REQUESTS:
            return failure(404, f"unknown method; choose from {', '.join(_REQUESTS)}")
        try:
            message = json_format.Parse(await body_of(request, limits.STEP_BYTES), _REQUESTS[method]())
        except (json_format.ParseError, UnicodeDecodeError) as error:
            return failure(400, str(error))
        named = getattr(message, "seat", message)
        named.project = named.project or home.project
        sent = Call(method, lambda resend: message, as_json, PREPARE_TIMEOUT, names_pools=False)
        return JSONResponse(await run_in_threadpool(client.send, sent))

    def export(request: Request) -> Response:
        client, project, kind = client_for(request), project_of(request), request.path_params["format"]
        annotator = request.query_params.get("annotator")
        account = projects.export(client, project, kind, content := io.BytesIO(), annotator)
        ending = {"log": "log.jsonl", "brat": "brat.zip"}.get(kind, kind)
        return _download(f"{project}{f'-{annotator}' if annotator else ''}.{ending}", content.getvalue(), account)

    def datasheet(request: Request) -> Response:
        project = project_of(request)
        return _download(f"{project}-datasheet.html", datasheet_html(client_for(request), project).encode())

    async def read_upload(request: Request) -> Response:
        corpus, account = await uploads.uploaded_corpus(client_for(request), request)
        return JSONResponse({"account": account, **await run_in_threadpool(uploads.preview, corpus)})

    async def make_project(request: Request) -> Response:
        corpus, _ = await uploads.uploaded_corpus(client := client_for(request), request)
        remarks = await run_in_threadpool(uploads.make_project, client, corpus, request.query_params)
        return JSONResponse({"remarks": remarks})

    return [
        Route("/api/seat", seat),
        Route("/api/status", status),
        Route("/api/{method}", call, methods=["POST"]),
        Route("/upload/preview", read_upload, methods=["PUT"]),
        Route("/upload/project", make_project, methods=["PUT"]),
        Route("/export/{format}", export),
        Route("/datasheet", datasheet),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]


def _download(name: str, content: bytes, account: Sequence[str] = ()) -> Response:
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "X-Account": quote(" ".join(account)[:_ACCOUNT_CHARACTERS]),
    }
    return Response(content, headers=headers, media_type="application/octet-stream")

"""Every RPC and every route of the page, for each kind of person. One that is added without a rule here fails."""

import json
import uuid
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlencode

import grpc
import pytest
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass

from annotating import gold_of, new_project, work
from browsing import put
from ecr.local_secrets import SecretFile
from ecr_client import Client, Seat
from ecr_client.page import app
from ecr_client.projects import read_log
from ecr_eval.corpus import SAMPLE
from servers import METHODS, Server, status_of, token_command
from support import http, serving

# On the server with tokens, the last two have no token and a wrong one.
TEAM = ("admin", "member", "non-member", "no token", "wrong token")
# On the server without tokens. The other user has no secret, and the guesser a wrong one.
MACHINE = ("owner", "other user", "guesser")
UNKNOWN = {"no token", "wrong token", "other user", "guesser"}

ADMINS = {"admin", "owner"}
MEMBERS = {*ADMINS, "member"}
SIGNED_IN = {*MEMBERS, "non-member"}
RANKERS = {*SIGNED_IN, "other user"}

READ_A_SEAT = (  # an admin may, anyone's
    *("SearchClusters", "GetMention", "GetProgress", "ExportProject"),
    *("ListDocuments", "GetDocument", "ListSteps", "GetGuidelines", "ListItems"),
)
WORK_IN_A_SEAT = (
    *("NextQuestion", "AnswerQuestion", "Undo", "MoveMentions", "MergeClusters", "StartReview", "StartAudit"),
    *("CorrectMention", "ConfirmDocument", "LeaveNote", "NextItem", "LabelItem"),
)
MANAGE = (
    *("CreateProject", "DeleteProject", "AddDocuments", "AddConversations", "UpdateProject", "ChangeMembers"),
    *("TakeBack", "ListLog", "ExportLabels", "GetTeam", "SetGuidelines"),
)
MAY_CALL = {
    **dict.fromkeys(("Info", "Prepare", "ScorePairs", "Rank", "RankBatch", "Predict", "MarkTriggers"), RANKERS),
    "ListProjects": SIGNED_IN,
    **dict.fromkeys((*READ_A_SEAT, *WORK_IN_A_SEAT), MEMBERS),
    **dict.fromkeys(MANAGE, ADMINS),
}
# What a request needs so that it is not refused as malformed before its caller is judged.
FIELDS = {
    "AnswerQuestion": {"answer": {"target_id": "b", "candidate_id": "a", "verdict": "VERDICT_NO"}},
    "MoveMentions": {"move": {"mention_ids": ["a"]}},
    "CorrectMention": {"change": {"withdraw_mention": "a"}},
    "LeaveNote": {"note": {"mention_id": "a", "text": "a note"}},
}

# By route: the paths to try, with who may get them. OWN stands for the caller's name.
MAY_GET = {
    "": {"": {*TEAM, *MACHINE}},  # the page's own files
    "/api/seat": {"api/seat": SIGNED_IN},
    "/api/status": {"api/status": ADMINS},
    "/datasheet": {"datasheet": ADMINS},
    "/export/{format}": {
        **{f"export/{kind}": ADMINS for kind in ("jsonl", "conll", "csv", "zip", "log")},
        **{f"export/{kind}?annotator=OWN": MEMBERS for kind in ("jsonl", "conll", "csv", "zip")},
        "export/jsonl?annotator=colleague": ADMINS,
        "export/log?annotator=OWN": ADMINS,
    },
}
UPLOADS = ("/upload/preview", "/upload/project")  # for admins


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    """For each person: a channel and a page, and what they show to each."""
    folder = tmp_path_factory.mktemp("people")
    tokens = {name: token_command(folder / "tokens", "add", name) for name in ("member", "non-member", "colleague")}
    tokens |= {"admin": token_command(folder / "tokens", "add", "admin", "--admin"), "wrong token": "ecr_wrong"}
    with ExitStack() as stack:
        found = {}
        for names, flags in (((*TEAM, "colleague"), ["--tokens", folder / "tokens"]), (MACHINE, [])):
            server = stack.enter_context(Server("--database", folder / names[0], *flags))
            link, _ = stack.enter_context(serving("page", "--server", server.address))
            url, _, link_secret = link.partition("#token=")
            channel = stack.enter_context(grpc.insecure_channel(server.address))
            client = stack.enter_context(Client(server.address))
            for name in names:
                token = (tokens | {"owner": SecretFile(server.address).read(), "guesser": "ecr_wrong"}).get(name)
                shown = link_secret if name == "owner" else token
                headers = {"Authorization": f"Bearer {shown}"} if shown else {}
                found[name] = SimpleNamespace(
                    token=token, channel=channel, client=client.with_token(token), url=url, headers=headers
                )
        yield found


def new_projects(people, sample):
    """For each person, the name of an independent project on their server, in which the members have worked."""
    projects = {}
    for names, workers in ((TEAM, ("admin", "member", "colleague")), (MACHINE, ("owner", "colleague"))):
        admin = people[names[0]].client
        seats = new_project(admin, sample, *workers, independent=True)
        if names is TEAM:
            admin.members(seats[0].project, add=["member", "colleague"])
        for seat in seats:
            work(people[seat.annotator].client if names is TEAM else admin, seat, gold_of(sample), most=1)
        projects |= dict.fromkeys(names, seats[0].project)
    return projects


@pytest.fixture(scope="module")
def projects(people, sample):
    return new_projects(people, sample)


def request_for(method, project, annotator, **seat):
    known = {
        "project": project,
        "seat": {"project": project, "annotator": annotator, **seat},
        "request_id": uuid.uuid4().hex,
    }
    names = METHODS[method].input_type.fields_by_name
    return {name: value for name, value in known.items() if name in names} | FIELDS.get(method, {})


def by_grpc(person, method, fields):
    body = ParseDict(fields, GetMessageClass(METHODS[method].input_type)()).SerializeToString()
    status = status_of(person.channel, method, body, person.token)
    assert status not in ("INTERNAL", "UNAVAILABLE", "UNIMPLEMENTED", "UNKNOWN")
    return {"UNAUTHENTICATED": "unknown", "PERMISSION_DENIED": "denied"}.get(status, "let in")


def by_page(person, method, fields):
    status, _ = http(f"{person.url}api/{method}", fields, person.headers)
    assert status < 500
    return {401: "unknown", 403: "denied"}.get(status, "let in")


def expected(name, allowed):
    return "let in" if name in allowed else "unknown" if name in UNKNOWN else "denied"


def test_every_rpc_and_every_route_has_a_rule():
    assert set(MAY_CALL) == set(METHODS)
    assert {route.path for route in app.page_routes(None, Seat())} == {*MAY_GET, *UPLOADS, "/api/{method}"}


@pytest.mark.parametrize(
    ("send", "method"), [*((by_grpc, method) for method in METHODS), *((by_page, method) for method in app._REQUESTS)]
)
def test_a_call_lets_in_just_those_who_may_make_it(people, projects, sample, send, method):
    if method == "DeleteProject":
        projects = new_projects(people, sample)

    def outcome(name, annotator, **seat):
        return send(people[name], method, request_for(method, projects[name], annotator, **seat))

    def logs():
        return [list(read_log(people[name].client, projects[name])) for name in sorted(ADMINS)]

    allowed, before = MAY_CALL[method] - ({"other user"} if send is by_page else set()), logs()
    for name in sorted({*TEAM, *MACHINE} - allowed):
        assert outcome(name, name) == expected(name, allowed), name
    if has_seat := "seat" in METHODS[method].input_type.fields_by_name:
        assert outcome("member", "colleague") == outcome("non-member", "member") == "denied"
        assert outcome("member", "member", adjudicating=True) == "denied"
        assert outcome("other user", "owner") == "unknown"
    assert logs() == before, "a refused call leaves no trace"
    for name in sorted(allowed):
        assert outcome(name, name) == "let in", name
    if has_seat:
        assert outcome("admin", "colleague") == ("let in" if method in READ_A_SEAT else "denied")


@pytest.mark.parametrize(("path", "allowed"), [rule for rules in MAY_GET.values() for rule in rules.items()])
def test_a_route_gives_its_content_just_to_those_who_may_have_it(people, projects, path, allowed):
    for name in (*TEAM, *MACHINE):
        route, _, query = path.replace("OWN", name.replace(" ", "+")).partition("?")
        url = f"{people[name].url}{route}?{urlencode({'project': projects[name]})}&{query}"
        status = {"let in": 200, "unknown": 401, "denied": 403}[expected(name, allowed)]
        assert http(url, headers=people[name].headers)[0] == status, name


@pytest.mark.parametrize("route", UPLOADS)
def test_only_an_admin_uploads_a_corpus(people, route):
    for name in (*TEAM, *MACHINE):
        url = f"{people[name].url}{route[1:]}?file=a.jsonl&ranker=lemma&project={uuid.uuid4().hex}"
        status = {"let in": 200, "unknown": 401, "denied": 403}[expected(name, ADMINS)]
        assert put(url, SAMPLE.read_bytes(), people[name].headers)[0] == status, name


def test_people_are_offered_just_their_projects(people, projects):
    for name in SIGNED_IN:
        person = people[name]
        offered = json.loads(http(f"{person.url}api/seat", headers=person.headers)[1])["projects"]
        assert offered == list(person.client.list_projects().projects)
        assert (projects[name] in offered) == (name in MEMBERS)
    assert not people["non-member"].client.list_projects().projects


def test_a_removed_member_is_refused_at_once(people, sample):
    project = new_projects(people, sample)["member"]
    people["admin"].client.members(project, remove=["member"])
    assert by_grpc(people["member"], "NextQuestion", request_for("NextQuestion", project, "member")) == "denied"

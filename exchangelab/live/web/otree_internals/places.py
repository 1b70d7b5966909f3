"""oTree's links to a place: a room's, a session's and one participant's. `web/entrance.py` answers them."""

from collections.abc import Callable
from typing import Any

from otree import common
from otree.channels.utils import room_participant_path
from otree.database import db
from otree.models import Participant, Session
from otree.models_concrete import ParticipantVarsFromREST
from otree.room import ROOM_DICT
from otree.views import participant as views
from starlette.requests import Request
from starlette.responses import Response

from exchangelab.live.web.otree_internals.patching import Original, around, replace

rooms = ROOM_DICT


def install(
    enter_room: Callable[[Request, Any, Original], Response],
    enter_session: Callable[[Request, Any, Any], Response],
    full_page: Callable[[], Response],
) -> None:
    """`enter_session` is given the session, and the place that the link names if it names one."""
    replace(views, "no_participants_left_http_response", full_page)

    @around(views.AssignVisitorToRoom, "get")
    def room_link(original: Original, _: Any, request: Request) -> Response:
        room = rooms.get(request.path_params["room_name"])
        return enter_room(request, room, original) if room else original()

    @around(views.SessionWideLink, "get")
    def session_link(original: Original, _: Any, request: Request) -> Response:
        session = db.get_or_404(Session, _anonymous_code=request.path_params["anonymous_code"])
        return original() if session.is_demo else enter_session(request, session, None)

    @around(views.InitializeParticipant, "get")
    def own_link(original: Original, _: Any, request: Request) -> Response:
        visitor = db.get_or_404(Participant, code=request.path_params["code"])
        if visitor.visited or visitor.session.is_demo or not request.query_params.get("participant_label"):
            return original()
        return enter_session(request, visitor.session, visitor)


def session_behind(path: str) -> Any:
    """The session that a participant's link leads to, if that much of it is right."""
    kind, name = path.split("/")[1:3]
    if kind == "room":
        return rooms[name].get_session() if name in rooms else None
    if not name.isalnum():
        return None
    if kind == "join":
        return Session.objects_first(_anonymous_code=name)
    visitor = Participant.objects_first(code=name)
    return visitor and visitor.session


def room_refuses(room: Any, request: Request) -> bool:
    """Whether the room has a file of labels, and this link lacks one of them or its signature."""
    return bool(views.validate_room_visitor(room, request.query_params))


def waiting_socket(room: Any, label: str) -> str:
    return room_participant_path(room_name=room.name, participant_label=label, tab_unique_id=common.random_chars_8())


def free_place(session: Any) -> Any:
    return session.pp_set.filter_by(visited=False).order_by("id").first()


def place_labelled(session: Any, label: str) -> Any:
    return session.pp_set.filter_by(label=label).first()


def place_at(code: str, number: int) -> Any:
    """None after `otree resetdb`."""
    return Participant.objects_first(_session_code=code, id_in_session=number)


def occupy(visitor: Any, label: str) -> str:
    """Returns the address of its first or current page."""
    views.mark_visited_and_record_label(visitor, "" if visitor.label else label)
    room = visitor.session.get_room()
    if label and room and (sent := ParticipantVarsFromREST.objects_first(room_name=room.name, participant_label=label)):
        visitor.vars.update(sent.vars)
        db.delete(sent)
    return visitor._start_url()

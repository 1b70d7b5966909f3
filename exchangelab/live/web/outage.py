"""What a page answers while the database is failing."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from exchangelab.live.database import reason
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.web.runtime import the_lab
from exchangelab.live.web.visitors import VisitorPages

RELOAD_SECONDS = 5


def outage_page(request: Request, error: Exception) -> Response:
    lab = the_lab()
    lab.health.storage_failed(error, lab.clock())
    response: Response
    if otree.is_admin(request):
        response = PlainTextResponse(f"The database is failing: {reason(error)}\nThis page keeps trying.", 503)
    else:
        response = VisitorPages().notice("offline", 503)
    response.headers["refresh"] = str(RELOAD_SECONDS)
    return response

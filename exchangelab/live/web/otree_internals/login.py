"""The admin's login, and the layer of ours that goes round oTree."""

import hashlib
import sys
from collections.abc import Callable

from otree import common, middleware, settings
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from exchangelab.live.study import rehearsing
from exchangelab.live.web.otree_internals.patching import replace, target


def install(outermost: Callable[[ASGIApp], ASGIApp]) -> None:
    """`outermost` goes round all of oTree, outside its global lock."""
    if not rehearsing() and (settings.AUTH_LEVEL != "STUDY" or not settings.ADMIN_PASSWORD or settings.DEBUG):
        sys.exit('Real data needs AUTH_LEVEL = "STUDY", an ADMIN_PASSWORD and DEBUG = False in settings.py.')
    transaction = target(middleware, "CommitTransactionMiddleware")
    replace(middleware, "CommitTransactionMiddleware", lambda app: outermost(transaction(app)))
    replace(middleware, "SessionMiddleware", lambda app, secret_key: with_admin_cookie(app))


def with_admin_cookie(app: ASGIApp) -> ASGIApp:
    """A browser shares cookies between a host's ports, so each study's has a name of its own."""
    secret = target(common, "_SECRET")
    name = f"session_{hashlib.sha256(secret.encode()).hexdigest()[:8]}"
    plain = SessionMiddleware(app, secret, session_cookie=name)
    encrypted = SessionMiddleware(app, secret, session_cookie=name, https_only=True)

    async def with_cookie(scope: Scope, receive: Receive, send: Send) -> None:
        await (encrypted if scope.get("scheme") == "https" else plain)(scope, receive, send)

    return with_cookie


def is_admin(connection: HTTPConnection) -> bool:
    return not settings.AUTH_LEVEL or connection.session.get(common.AUTH_COOKIE_NAME) == common.AUTH_COOKIE_VALUE

"""Every use of oTree's private API, and every repair to oTree 6.0.15: one file a job. tests/live checks each.

(`boot.py` also calls `otree.main.setup`, which must run before this package can be imported.)
"""

from otree import settings
from otree.templating import render

from exchangelab.live.web.otree_internals.login import is_admin, with_admin_cookie
from exchangelab.live.web.otree_internals.money import money_text, own_apps_money, set_game_bonus
from exchangelab.live.web.otree_internals.participants import FormPage, page_url
from exchangelab.live.web.otree_internals.sessions import (
    advance,
    create_session,
    describe,
    in_own_apps,
    own_apps,
    players_of,
    session_configs,
    stored_session,
    stored_sessions,
)
from exchangelab.live.web.otree_internals.storage import (
    delete_session,
    erase_participant,
    has_real_database,
    in_transaction,
)

__all__ = [
    "FormPage",
    "advance",
    "create_session",
    "delete_session",
    "describe",
    "erase_participant",
    "has_real_database",
    "in_own_apps",
    "in_transaction",
    "is_admin",
    "money_text",
    "own_apps",
    "own_apps_money",
    "page_url",
    "players_of",
    "render",
    "session_configs",
    "set_game_bonus",
    "settings",
    "stored_session",
    "stored_sessions",
    "with_admin_cookie",
]

"""The way back to the recruiting platform: each ending's own link or message."""

import re
from urllib.parse import quote

from markupsafe import Markup

from exchangelab.live.play.records import DECLINED
from exchangelab.live.screen import html, number_text
from exchangelab.live.words import Words, markdown
from games.design import Design

# The ending of a visitor for whom the session has no place at all.
FULL = "full"
_LABEL = "{label}"


def completion(design: Design, words: Words, ending: str, label: str) -> tuple[Markup, Markup]:
    """What the last page says for an ending, and its button."""
    usual = "" if ending in (DECLINED, FULL) else design.completion_url
    given = next((own for name, own in design.completion.items() if name == ending), usual)
    if not re.fullmatch(r"https?://\S+", given):
        plain_label = re.sub(r"[_.@-]", r"\\\g<0>", label)
        return markdown(given.replace(_LABEL, plain_label)), Markup("")
    button = html(
        '<a class="button primary" rel="noreferrer" href="{url}" data-follow-after="{seconds}">{text}</a>',
        url=given.replace(_LABEL, quote(label, safe="")),
        seconds=design.redirect_seconds,
        text=words.text("completion"),
    )
    if not design.redirect_seconds:
        return Markup(""), button
    return words.prose("completion_redirect", seconds=number_text(design.redirect_seconds)), button

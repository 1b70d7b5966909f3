"""The pages outside the apps: the debrief and payment, and those for visitors who cannot be let in."""

from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from exchangelab.live.play.design import APPS
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import DECLINED, Person
from exchangelab.live.preparation import games_in
from exchangelab.live.screen import html, join, number_text
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.web.pages import page_context
from exchangelab.live.web.runtime import STUDY_HERE, person_of, the_lab
from exchangelab.live.web.texts import Texts
from exchangelab.live.wording import USUAL_FILE, Words, load_wording, study_wording
from games.errors import InputError
from games.levels import Level


def last_page(participant: Any) -> Response | None:
    """It follows every app of the session, so that the debrief cannot colour a researcher's own later pages."""
    for game in games_in(participant.session.config):
        player = participant.get_player(APPS[game], 1)
        with the_lab().open(participant.session.code) as session:
            person = person_of(session, player)
            if not person.ending:  # A researcher's own app has sent them past the game.
                return None
            person.finished = True
            session.save(person)
            bonus, context = session.payment(person).game_bonus, _closing(session, person)
        otree.set_game_bonus(player, bonus)
        return otree.render("lab/page.html", context)
    return None


def _closing(ledger: Ledger, person: Person) -> dict[str, Any]:
    texts = Texts(ledger, person)
    words, payment = texts.words, ledger.payment(person)
    if person.ending == DECLINED or person.withdrawn:
        return page_context(words, "closing_title", words.prose("declined"), Markup(""))
    story = words.prose("not_seated") if person.pool is None else texts.debrief()
    rows = [("pay_fee", otree.money_text(payment.fee))]
    if person.pool is not None:
        endowment = [("pay_endowment", number_text(round(payment.endowment, 2)))] if ledger.setup.endowment else []
        points = ("pay_points", number_text(payment.points, True))
        rows = [*endowment, points, ("pay_bonus", otree.money_text(payment.game_bonus)), *rows]
    if payment.bonus != payment.game_bonus:
        rows.append(("pay_other", otree.money_text(payment.bonus - payment.game_bonus)))
    rows.append(("pay_total", otree.money_text(payment.total)))
    table = join(html('<tr><th scope="row">{}</th><td>{}</td></tr>', words.text(key), value) for key, value in rows)
    body = html('{}<h2>{}</h2><table class="receipt">{}</table>', story, words.text("payment_title"), table)
    body += words.prose("payment_reference", reference=ledger.setup.person_id(person.number))
    url = ledger.design.completion_url
    link = html('<a class="button primary" rel="noreferrer" href="{}">{}</a>', url, words.text("completion"))
    return page_context(words, "closing_title", body, link if url else Markup(""))


def notice_page(key: str, status: int) -> Response:
    """In the study's usual wording, since such a visitor belongs to no session."""
    game, name = next(iter(APPS)), otree.settings.SESSION_CONFIG_DEFAULTS.get("wording", USUAL_FILE)
    try:
        wording = study_wording(STUDY_HERE.folder, name, game)
    except InputError:  # The researcher hears of it when creating a session.
        wording = load_wording(None, game)
    words = Words(wording, Level.NONSOCIAL)
    response = otree.render("lab/page.html", page_context(words, "sorry_title", words.prose(key), Markup("")))
    response.status_code = status
    return response


def full_page() -> Response:
    return notice_page("session_full", 404)

"""The last page, outside the apps: the debrief and payment."""

from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from exchangelab.designs import games_in
from exchangelab.live.blocks import rate_facts
from exchangelab.live.play.currency import Currency
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.payment import Payment
from exchangelab.live.play.records import DECLINED, Person
from exchangelab.live.screen import html, join, number_text
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.web.completion import completion
from exchangelab.live.web.debrief import Debrief
from exchangelab.live.web.pages import page_context
from exchangelab.live.web.runtime import person_of, the_lab
from exchangelab.live.web.texts import Texts
from exchangelab.live.words import Words
from games.catalogue import APPS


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
    words = Texts(ledger, person).words
    if person.withdrawn:
        return page_context(words, "closing_title", words.prose("declined"), Markup(""))
    if person.ending == DECLINED:
        body = words.prose("declined")
    else:
        body = words.prose("not_seated") if person.pool is None else Debrief(ledger, person, words).html()
        body += _receipt(ledger, person, words)
    message, button = completion(ledger.design_of(person), words, person.ending, person.label)
    return page_context(words, "closing_title", body + message, button)


def _receipt(ledger: Ledger, person: Person, words: Words) -> Markup:
    payment, money = ledger.payment(person), ledger.setup.currency.text
    design, rows = ledger.design_of(person), {}
    if person.pool is not None:
        if design.paid_matches != "all":
            drawn = [str(match - design.practice) for match in payment.matches]
            rows["pay_blocks"] = ", ".join(drawn)
        if payment.endowment:
            rows["pay_endowment"] = number_text(round(payment.endowment, 2))
        rows["pay_points"] = number_text(payment.points, signed=True)
        rows["pay_rate"] = _rates(payment, ledger.setup.currency, words)
        rows["pay_bonus"] = money(payment.game_bonus)
    rows["pay_fee"] = money(payment.fee)
    if payment.bonus != payment.game_bonus:
        rows["pay_other"] = money(payment.bonus - payment.game_bonus)
    rows["pay_total"] = money(payment.total)
    row = '<tr><th scope="row">{}</th><td><bdi>{}</bdi></td></tr>'
    table = join(html(row, words.text(key, count=len(payment.matches)), value) for key, value in rows.items())
    reference = words.prose("payment_reference", reference=ledger.setup.person_id(person.number))
    return html('<h2>{}</h2><table class="receipt">{}</table>{}', words.text("payment_title"), table, reference)


def _rates(payment: Payment, currency: Currency, words: Words) -> Markup:
    """Where there are several, each comes with its points, so that the bonus can be checked."""
    lines = []
    for rate, points in payment.by_rate.items():
        line = words.text("pay_rate_value", **rate_facts(rate, currency))
        if len(payment.by_rate) > 1:
            line = words.text("pay_rate_part", rate=line, points=number_text(round(points, 2)))
        lines.append(line)
    return join(lines, "<br>")

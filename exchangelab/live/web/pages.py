"""A participant's path through either game. The debrief and payment come after the last app, in `closing`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from markupsafe import Markup, escape

from exchangelab.live.play.records import DECLINED, Person
from exchangelab.live.play.session import Session
from exchangelab.live.questions import FormQuestion
from exchangelab.live.screen import badge, html
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.web.forms import Form, field_name, read_answers
from exchangelab.live.web.presence import PRESENCE_SECONDS, presence_path
from exchangelab.live.web.runtime import person_of, the_lab
from exchangelab.live.web.texts import Texts
from exchangelab.live.words import Words
from games.levels import Level


def page_context(words: Words, title: str, body: Markup, buttons: Markup | None = None) -> dict[str, Any]:
    """For lab/page.html. oTree's templates escape nothing, so all of it is HTML already."""
    return {
        "language": escape(words.text("language")),
        "direction": words.direction,
        "not_sent": escape(words.text("not_sent")),
        "site": escape(words.text("title")),
        "heading": escape(words.text(title)),
        "body": body,
        "buttons": html('<button class="primary">{}</button>', words.text("next")) if buttons is None else buttons,
    }


def socket_path(session: Session, person: Person) -> str:
    return f"/lab/socket/{session.setup.code}/{the_lab().issue_token(session, person)}"


class LabPage(otree.FormPage):
    """Its subclasses' names are in the address bar, so they say nothing of the game or the level."""

    template_name = "lab/page.html"
    # Between consent and the lobby, someone who leaves must stop holding a place in their treatment.
    reports_presence = False

    def shown(self, session: Session, person: Person) -> bool:
        return not person.ending

    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        raise NotImplementedError

    def submit(self, session: Session, person: Person, form: Mapping[str, Any]) -> bool:
        return True

    @contextmanager
    def _record(self) -> Iterator[tuple[Session, Person]]:
        with the_lab().open(self.session.code) as session:
            yield session, person_of(session, self.player)

    def is_displayed(self) -> bool:
        with self._record() as (session, person):
            session.visit(person)
            return self.shown(session, person)

    def skips_the_rest(self) -> bool:
        with self._record() as (_, person):
            return person.withdrawn or (bool(person.ending) and person.pool is None)

    def vars_for_template(self) -> dict[str, Any]:
        with self._record() as (session, person):
            context = self.content(session, person, Texts(session, person))
            if self.reports_presence:
                beacon = '<div data-still-here="{}" data-seconds="{}"></div>'
                context["body"] += html(beacon, presence_path(session, person), PRESENCE_SECONDS)
            return context

    def accept(self, form: Mapping[str, Any]) -> bool:
        with self._record() as (session, person):
            session.save(person)
            return self.submit(session, person, form)


class Consent(LabPage):
    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        buttons = html(
            '<button class="primary" name="consent" value="yes">{}</button>'
            '<button name="consent" value="no">{}</button>',
            *map(texts.words.text, ("consent_yes", "consent_no")),
        )
        return page_context(texts.words, "consent_title", texts.words.prose("consent"), buttons)

    def submit(self, session: Session, person: Person, form: Mapping[str, Any]) -> bool:
        if form.get("consent") == "yes":
            session.admit(person, the_lab().clock())
        elif form.get("consent") == "no":
            session.end(person, DECLINED)
        return form.get("consent") in ("yes", "no")


class Instructions(LabPage):
    reports_presence = True

    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        return page_context(texts.words, "instructions_title", texts.instructions())


class Check(LabPage):
    reports_presence = True

    def shown(self, session: Session, person: Person) -> bool:
        return not person.ending and bool(Texts(session, person).checks())

    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        words, checks = texts.words, texts.checks()
        wrong = self._wrong(checks, person.ticked) if person.ticked else []
        intro = words.prose("check_intro")
        if wrong:
            alert = '<p class="alert" role="alert" tabindex="-1">{}</p>'
            intro = html(alert, words.text("check_retry", count=len(wrong)))
        form = Form(words, required=True, given=person.ticked, errors=dict.fromkeys(wrong, words.text("check_wrong")))
        reminder = html(
            "<details{open}><summary>{summary}</summary>{instructions}</details>",
            open=" open" if wrong else "",
            summary=words.text("check_reminder"),
            instructions=texts.instructions(),
        )
        return page_context(words, "check_title", intro + texts.check_example() + form.fields(checks) + reminder)

    def submit(self, session: Session, person: Person, form: Mapping[str, Any]) -> bool:
        checks = Texts(session, person).checks()
        answered = [field_name(name) for name, answer in read_answers(checks, form).items() if answer]
        ticked = {field: form[field] for field in answered}
        # A form that is sent again after a lost reply is no further attempt.
        if ticked and ticked != person.ticked:
            person.attempts += 1
        person.ticked = ticked
        person.passed = not self._wrong(checks, form)
        return person.passed

    @staticmethod
    def _wrong(checks: Mapping[str, FormQuestion], form: Mapping[str, Any]) -> list[str]:
        return [name for name, check in checks.items() if form.get(field_name(name)) != str(check.answer)]


class Profile(LabPage):
    """The identity, at the cultural level: told if it was assigned, asked for if not."""

    reports_presence = True

    def shown(self, session: Session, person: Person) -> bool:
        if person.ending or Level.parse(person.level) < Level.CULTURAL:
            return False
        name = session.design.identity
        earlier = str(self.participant.vars.get(name))
        if not person.identity and earlier in session.identities_of(person):
            person.identity = person.answers[name] = earlier
            session.save(person)
        return True

    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        words = texts.words
        if person.identity:
            label = badge(person.identity, session.identities_of(person))
            body = words.prose("identity_told") + html('<p class="large">{}</p>', label)
        else:
            body = words.prose("identity_asked") + Form(words, required=True).fields(texts.identity_question())
        return page_context(words, "identity_title", body)

    def submit(self, session: Session, person: Person, form: Mapping[str, Any]) -> bool:
        for name, answer in read_answers(Texts(session, person).identity_question(), form).items():
            if answer and not person.identity:
                person.identity = person.answers[name] = answer
        return bool(person.identity)


class Task(LabPage):
    """The lobby and the whole game, on one page."""

    template_name = "lab/task.html"

    def shown(self, session: Session, person: Person) -> bool:
        return not person.withdrawn and (person.pool is not None or not person.ending)

    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        keys = ["next", "total", "leave", "come_back", "time_left", "status_sending"]
        keys += ["offline", "other_tab", "needs_script"]
        labels = {key: escape(texts.words.text(key)) for key in keys}
        return page_context(texts.words, "title", Markup("")) | {"socket": socket_path(session, person), "t": labels}

    def submit(self, session: Session, person: Person, form: Mapping[str, Any]) -> bool:
        return bool(person.ending)


class Questions(LabPage):
    def shown(self, session: Session, person: Person) -> bool:
        return person.pool is not None and not person.withdrawn and bool(Texts(session, person).questionnaire())

    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        fields = Form(texts.words, required=False).fields(texts.questionnaire())
        return page_context(texts.words, "questions_title", texts.words.prose("questions_intro") + fields)

    def submit(self, session: Session, person: Person, form: Mapping[str, Any]) -> bool:
        """A browser refuses a number out of bounds. If one comes all the same, that question alone is asked again."""
        answers = read_answers(Texts(session, person).questionnaire(), form)
        person.answers |= {name: answer for name, answer in answers.items() if answer is not None}
        return None not in answers.values()


PAGE_SEQUENCE = [Consent, Instructions, Check, Profile, Task, Questions]

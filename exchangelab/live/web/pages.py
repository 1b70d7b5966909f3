"""A participant's path through either game. The debrief and payment come after the last app, in `closing`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from markupsafe import Markup, escape

from exchangelab.live.play.records import DECLINED, SURPLUS, Person
from exchangelab.live.play.session import Session
from exchangelab.live.screen import html, join
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.web.runtime import person_of, the_lab
from exchangelab.live.web.texts import Texts
from exchangelab.live.wording import Question, Words
from games.levels import Level

MAX_ANSWER_LENGTH = 2000


def page_context(words: Words, title: str, body: Markup, buttons: Markup | None = None) -> dict[str, Any]:
    """For lab/page.html. oTree's templates escape nothing, so all of it is HTML already."""
    return {
        "language": escape(words.text("language")),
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
            if session.full and person.pool is None and not person.ending:
                session.end(person, SURPLUS)
            return self.shown(session, person)

    def skips_the_rest(self) -> bool:
        with self._record() as (_, person):
            return person.withdrawn or (bool(person.ending) and person.pool is None)

    def vars_for_template(self) -> dict[str, Any]:
        with self._record() as (session, person):
            return self.content(session, person, Texts(session, person))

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
    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        return page_context(texts.words, "instructions_title", texts.instructions())


class Check(LabPage):
    def shown(self, session: Session, person: Person) -> bool:
        return not person.ending and bool(Texts(session, person).checks())

    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        words, form = texts.words, person.ticked
        wrong = self._wrong(texts.checks(), form) if form else []
        reminder = html(
            "<details{}><summary>{}</summary>{}</details>",
            *(Markup(" open" * bool(wrong)), words.text("check_reminder"), texts.instructions()),
        )
        fields = _fields(texts.checks(), form, dict.fromkeys(wrong, words.text("check_wrong")), required=True)
        return page_context(
            words, "check_title", words.prose("check_intro") + texts.screen.example() + fields + reminder
        )

    def submit(self, session: Session, person: Person, form: Mapping[str, Any]) -> bool:
        checks = Texts(session, person).checks()
        person.ticked = {f"q_{name}": form[f"q_{name}"] for name, check in checks.items() if _answer(name, check, form)}
        person.attempts += bool(person.ticked)
        person.passed = not self._wrong(checks, form)
        return person.passed

    @staticmethod
    def _wrong(checks: Mapping[str, Question], form: Mapping[str, Any]) -> list[str]:
        return [name for name, check in checks.items() if form.get(f"q_{name}") != str(check.answer)]


class Profile(LabPage):
    """The identity, at the cultural level: told if it was assigned, asked for if not."""

    def shown(self, session: Session, person: Person) -> bool:
        if person.ending or Level.parse(person.level) < Level.CULTURAL:
            return False
        name = session.design.identity
        earlier = str(self.participant.vars.get(name))
        if not person.identity and earlier in session.setup.identities:
            person.identity = person.answers[name] = earlier
            session.save(person)
        return True

    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        words = texts.words
        if person.identity:
            body = words.prose("identity_told") + html('<p class="large">{}</p>', texts.screen.badge(person.identity))
        else:
            body = words.prose("identity_asked") + _fields(texts.identity_question(), {}, {}, required=True)
        return page_context(words, "identity_title", body)

    def submit(self, session: Session, person: Person, form: Mapping[str, Any]) -> bool:
        for name, question in Texts(session, person).identity_question().items():
            if not person.identity and (answer := _answer(name, question, form)):
                person.identity = person.answers[name] = answer
        return bool(person.identity)


class Task(LabPage):
    """The lobby and the whole game, on one page."""

    template_name = "lab/task.html"

    def shown(self, session: Session, person: Person) -> bool:
        return not person.withdrawn and (person.pool is not None or not person.ending)

    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        keys = ("next", "total", "leave", "come_back", "offline", "other_tab", "time_left", "needs_script")
        labels = {key: escape(texts.words.text(key)) for key in keys}
        return page_context(texts.words, "title", Markup("")) | {"socket": socket_path(session, person), "t": labels}

    def submit(self, session: Session, person: Person, form: Mapping[str, Any]) -> bool:
        return bool(person.ending)


class Questions(LabPage):
    def shown(self, session: Session, person: Person) -> bool:
        return person.pool is not None and not person.withdrawn and bool(Texts(session, person).questionnaire())

    def content(self, session: Session, person: Person, texts: Texts) -> dict[str, Any]:
        fields = _fields(texts.questionnaire(), {}, {}, required=False)
        return page_context(texts.words, "questions_title", texts.words.prose("questions_intro") + fields)

    def submit(self, session: Session, person: Person, form: Mapping[str, Any]) -> bool:
        for name, question in Texts(session, person).questionnaire().items():
            person.answers[name] = _answer(name, question, form)
        return True


PAGE_SEQUENCE = [Consent, Instructions, Check, Profile, Task, Questions]


def _answer(name: str, question: Question, form: Mapping[str, Any]) -> str:
    given = form.get(f"q_{name}")
    if not isinstance(given, str):
        return ""
    if question.choices:
        return {str(number): choice for number, choice in enumerate(question.choices, 1)}.get(given, "")
    return given.strip()[:MAX_ANSWER_LENGTH]


def _fields(
    questions: Mapping[str, Question], form: Mapping[str, Any], errors: Mapping[str, str], required: bool
) -> Markup:
    def field(name: str, question: Question) -> Markup:
        if not question.choices:
            box = '<label class="question">{}<textarea name="q_{}" rows="3" maxlength="{}"></textarea></label>'
            return html(box, question.text, name, MAX_ANSWER_LENGTH)
        choices = join(
            html(
                '<label><input type="radio" name="q_{}" value="{}"{}{}><span>{}</span></label>',
                *(name, number, " required" * required, " checked" * (form.get(f"q_{name}") == str(number)), choice),
            )
            for number, choice in enumerate(question.choices, 1)
        )
        error = html('<p class="error" role="alert">{}</p>', errors[name]) if name in errors else ""
        return html('<fieldset class="question"><legend>{}</legend>{}{}</fieldset>', question.text, error, choices)

    return join(field(name, question) for name, question in questions.items())

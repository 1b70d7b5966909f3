"""Questions as the fields of a form."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from exchangelab.live.questions import MAX_ANSWER_LENGTH, FormQuestion
from exchangelab.live.screen import html, join, number_text
from exchangelab.live.words import Words


def field_name(question_name: str) -> str:
    return f"q_{question_name}"


def read_answers(questions: Mapping[str, FormQuestion], form: Mapping[str, Any]) -> dict[str, str | None]:
    return {name: question.read(form.get(field_name(name))) for name, question in questions.items()}


def error_html(message: str) -> Markup:
    return html('<p class="error">{}</p>', message)


class Form:
    """`given` is what was sent last time, by field. `errors` are messages, by question."""

    def __init__(
        self,
        words: Words,
        required: bool,
        given: Mapping[str, str] | None = None,
        errors: Mapping[str, str] | None = None,
    ) -> None:
        self._words, self._required = words, required
        self._given, self._errors = given or {}, errors or {}

    def fields(self, questions: Mapping[str, FormQuestion]) -> Markup:
        return join(self._field(name, question) for name, question in questions.items())

    def _field(self, name: str, question: FormQuestion) -> Markup:
        field = field_name(name)
        given = self._given.get(field, "")
        if question.number:
            return self._number(field, question)
        if question.choices:
            options = {str(code): html("<bdi>{}</bdi>", text) for code, text in enumerate(question.choices, 1)}
            radios = self._radios(field, options, given)
        elif question.scale:
            radios = self._scale(field, question.scale, given)
        else:
            box = '<label class="question">{}<textarea name="{}" rows="3" maxlength="{}"></textarea></label>'
            return html(box, question.text, field, MAX_ANSWER_LENGTH)
        if not self._required:
            radios += html('<button type="button" class="clear">{}</button>', self._words.text("question_clear"))
        error = error_html(self._errors[name]) if name in self._errors else ""
        return html('<fieldset class="question"><legend>{}</legend>{}{}</fieldset>', question.text, error, radios)

    def _radios(self, field: str, options: Mapping[str, Markup], given: str) -> Markup:
        return join(
            html(
                '<label><input type="radio" name="{field}" value="{code}"{required}{checked}>{label}</label>',
                field=field,
                code=code,
                required=" required" if self._required else "",
                checked=" checked" if code == given else "",
                label=label,
            )
            for code, label in options.items()
        )

    def _scale(self, field: str, labels: Mapping[str, str], given: str) -> Markup:
        options = {code: html("<b>{}</b><bdi>{}</bdi>", number_text(int(code)), text) for code, text in labels.items()}
        return html('<div class="scale">{}</div>', self._radios(field, options, given))

    def _number(self, field: str, question: FormQuestion) -> Markup:
        lowest, highest = question.number
        hint = "question_whole_number" if question.whole_numbers else "question_number"
        return html(
            '<label class="question">{text}<small>{hint}</small>'
            '<input type="number" name="{field}" min="{lowest}" max="{highest}" step="{step}"></label>',
            text=question.text,
            hint=self._words.text(hint, lowest=number_text(lowest), highest=number_text(highest)),
            field=field,
            lowest=lowest,
            highest=highest,
            step=1 if question.whole_numbers else "any",
        )

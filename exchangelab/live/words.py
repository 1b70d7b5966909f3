"""A wording's texts as a participant at one level reads them, with their placeholders filled in."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from exchangelab.live.questions import FormQuestion
from games.levels import Level

# {name}, or {name:singular|plural}, in which # stands for the number.
PLACEHOLDER = re.compile(r"\{(?P<name>\w+)(?::(?P<singular>[^{}|]*)\|(?P<plural>[^{}]*))?\}")
_RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}
_RIGHT_TO_LEFT_SCRIPTS = {"arab", "hebr"}
LEVEL_NAMES = [str(level) for level in Level]
_MARKDOWN = MarkdownIt("commonmark", {"html": False})


class Words:
    """The wording for one level. A text given by level applies from that level up."""

    def __init__(self, wording: Mapping[str, Any], level: Level, facts: Mapping[str, object] | None = None) -> None:
        self.level = level
        self.facts = dict(facts or {})
        self._wording = wording

    def at(self, level: Level) -> "Words":
        return Words(self._wording, level, self.facts)

    def text(self, key: str, **values: object) -> str:
        entry = self._wording.get(key, "")
        if isinstance(entry, dict):
            entry = next((entry[name] for name in LEVEL_NAMES[self.level :: -1] if name in entry), "")
        return self.fill(entry, **values)

    def fill(self, text: str, **values: object) -> str:
        known = self.facts | values

        def filled(found: re.Match[str]) -> str:
            if found["name"] not in known:
                return found[0]
            value = str(known[found["name"]])
            if found["plural"] is None:
                return value
            return found["singular" if value == "1" else "plural"].replace("#", value)

        return PLACEHOLDER.sub(filled, text)

    @property
    def _language_tags(self) -> list[str]:
        return re.split("[-_]", self.text("language").lower())

    @property
    def language(self) -> str:
        return self._language_tags[0]

    @property
    def direction(self) -> str:
        language, *subtags = self._language_tags
        right_to_left = language in _RIGHT_TO_LEFT or _RIGHT_TO_LEFT_SCRIPTS.intersection(subtags)
        return "rtl" if right_to_left else "ltr"

    def items(self, key: str) -> list[str]:
        return self._wording[key]

    def prose(self, *keys: str, **values: object) -> Markup:
        """Markdown texts as HTML."""
        return markdown("\n\n".join(self.text(key, **values) for key in keys))

    def paragraph(self, *sentences: str) -> Markup:
        return markdown(" ".join(filter(None, sentences)))

    def questions(
        self, table: str, bots_possible: bool, circumstances: Collection[str] = ()
    ) -> dict[str, FormQuestion]:
        asked = {name: FormQuestion(**entry) for name, entry in self._wording[table].items()}
        return {
            name: question
            for name, question in asked.items()
            if Level.parse(question.level) <= self.level
            and (bots_possible or not question.only_with_bots)
            and question.when in ("always", *circumstances)
        }


def markdown(text: str) -> Markup:
    return Markup(_MARKDOWN.render(text))

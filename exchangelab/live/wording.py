"""Everything that participants read: the built-in wording, with a study's own laid over it."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from markdown_it import MarkdownIt
from markupsafe import Markup
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from exchangelab.live.play.design import APPS, Design
from games.errors import InputError, unknown
from games.levels import Level

BUILT_IN = Path(__file__).parent / "template" / "wording.toml"
QUESTIONS, CHECKS = "questions", "checks"
USUAL_FILE = Design.defaults()["wording"]
# The long texts of the pages may use any of these. Other texts may use what their built-in wording does.
PAGE_FACTS = {"fee", "endowment", "points_per_unit", "unit", "rounds", "matches", "seconds", "misses", "stop_chance"}
_PAYOFF_FACTS = {"first_first", "first_second", "second_first", "second_second"}
_PAGE_TEXTS = ("consent", "instructions", "debrief", CHECKS)
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_LEVELS = [str(level) for level in Level]
_MARKDOWN = MarkdownIt("commonmark", {"html": False})


class Question(BaseModel):
    """Without `choices` the answer is free text. In a check, `answer` counts the right choice from 1."""

    model_config = ConfigDict(extra="forbid", strict=True)

    text: str
    choices: list[str] = []
    answer: int | None = None
    level: str = str(Level.NONSOCIAL)
    only_with_bots: bool = False

    @field_validator("level")
    @classmethod
    def _known_level(cls, name: str) -> str:
        return str(Level.parse(name))

    @model_validator(mode="after")
    def _answer_is_a_choice(self) -> Self:
        if self.answer is not None and not 1 <= self.answer <= len(self.choices):
            raise ValueError(f"`answer` must be the number of one of its {len(self.choices)} choices")
        return self


class Words:
    """The wording for one level. A text given by level applies from that level up."""

    def __init__(self, wording: Mapping[str, Any], level: Level, facts: Mapping[str, object] | None = None) -> None:
        self.level = level
        self.facts = dict(facts or {})
        self._wording = wording

    def text(self, key: str, **values: object) -> str:
        entry = self._wording.get(key, "")  # A stored session may be older than a text.
        if isinstance(entry, dict):
            entry = next((entry[name] for name in _LEVELS[self.level :: -1] if name in entry), "")
        return self.fill(entry, **values)

    def fill(self, text: str, **values: object) -> str:
        known = self.facts | values
        return _PLACEHOLDER.sub(lambda found: str(known.get(found[1], found[0])), text)

    def items(self, key: str) -> list[str]:
        return self._wording[key]

    def prose(self, *keys: str, **values: object) -> Markup:
        """Markdown texts as HTML."""
        return Markup(_MARKDOWN.render("\n\n".join(self.text(key, **values) for key in keys)))

    def questions(self, table: str, bots_possible: bool) -> dict[str, Question]:
        asked = {name: Question(**entry) for name, entry in self._wording[table].items()}
        return {
            name: question
            for name, question in asked.items()
            if Level.parse(question.level) <= self.level and (bots_possible or not question.only_with_bots)
        }


def study_wording(folder: Path, name: str, game: str) -> dict[str, Any]:
    """A design's own file goes over the study's usual one, so that it keeps the approved consent text."""
    usual = load_wording(folder / USUAL_FILE if (folder / USUAL_FILE).exists() else None, game)
    return usual if name == USUAL_FILE else load_wording(folder / name, game, usual)


def load_wording(file: Path | None, game: str, under: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The wording of one game. A file's `[ipd]` or `[network]` section wins over its top."""
    built_in = _built_in()
    defaults = {key: entry for key, entry in built_in.items() if key not in APPS} | built_in[game]
    if file is None:
        return defaults
    try:
        own = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the wording {file}, which must be TOML in UTF-8: {error}") from None
    elsewhere = {key for name in APPS for key in built_in[name]} - set(defaults)
    section = own.get(game, {})
    if not isinstance(section, dict):
        raise InputError(f"{file.name}: `{game}` must be a section, [{game}].")
    wording = dict(under or defaults)
    try:
        for key, entry in [*((k, e) for k, e in own.items() if k not in APPS and k not in elsewhere), *section.items()]:
            if key not in defaults:
                raise unknown("text", key, defaults)
            _check(key, entry, defaults[key], built_in[game])
            wording[key] = entry if key in (QUESTIONS, CHECKS) else _laid_over(entry, wording[key], defaults[key])
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
    return wording


def _laid_over(entry: Any, old: Any, built_in: Any) -> Any:
    if isinstance(entry, dict):
        return (old if isinstance(old, dict) else {_LEVELS[0]: old}) | entry
    # A text given with no level must not reach the levels that the built-in one is hidden from.
    return {min(built_in, key=_LEVELS.index): entry} if isinstance(built_in, dict) else entry


@cache
def _built_in() -> dict[str, Any]:
    return tomllib.loads(BUILT_IN.read_text(encoding="utf-8"))


def _check(key: str, entry: Any, default: Any, of_game: Mapping[str, Any]) -> None:
    if key in (QUESTIONS, CHECKS):
        _check_questions(key, entry)
    elif isinstance(default, list):
        texts = isinstance(entry, list) and all(isinstance(item, str) and item for item in entry)
        if not texts or not len(set(entry)) == len(entry) == len(default):
            raise InputError(f"`{key}` must be a list of {len(default)} different texts.")
    elif isinstance(entry, dict) and all(isinstance(text, str) for text in entry.values()):
        for name in entry.keys() - _LEVELS:
            raise unknown(f"level in `{key}`", name, _LEVELS)
    elif not isinstance(entry, str):
        raise InputError(f"`{key}` must be a text, or a text for each of some levels.")

    allowed = set(_placeholders(default))
    if key.startswith(_PAGE_TEXTS):
        allowed |= PAGE_FACTS | (set(_placeholders(of_game[CHECKS])) if key == CHECKS else set())
    for name in set(_placeholders(entry)) - allowed:
        raise unknown(f"placeholder in `{key}`", name, sorted(allowed) or ["none"])


def _check_questions(table: str, entries: Any) -> None:
    if not isinstance(entries, dict):
        raise InputError(f"`{table}` must be sections such as [{table}.age].")
    for name, entry in entries.items():
        try:
            question = Question.model_validate(entry)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"{'.'.join([table, name, *map(str, fault['loc'])])}: {fault['msg']}.") from None
        if question.level not in _LEVELS[Level.DESCRIPTIVE :] and set(_placeholders(entry)) & _PAYOFF_FACTS:
            raise InputError(f'{table}.{name} shows payoffs, so it needs level = "descriptive".')
        if not re.fullmatch(r"\w+", name) or (question.answer is None) == (table == CHECKS):
            raise InputError(
                f"{table}.{name} needs a name of letters, digits and underscores. Checks need an `answer`; "
                "questions have none."
            )


def _placeholders(entry: Any) -> Iterator[str]:
    if isinstance(entry, str):
        yield from _PLACEHOLDER.findall(entry)
    elif isinstance(entry, dict | list):
        for part in entry.values() if isinstance(entry, dict) else entry:
            yield from _placeholders(part)

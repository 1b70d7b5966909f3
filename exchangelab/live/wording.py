"""Reading and checking the wording files: the built-in one, with a study's own laid over it."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from exchangelab.live.questions import CHECKS, QUESTIONS, FormQuestion
from exchangelab.live.words import LEVEL_NAMES, PLACEHOLDER, Words
from games.catalogue import APPS
from games.design import Design
from games.errors import InputError, refuse_unknown, unknown
from games.levels import Level

BUILT_IN = Path(__file__).parent / "template" / "wording.toml"
_SUPERSEDED = Path(__file__).parent / "superseded_wording.toml"
USUAL_FILE = Design.defaults()["wording"]
# The long texts of the pages may use any of these. Other texts may use what their built-in wording does.
PAGE_FACTS = {"fee", "endowment", "points_per_unit", "unit", "rounds", "matches", "stop_chance"}
PAGE_FACTS |= {"seconds", "misses", "return_seconds", "round_endowment", "practice", "paid_matches", "noise"}
_PAYOFF_FACTS = {"first_first", "first_second", "second_first", "second_second"}
_PAGE_TEXTS = ("consent", "instructions", "debrief", CHECKS)


def completed(stored: Mapping[str, Any], game: str) -> dict[str, Any]:
    """A session's wording, with the built-in texts that are newer than the session."""
    return load_wording(None, game) | dict(stored)


def study_wording(folder: Path, name: str, game: str) -> dict[str, Any]:
    """A design's own file goes over the study's usual one, so that it keeps the approved consent text."""
    usual = load_wording(folder / USUAL_FILE if (folder / USUAL_FILE).exists() else None, game)
    return usual if name == USUAL_FILE else load_wording(folder / name, game, usual)


def translation_gap(folder: Path, name: str, game: str) -> str:
    """A sentence on the texts that a translated file lacks, or nothing. An upgrade brings new texts."""
    wording, english = study_wording(folder, name, game), load_wording(None, game)
    if Words(wording, Level.NONSOCIAL).language == english["language"]:
        return ""
    own = _parsed(folder / name)
    given = {*own, *own.get(game, {})}
    # A list holds names, which need no translation.
    texts = [key for key in english if not isinstance(english[key], list)]
    lacking = [key for key in texts if key not in given and wording[key] == english[key]]
    if not lacking:
        return ""
    return f"{name} lacks these texts, which are shown in English where a design needs them: {', '.join(lacking)}."


def _parsed(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the wording {file}, which must be TOML in UTF-8: {error}") from None


def load_wording(file: Path | None, game: str, under: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The wording of one game. A file's `[ipd]` or `[network]` section wins over its top."""
    built_in = _read(BUILT_IN)
    defaults = {key: entry for key, entry in built_in.items() if key not in APPS} | built_in[game]
    if file is None:
        return defaults
    own = _parsed(file)
    elsewhere = {key for name in APPS for key in built_in[name]} - set(defaults)
    section = own.get(game, {})
    if not isinstance(section, dict):
        raise InputError(f"{file.name}: `{game}` must be a section, [{game}].")
    wording = dict(under or defaults)
    try:
        common = [(key, entry) for key, entry in own.items() if key not in APPS and key not in elsewhere]
        for key, entry in [*common, *section.items()]:
            if key not in defaults:
                raise unknown("text", key, defaults)
            _check(key, entry, defaults[key], built_in[game])
            if key in (QUESTIONS, CHECKS):
                wording[key] = {name: _when(defaults[key].get(name, {})) | asked for name, asked in entry.items()}
            else:
                wording[key] = _laid_over(_corrected(key, entry, defaults[key]), wording[key], defaults[key])
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
    return wording


def _when(built_in: Mapping[str, Any]) -> dict[str, Any]:
    """A study's version of a built-in question is, like it, asked only in the designs where its answer holds."""
    return {"when": built_in["when"]} if "when" in built_in else {}


def _corrected(key: str, entry: Any, built_in: Any) -> Any:
    """An entry, with today's text wherever it is an untouched copy of an earlier release's."""
    superseded = _read(_SUPERSEDED).get(key, [])
    if isinstance(entry, dict) and isinstance(built_in, dict):
        return {level: built_in.get(level, text) if text in superseded else text for level, text in entry.items()}
    return built_in if entry in superseded else entry


def _laid_over(entry: Any, old: Any, built_in: Any) -> Any:
    if isinstance(entry, dict):
        return (old if isinstance(old, dict) else {LEVEL_NAMES[0]: old}) | entry
    # A text given with no level must not reach the levels that the built-in one is hidden from.
    return {min(built_in, key=LEVEL_NAMES.index): entry} if isinstance(built_in, dict) else entry


@cache
def _read(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text(encoding="utf-8"))


def _check(key: str, entry: Any, default: Any, of_game: Mapping[str, Any]) -> None:
    if key in (QUESTIONS, CHECKS):
        _check_questions(key, entry)
    elif isinstance(default, list):
        texts = isinstance(entry, list) and all(isinstance(item, str) and item for item in entry)
        if not texts or not len(set(entry)) == len(entry) == len(default):
            raise InputError(f"`{key}` must be a list of {len(default)} different texts.")
    elif isinstance(entry, dict) and all(isinstance(text, str) for text in entry.values()):
        refuse_unknown(f"level in `{key}`", entry, LEVEL_NAMES)
    elif not isinstance(entry, str):
        raise InputError(f"`{key}` must be a text, or a text for each of some levels.")

    allowed = set(_placeholders(default))
    if key.startswith(_PAGE_TEXTS):
        allowed |= PAGE_FACTS | (set(_placeholders(of_game[CHECKS])) if key == CHECKS else set())
    if strange := set(_placeholders(entry)) - allowed:
        raise unknown(f"placeholder in `{key}`", min(strange), sorted(allowed) or ["none"])


def _check_questions(table: str, entries: Any) -> None:
    if not isinstance(entries, dict):
        raise InputError(f"`{table}` must be sections such as [{table}.age].")
    for name, entry in entries.items():
        try:
            question = FormQuestion.model_validate(entry)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join([table, name, *map(str, fault["loc"][:1])])
            raise InputError(f"{place}: {fault['msg'].removeprefix('Value error, ')}.") from None
        further_columns = question.columns(name, "").keys() - {name}
        if taken := further_columns & entries.keys():
            raise InputError(f"{table}.{min(taken)} needs another name: the export has such a column for {name}.")
        if question.level not in LEVEL_NAMES[Level.DESCRIPTIVE :] and set(_placeholders(entry)) & _PAYOFF_FACTS:
            raise InputError(f'{table}.{name} shows payoffs, so it needs level = "descriptive".')
        if not re.fullmatch(r"\w+", name) or (question.answer is None) == (table == CHECKS):
            raise InputError(
                f"{table}.{name} needs a name of letters, digits and underscores. Checks need an `answer`; "
                "questions have none."
            )


def _placeholders(entry: Any) -> Iterator[str]:
    if isinstance(entry, str):
        yield from (found["name"] for found in PLACEHOLDER.finditer(entry))
    elif isinstance(entry, dict | list):
        for part in entry.values() if isinstance(entry, dict) else entry:
            yield from _placeholders(part)

"""The wording's format: what is refused, and which text applies."""

import re
from pathlib import Path

import pytest

from exchangelab.live.wording import BUILT_IN, load_wording, study_wording, translation_gap
from exchangelab.live.words import Words
from games.errors import InputError
from games.levels import Level
from tests.live.tabletop import Tabletop

FIRST_RELEASE = Path(__file__).parent / "wording_0_1_0" / "wording.toml"


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ('consnet = "x"', "Unknown text 'consnet'. Did you mean 'consent'"),
        ('consent = "{feee}"', "placeholder in `consent` 'feee'"),
        ('status_wait = "{rounds}"', "placeholder in `status_wait`"),
        ('lobby.minimum = "x"', "level in `lobby`"),
        ("lobby = 3", "`lobby` must be a text"),
        ('buttons = ["A", "A", "B", "C"]', "4 different texts"),
        ('[questions.x]\ntxt = "x"', "questions.x"),
        ('[ipd.checks.x]\ntext = "x"\nchoices = ["a"]\nanswer = 2', "checks.x.*`answer`"),
        ('[ipd.checks.x]\ntext = "x"', "Checks need an `answer`"),
        ('[ipd.checks.x]\ntext = "{first_second}"\nchoices = ["a"]\nanswer = 1', "checks.x.*descriptive"),
        ('consent = "{feee:a|b}"', "placeholder in `consent` 'feee'"),
        ('[questions.x]\ntext = "x"\nnumber = [9, 1]', "questions.x.number: give the lowest and the highest"),
        ('[questions.x]\ntext = "x"\nscale = { low = "a", 7 = "b" }', "questions.x.scale: label both ends"),
        ('[questions.x]\ntext = "x"\nscale = { 0 = "a", 99999999999 = "b" }', "2 to 11 whole numbers"),
        ('[questions.x]\ntext = "x"\nnumber = [1, 2]\nchoices = ["a"]', "only one of"),
        ('[questions]\nx = { text = "x", choices = ["a"] }\nx_code = { text = "y" }', "x_code needs another name"),
        ("consent = ", "line 1|end of document"),
    ],
)
def test_a_slip_in_the_wording_is_refused_by_name(tmp_path, toml, said):
    (tmp_path / "wording.toml").write_text(toml, encoding="utf-8")
    with pytest.raises(InputError, match=said):
        Tabletop(folder=tmp_path)


def test_own_wording_replaces_only_the_levels_that_it_names(tmp_path):
    file = tmp_path / "wording.toml"
    file.write_bytes('lobby.experiential = "Gleich geht’s los"\r\n'.encode("utf-8-sig"))
    own, usual = load_wording(file, "ipd"), load_wording(None, "ipd")
    assert Words(own, Level.MINIMAL).text("lobby") == Words(usual, Level.MINIMAL).text("lobby")
    assert Words(own, Level.CULTURAL).text("lobby") == "Gleich geht’s los"


def test_a_text_with_no_level_stays_out_of_the_levels_that_hide_it(tmp_path):
    (tmp_path / "wording.toml").write_text('instructions_others = "Sie haben einen Partner."', encoding="utf-8")
    wording = study_wording(tmp_path, "wording.toml", "ipd")
    said = [Words(wording, level).text("instructions_others") for level in Level]
    assert said == ["", *["Sie haben einen Partner."] * 4]


def test_a_design_s_own_wording_keeps_the_rest_of_the_study_s(tmp_path):
    (tmp_path / "wording.toml").write_text('consent = "Approved"\n[ipd]\nnext = "On"', encoding="utf-8")
    (tmp_path / "own.toml").write_text('next = "Weiter"', encoding="utf-8")
    words = Words(study_wording(tmp_path, "own.toml", "ipd"), Level.NONSOCIAL)
    assert (words.text("consent"), words.text("next")) == ("Approved", "Weiter")


@pytest.mark.parametrize("game", ["ipd", "network"])
def test_a_study_s_untouched_copy_of_the_wording_changes_nothing(game):
    assert load_wording(BUILT_IN, game) == load_wording(None, game)


@pytest.mark.parametrize("game", ["ipd", "network"])
def test_no_nonsocial_text_before_the_debrief_speaks_of_anyone_else(game):
    wording = load_wording(None, game)
    words = Words(wording, Level.NONSOCIAL)
    keys = [
        key
        for key in wording
        if not key.startswith(("debrief", "pay_", "door_", "seat_taken")) and not isinstance(wording[key], list)
    ]
    texts = [re.sub(r"\{\w+", "", words.text(key)) for key in keys] + [
        str(words.questions(name, True)) for name in ("checks", "questions")
    ]
    assert not re.findall(
        r"\b(?:other|partner|participant|match|person|people|group|program)\w*", " ".join(texts), re.I
    )


@pytest.mark.parametrize("game", ["ipd", "network"])
def test_an_untouched_copy_of_the_first_release_s_texts_reads_as_today_s(game):
    old, today = load_wording(FIRST_RELEASE, game), load_wording(None, game)
    assert {key for key in today if old[key] != today[key]} <= {"checks", "names"}


def test_a_text_can_have_a_singular_and_a_plural():
    words = Words(load_wording(None, "ipd"), Level.MINIMAL)
    said = [words.text("instructions_length_fixed", rounds=rounds) for rounds in (1, 11)]
    assert said == ["There is **one round**.", "There are **11 rounds**."]


@pytest.mark.parametrize(
    ("language", "direction"), [("en", "ltr"), ("ar", "rtl"), ("he-IL", "rtl"), ("pa-Arab", "rtl"), ("es-AR", "ltr")]
)
def test_the_language_sets_the_direction(language, direction):
    assert Words({"language": language}, Level.NONSOCIAL).direction == direction


def test_the_texts_that_a_translation_from_the_first_release_lacks_are_named(tmp_path):
    def gap(file, language):
        text = file.read_text(encoding="utf-8").replace('language = "en"', f'language = "{language}"')
        (tmp_path / "wording.toml").write_text(text, encoding="utf-8")
        return translation_gap(tmp_path, "wording.toml", "ipd")

    named = set(re.findall(r"\w+", gap(FIRST_RELEASE, "de")))
    assert {"instructions_round_endowment", "status_sending", "role"} <= named
    assert not {"consent_yes", "instructions_choice", "many_names", "every_link"} & named
    assert gap(FIRST_RELEASE, "en-GB") == gap(BUILT_IN, "de") == ""

"""From a session's settings and the study's files to its `Setup`. Whatever can be refused is refused here."""

import logging
import math
import secrets
import time
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from exchangelab.agents.trial import Tried, try_out
from exchangelab.designs import design_of
from exchangelab.live.play.bots import Bots, Case, one_spec
from exchangelab.live.play.currency import Currency
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import PILOT, STUDY, Setup
from exchangelab.live.play.session import Changes
from exchangelab.live.questions import QUESTIONS
from exchangelab.live.store import Store
from exchangelab.live.wording import study_wording
from games.design import ASSIGNED, Design
from games.errors import InputError, unknown
from games.trace import HUMAN
from model_bots.population import Population
from model_bots.registry import names_by_file, sources_of
from model_bots.typical import default_bot

log = logging.getLogger("exchangelab")
MAX_LIVE_POOL = 100
_AHEAD_SECONDS = 60

# Each result is used once, since the researcher may then change a file.
_tried_ahead: dict[Hashable, tuple[float, Tried | InputError]] = {}


class SessionOptions(NamedTuple):
    """What a session needs besides its settings."""

    kind: str = STUDY
    population: Population | None = None
    pilot_bots: list[list[str]] | None = None
    agents_allowed: bool = True


def prepare(
    config: Mapping[str, Any],
    folder: Path,
    code: str,
    options: SessionOptions,
    now: float,
    currency: Currency | None = None,
) -> Setup:
    """With own models or agents this takes seconds, unless `try_ahead` has just been called."""
    setup = replace(_checked_setup(config, folder, options), code=code, created=now, currency=currency or Currency())
    bots = Bots(setup)
    if cases := _hosted_cases(bots, folder):
        when, tried = _tried_ahead.pop(_key(cases, bots), (-math.inf, None))
        if tried is None or time.monotonic() - when > _AHEAD_SECONDS:
            tried = try_out(folder, cases, bots.population, setup.design.bot_megabytes)
        if isinstance(tried, InputError):
            raise tried
        setup.hosted, setup.own_models = tried
    if not options.agents_allowed and any(hosted.is_agent for hosted in setup.hosted.values()):
        raise InputError("A link cannot name an agent. Put it in a design, and use the admin's Demo page.")
    if options.kind == PILOT and not all(map(Ledger(setup).open_seats, setup.design.arms)):
        raise InputError("A live pilot needs a model in some seat. For agents alone, leave out --live.")
    setup.typical = next((spec.typical.model_dump() for spec in bots.rehearse() if spec.typical), None)
    return setup


def try_ahead(config: Mapping[str, Any], folder: Path, options: SessionOptions) -> None:
    """Do the slow part of `prepare` before oTree's lock is taken. What is wrong is raised there."""
    with suppress(InputError):
        setup = _checked_setup(config, folder, options)
        bots = Bots(setup)
        if cases := _hosted_cases(bots, folder):
            try:
                tried: Tried | InputError = try_out(folder, cases, bots.population, setup.design.bot_megabytes)
            except InputError as error:
                tried = error
            _tried_ahead[_key(cases, bots)] = time.monotonic(), tried


def runs_own_code(config: Mapping[str, Any], folder: Path) -> bool:
    """Whether `prepare` would try own models or agents."""
    try:
        return bool(_hosted_cases(Bots(_checked_setup(config, folder, SessionOptions())), folder))
    except InputError:
        return False


def _key(cases: list[Case], bots: Bots) -> Hashable:
    return str(bots.population), *((case.text, case.level, case.block.terms(2), case.block.condition) for case in cases)


def _hosted_cases(bots: Bots, folder: Path) -> list[Case]:
    """Those whose bot is an agent, or may be in the study's files."""
    files = names_by_file(folder)
    claimed = {name for names in files.values() for name in names}

    @cache
    def is_hosted(text: str, game: str) -> bool:
        try:
            spec = one_spec(text, game, bots.population)
        except InputError:
            return bool(files)
        return spec.is_agent or spec.model.name in claimed or bool(sources_of([spec.model]))

    return [case for case in bots.cases() if is_hosted(case.text, case.block.game.name)]


def _checked_setup(config: Mapping[str, Any], folder: Path, options: SessionOptions) -> Setup:
    design = design_of(config)
    _check_arms(design, options.kind)
    return untried_setup(design, folder, options)


def untried_setup(design: Design, folder: Path, options: SessionOptions | None = None) -> Setup:
    """With no code or time yet, and nothing known of its bots."""
    options = options or SessionOptions()
    files = dict.fromkeys([design.wording, *(arm.design.wording for arm in design.arms)])
    wordings = {file: study_wording(folder, file, design.game) for file in files}
    population = options.population
    if design.population and not population:
        population = Population.load(folder / design.population)
    return Setup(
        code="",
        kind=options.kind,
        created=0,
        design=design,
        seed=secrets.randbelow(2**31) if design.seed == "random" else design.seed,
        wordings=wordings,
        identities={file: _identities(design, wording) for file, wording in wordings.items()},
        population=population.model_dump() if population else None,
        secret=secrets.token_hex(16),
        pilot_bots=options.pilot_bots or [],
        default_bot=default_bot(design.arms),
    )


def complete_old_sessions(store: Store, currency: Currency, folder: Path) -> None:
    """Sessions from format 1 stored no currency and no models' code. They keep the study's from now on."""
    for code in store.codes_without_currency():
        try:
            ledger = store.ledger(code)
            assert ledger
            setup = ledger.setup
            setup.currency = replace(currency, decimals=setup.currency.decimals)
            with suppress(InputError):  # A model that no longer works is dealt with when it has to move.
                bots = Bots(setup)
                if cases := _hosted_cases(bots, folder):
                    megabytes = setup.design.bot_megabytes
                    setup.hosted, setup.own_models = try_out(folder, cases, bots.population, megabytes, playing=False)
        except InputError as error:
            log.warning(error)
        else:
            store.write({code: Changes({0: setup})})


def _check_arms(design: Design, kind: str) -> None:
    for arm in design.arms:
        if HUMAN not in arm.occupants and kind != PILOT:
            raise InputError("Setting seats: at least one must be `human`. For bots alone, use `exchangelab pilot`.")
        if arm.design.pool > MAX_LIVE_POOL:
            raise InputError(f"Setting pool: a live pool has at most {MAX_LIVE_POOL} groups; got {arm.design.pool:,}.")


def _identities(design: Design, wording: Mapping[str, Any]) -> list[str]:
    if design.identity == ASSIGNED:
        return wording["identities"]
    choices = {name: list(dict.fromkeys(entry.get("choices", []))) for name, entry in wording[QUESTIONS].items()}
    usable = [name for name, labels in choices.items() if len(labels) > 1]
    if design.identity not in usable:
        raise InputError(f"Setting identity: {unknown('question with choices', design.identity, [ASSIGNED, *usable])}")
    return choices[design.identity]

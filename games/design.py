"""A study's design, written once for live sessions, pilots, power and recovery."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from games.arms import SEPARATOR, Arm, Block
from games.catalogue import GAMES, family_of
from games.errors import InputError, refuse_unknown
from games.factors import Cell, Factor, check_apart, crossed, describe, plain, read_factors
from games.ipd import IPD
from games.levels import Level
from games.network import power_factors
from games.pay import DEFAULT_FEE
from games.rules import MAX_ROUNDS, MAX_SEATS
from games.trace import HUMAN

ASSIGNED = "assigned"
MATCHINGS = ("random", "in_group", "out_group")
ALL = "all"
# As `bot`: whichever suits the whole design.
AUTO = "auto"
MAX_POOL = 1_000_000

# Several values for one of these make a factor.
_LISTED = ("level", "matching", "condition")
_FOR_THE_WHOLE_SESSION = (
    "game",
    "vary",
    "vary_within",
    "seed",
    "max_groups",
    "population",
    "identity",
    "repeats",
    "bot_megabytes",
)
_WITHIN_PEOPLE = (
    "payoffs",
    "condition",
    "act_cost",
    "rounds",
    "length",
    "continuation",
    "lengths",
    "execution_noise",
    "real_world_currency_per_point",
)


def _split(value: Any) -> Any:
    """A list, or a text with commas outside brackets: the admin's form can edit only the text."""
    parts = re.split(r",(?![^()]*\))", value) if isinstance(value, str) else value
    if not isinstance(parts, list | tuple):
        raise ValueError("give a text, or a list")
    return tuple(part.strip() if isinstance(part, str) else part for part in parts)


def _empty_as_none(value: Any) -> Any:
    return None if value == "" else value


def _numbers(value: Any) -> Any:
    return () if value == "" else _split(value)


def _joined(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_split), Field(min_length=1)]
Count = Annotated[int, Field(strict=True, ge=1, le=MAX_ROUNDS)]
Rounds = Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
Chance = Annotated[float, Field(ge=0, lt=1)]
Amount = Annotated[float, Field(strict=True, ge=0, le=1e9)]
Seconds = Annotated[float, Field(strict=True, ge=0, le=86_400)]
Switch = Annotated[bool, Field(strict=True)]
Ending = Literal[
    "completed", "dropout", "partner_left", "replaced", "stopped", "left_lobby", "surplus", "declined", "full"
]


class Design(BaseModel):
    """Each field but `game` is a setting, described in docs/reference/settings.md."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    game: str
    vary: dict[str, Any] = {}
    vary_within: dict[str, Any] = {}
    level: Names = ("descriptive",)
    condition: Names = ("",)
    matching: Names = ("random",)
    identity: str = ASSIGNED
    seed: Literal["random"] | Annotated[int, Field(ge=0, lt=2**63)] = "random"

    payoffs: Annotated[str, BeforeValidator(_joined)] = ""
    network: str = ""
    acts: Annotated[Count, Field(lt=MAX_SEATS)] = 1
    may_pass: Switch = False
    act_cost: Amount = 0.0
    execution_noise: Annotated[Chance, Field(strict=True)] = 0.0

    seats: Names = (HUMAN,)
    bot: str = AUTO
    bot_megabytes: Annotated[int, Field(strict=True, ge=200, le=10**7)] = 2000
    population: str = ""
    mention_bots: Switch = False
    disclose: Switch = False
    max_groups: Annotated[int, Field(strict=True, ge=0)] = 0
    repeats: Switch = False

    rounds: Count | None = None
    length: Literal["hidden", "fixed", "random"] = "hidden"
    continuation: Annotated[Chance | None, BeforeValidator(_empty_as_none)] = None
    lengths: Annotated[tuple[Rounds, ...], BeforeValidator(_numbers)] = ()
    matches: Count = 1
    practice: Annotated[int, Field(strict=True, ge=0, le=100)] = 0
    practice_rounds: Annotated[Rounds | None, BeforeValidator(_empty_as_none)] = None
    pool: Annotated[int, Field(strict=True, ge=1, le=MAX_POOL)] = 1
    rematching: Literal["rotation", "random", "fixed"] = "rotation"

    lobby: Literal["bots", "leave"] = "bots"
    lobby_seconds: Seconds = 300.0
    dropout: Literal["bot", "end", "wait"] = "bot"
    choice_seconds: Annotated[Seconds, Field(gt=0)] = 30.0
    misses: Count = 3
    return_seconds: Seconds = 120.0
    break_seconds: Annotated[Seconds, Field(le=600)] = 5.0
    pacing: Annotated[Seconds, Field(le=60)] = 1.0

    participation_fee: Amount = DEFAULT_FEE
    real_world_currency_per_point: Amount = GAMES[IPD].rate
    endowment: Literal["auto"] | Annotated[float, Field(ge=0, le=1e12)] = "auto"
    paid_matches: Literal["all"] | Rounds = "all"
    completion_url: Annotated[str, Field(pattern=r"^(https?://\S+)?$")] = ""
    completion: dict[Ending, str] = {}
    redirect_seconds: Seconds = 0.0
    wording: str = "wording.toml"

    @classmethod
    def read(cls, game: str, settings: Mapping[str, Any]) -> Self:
        """Refuse a wrong or misspelt setting by name, in any arm."""
        design = cls._validated(game, plain(settings))
        # These rules are not validators, so that a stored session opens even after a new one is added.
        design._check_factors()
        for arm in design.arms:
            with _in_arm(arm.factors):
                arm.check()
        design._check_factors_matter()
        return design

    @classmethod
    def _validated(cls, game: str, settings: Mapping[str, Any]) -> Self:
        family_of(game)
        known = [name for name in cls.model_fields if name != "game"]
        refuse_unknown("setting", settings, known)
        try:
            return cls.model_validate({"game": game, **settings})
        except ValidationError as error:
            faults = error.errors()
            place = faults[0]["loc"][:1]
            cause = "; or ".join(f["msg"].removeprefix("Value error, ") for f in faults if f["loc"][:1] == place)
            prefix = f"Setting {place[0]}={repr(settings[str(place[0])])[:200]}: " if place else ""
            raise InputError(f"{prefix}{cause.rstrip('.')}.") from None

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """For SESSION_CONFIG_DEFAULTS, which makes each of these settings a box in the admin's form."""
        defaults = {}
        for name, field in cls.model_fields.items():
            if name in ("game", "rounds") or isinstance(field.default, dict):
                continue
            defaults[name] = "" if field.default is None else field.default
            if isinstance(field.default, tuple):
                defaults[name] = ",".join(field.default)
        return defaults

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        """Printed, a design shows only the settings that differ from the defaults."""
        yield from self.model_dump(exclude_defaults=True).items()

    def settings(self) -> dict[str, Any]:
        """What `read` takes to make this design again."""
        return self.model_dump(exclude={"game"})

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """The design with some settings overruled.

        A factor that varied one of them is dropped, and `vary` adds to the factors that remain.
        """
        kept = self.settings()
        settings = dict(settings)
        added = {kind: settings.pop(kind, {}) for kind in ("vary", "vary_within")}
        overruled = {*settings, *added["vary"], *added["vary_within"]}
        for kind, factors in (("vary", self.factors), ("vary_within", self.within)):
            others = {name: values for name, values in kept[kind].items() if not _sets(factors[name], overruled)}
            kept[kind] = others | added[kind]
        newly_varied = overruled - settings.keys()
        for name in newly_varied.intersection(_LISTED):  # Its several values were a factor too.
            kept[name] = kept[name][:1]
        # A new length replaces the other ways in which the design gave one.
        if "rounds" in settings and "continuation" not in settings and self.continuation is not None:
            kept |= {"continuation": None, "length": "random"}
        if settings.get("length", "random") != "random":
            kept["continuation"] = None
        if overruled & {"rounds", "continuation", "matches"}:
            kept["lengths"] = ()
        return self.read(self.game, kept | settings)

    @field_validator("level")
    @classmethod
    def _known_levels(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        levels = Level if ALL in map(str.lower, names) else map(Level.parse, names)
        return tuple(dict.fromkeys(map(str, levels)))

    @field_validator("matching")
    @classmethod
    def _known_matchings(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        refuse_unknown("matching", (name for name in names if name != ALL), MATCHINGS)
        return MATCHINGS if ALL in names else tuple(dict.fromkeys(names))

    @model_validator(mode="before")
    @classmethod
    def _all_conditions(cls, settings: Any) -> Any:
        """Where a condition does not set the payoffs, `all` is a label like any other."""
        if isinstance(settings, dict) and settings.get("condition") in (ALL, [ALL], (ALL,)):
            conditions = () if settings.get("payoffs") else family_of(settings["game"]).conditions
            return settings | {"condition": conditions or ALL}
        return settings

    @cached_property
    def factors(self) -> dict[str, Factor]:
        """Between people."""
        listed = {name: getattr(self, name) for name in _LISTED if len(getattr(self, name)) > 1}
        if twice := listed.keys() & self.vary.keys():
            raise InputError(f"Setting vary: {min(twice)} has several values already. Give them in one place.")
        settings = [name for name in type(self).model_fields if name not in _FOR_THE_WHOLE_SESSION]
        try:
            return read_factors(listed | self.vary, settings)
        except InputError as error:
            raise InputError(f"Setting vary: {error}") from None

    @cached_property
    def within(self) -> dict[str, Factor]:
        try:
            return read_factors(self.vary_within, _WITHIN_PEOPLE)
        except InputError as error:
            raise InputError(f"Setting vary_within: {error}") from None

    def _check_factors(self) -> None:
        if len(self.condition) > 1 and (self.payoffs or not GAMES[self.game].conditions):
            raise InputError(
                "Setting condition: several conditions would all be the same game here. Give it one label, or none."
            )
        if twice := self.factors.keys() & self.within.keys():
            raise InputError(f"The factor {min(twice)} is in both `vary` and `vary_within`.")
        factors = self.factors | self.within
        check_apart(factors)
        _check_reserved_names(factors)
        for name, factor in factors.items():
            if self.lengths and _sets(factor, ("continuation", "rounds")) and not _sets(factor, ("lengths",)):
                raise InputError(f"The factor {name} clashes with `lengths`. Give each value its own, in a bundle.")
        matched = self.matching != ("random",) or any(_sets(factor, ("matching",)) for factor in factors.values())
        if matched and Level.CULTURAL not in self.levels:
            raise InputError("Setting matching: only the cultural level has identities to match on.")

    def _check_factors_matter(self) -> None:
        """Refuse a factor whose settings do nothing here, since all its values would be one treatment."""
        causes: dict[str, str] = {}
        if all(block.design.continuation is not None for arm in self.arms for block in arm.blocks):
            causes |= dict.fromkeys(("rounds", "length"), "`continuation` sets the length")
        if all(arm.design.pool == 1 or arm.all_matches == 1 for arm in self.arms):
            causes["rematching"] = "partners can change only if `matches` and `pool` are both above 1"
        for name, factor in (self.factors | self.within).items():
            settings = {setting for bundle in factor.values() for setting in bundle}
            if len(factor) > 1 and settings and settings <= causes.keys():
                raise InputError(f"The factor {name} would change nothing, since {causes[min(settings)]}.")

    @cached_property
    def arms(self) -> tuple[Arm, ...]:
        """One for each combination of the factors between people."""
        cells: dict[tuple[str, ...], tuple[Cell, Design]] = {}
        power = power_factors(self.factors.get("condition", {}))
        for cell, settings in crossed(self.factors):
            cell |= power.get(cell.get("condition", ""), {})
            design = self._one_valued(cell, settings)
            if design.level != (str(Level.CULTURAL),):  # Only that level has identities to match on.
                cell = cell | {"matching": ""} if "matching" in cell else cell
                design = self._one_valued(cell, settings | {"matching": "random"})
            cells[tuple(cell.values())] = cell, design
        # Otherwise the sentence about programs would be a treatment of its own.
        mention = {"mention_bots": True} if any(design._may_seat_bots for _, design in cells.values()) else {}
        return _sharing_endowments([self._arm(cell, design.settings() | mention) for cell, design in cells.values()])

    def _one_valued(self, cell: Cell, settings: Mapping[str, Any]) -> "Design":
        with _in_arm(cell):
            design = Design._validated(self.game, {**self.settings(), "vary": {}, "vary_within": {}, **settings})
            if design.factors:
                raise InputError(f"Setting {min(design.factors)}: a factor's value cannot itself be several values.")
        return design

    def _arm(self, cell: Cell, settings: Mapping[str, Any]) -> Arm:
        blocks = [
            Block(cell | labels, self._one_valued(cell | labels, {**settings, **changes}))
            for labels, changes in crossed(self.within)
        ]
        return Arm(cell, tuple(blocks))

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        """Of all arms."""
        return tuple(dict.fromkeys(arm.level for arm in self.arms))

    @property
    def _may_seat_bots(self) -> bool:
        named = any(name.lower() != HUMAN for name in self.seats)
        return named or self.lobby == "bots" or self.dropout == "bot"

    @property
    def bots_possible(self) -> bool:
        """Whether participants are told that a program may take a seat. Ask an arm's design."""
        return self.mention_bots or self._may_seat_bots

    @property
    def seconds_allowed(self) -> float | None:
        """How long a round waits for a silent player."""
        return {"bot": self.choice_seconds, "end": self.choice_seconds * self.misses, "wait": None}[self.dropout]


def _check_reserved_names(factors: Mapping[str, Factor]) -> None:
    """Sessions and analyses take the factors `level` and `matching` for those settings."""
    if any("level" not in bundle for bundle in factors.get("level", {}).values()):
        raise InputError("The factor level must set the information level in each of its values. Give it another name.")
    if any(bundle.keys() != {"matching"} for bundle in factors.get("matching", {}).values()):
        raise InputError(
            "The factor matching can set only `matching`, which matches people by identity. Give it another name, "
            "such as partners."
        )


def _sets(factor: Factor, settings: Collection[str]) -> bool:
    return any(name in settings for bundle in factor.values() for name in bundle)


def _sharing_endowments(arms: Sequence[Arm]) -> tuple[Arm, ...]:
    """Arms at other rates may count points on another scale, so they are left out of each other's endowment."""
    worst: dict[tuple[float, ...], float] = defaultdict(float)
    for arm in arms:
        with _in_arm(arm.factors):
            worst[arm.rates] = max(worst[arm.rates], arm.round_endowment)

    def raised(arm: Arm) -> Arm:
        return Arm(arm.factors, tuple(replace(block, worst_loss_elsewhere=worst[arm.rates]) for block in arm.blocks))

    return tuple(arm if arm.round_endowment == worst[arm.rates] else raised(arm) for arm in arms)


@contextmanager
def _in_arm(cell: Cell) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        place = f"In the arm {SEPARATOR.join(describe(cell))}: " if cell else ""
        raise InputError(f"{place}{error}") from None

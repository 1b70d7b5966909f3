"""The arms of a design: what a pool of players is assigned to, with every setting at one value."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from games.catalogue import GAMES, make_game
from games.errors import InputError
from games.factors import Cell, describe
from games.levels import Level
from games.network import OWN_AMOUNTS, parts_of_condition
from games.pay import worst_loss
from games.rules import MAX_ROUNDS, Game, Terms
from games.trace import HUMAN

if TYPE_CHECKING:
    from games.design import Design

# Between the parts of a `condition`.
SEPARATOR = "; "
# Among an arm's labels, its `Terms.settings`. No factor can have this name.
SETTINGS = "(settings)"


@dataclass(frozen=True)
class Block:
    """The matches that are played under one value of each factor within people."""

    factors: Cell  # Between and within people
    design: "Design"
    worst_loss_elsewhere: float = 0.0  # In the design's other arms that pay at the same rates

    @cached_property
    def game(self) -> Game:
        design = self.design
        options = design.model_dump(include={"network", "acts", "may_pass", "act_cost"})
        try:
            return make_game(design.game, design.payoffs, design.condition[0], **options)
        except InputError as error:
            setting = "payoffs" if design.payoffs or design.network else "condition"
            named = any(name in str(error) for name in ("acts", "may_pass", "act_cost", "`network`"))
            raise InputError(str(error) if named else f"Setting {setting}: {error}") from None

    @property
    def labels(self) -> Cell:
        """What a fitted population tells its arms apart by."""
        settings = self.terms(round(self.mean_rounds)).settings
        condition = self.design.condition[0] or self.condition
        return {"condition": condition, **self.factors, SETTINGS: SEPARATOR.join(settings)}

    @property
    def condition(self) -> str:
        """The trace's label for people to read. The level has a column of its own."""
        return SEPARATOR.join(self.condition_parts)

    @property
    def condition_parts(self) -> list[str]:
        """First the game's label with the matching, as in `RH.PH.op.in_group`, and then the other factors' labels."""
        design, game = self.design, self.game
        others = describe({name: label for name, label in self.factors.items() if not self._shown_apart(name)})
        name = game.condition
        if design.condition[0] and (design.payoffs or not game.condition):
            name = design.condition[0]
        if others and name == OWN_AMOUNTS:
            name = ""
        matching = self.factors.get("matching", "")
        if not matching and design.matching[0] != "random":
            matching = design.matching[0]
        first = ".".join(filter(None, [name, matching]))
        return [first, *others] if first else others

    def _shown_apart(self, factor: str) -> bool:
        """Whether the factor's label is just the level, the matching or the condition."""
        if factor in ("level", "condition"):
            return self.factors[factor].lower() == getattr(self.design, factor)[0].lower()
        return factor == "matching" or factor in parts_of_condition(self.factors)

    @property
    def length(self) -> str:
        """What players are told of a match's length: `hidden`, `fixed` or `random`."""
        return "random" if self.design.continuation is not None else self.design.length

    @property
    def rounds(self) -> int:
        """In a match, unless `lengths` or `continuation` say otherwise."""
        return self.design.rounds or GAMES[self.design.game].rounds

    @property
    def continuation(self) -> float | None:
        if self.length != "random":
            return None
        return 1 - 1 / self.rounds if self.design.continuation is None else self.design.continuation

    @property
    def mean_rounds(self) -> float:
        if self.design.lengths:
            return sum(self.design.lengths) / len(self.design.lengths)
        return self.rounds if self.continuation is None else 1 / (1 - self.continuation)

    def terms(self, rounds: int, practice: bool = False) -> Terms:
        """What players are told of a match that will have this many rounds."""
        known = self.length == "fixed" or (practice and self.design.practice_rounds is not None)
        noise = self.design.execution_noise
        return Terms(self.game, None if known else self.continuation, rounds if known else None, noise, practice)


@dataclass(frozen=True)
class Arm:
    """One combination of the factors between people. Without factors within people, it has one block."""

    factors: Cell
    blocks: tuple[Block, ...]

    @property
    def design(self) -> "Design":
        """For the settings that all its blocks share."""
        return self.blocks[0].design

    @property
    def game(self) -> Game:
        """For the seats, links and acts, which all its blocks share."""
        return self.blocks[0].game

    @property
    def level(self) -> Level:
        return Level.parse(self.design.level[0])

    @property
    def matching(self) -> str:
        return self.design.matching[0]

    @property
    def condition(self) -> str:
        """The parts of `condition` that all its blocks share."""
        first, *others = (block.condition_parts for block in self.blocks)
        return SEPARATOR.join(part for part in first if all(part in other for other in others))

    @cached_property
    def occupants(self) -> tuple[str, ...]:
        """`human` or a model, for each seat."""
        named = tuple(HUMAN if name.lower() == HUMAN else name for name in self.design.seats)
        return named * (len(self.game.seats) // len(named))

    @property
    def matches(self) -> int:
        """Those for real. Where `matches` is left at 1, `lengths` tell how many there are."""
        design = self.design
        if design.matches == 1 and design.lengths:
            return len(design.lengths) * len(self.blocks)
        return design.matches

    @property
    def all_matches(self) -> int:
        """The practice comes first, so match `practice` + 1 is the first for real."""
        return self.design.practice + self.matches

    @property
    def mean_rounds(self) -> float:
        """Over all the matches for real."""
        return sum(block.mean_rounds for block in self.blocks) * self.matches / len(self.blocks)

    @property
    def practice_rounds(self) -> float:
        """Over all the practice matches, on average."""
        return self.design.practice * (self.design.practice_rounds or self.mean_rounds / self.matches)

    @property
    def rates(self) -> tuple[float, ...]:
        """Money for a point, by block."""
        return tuple(block.design.real_world_currency_per_point for block in self.blocks)

    @cached_property
    def round_endowment(self) -> float:
        """What an `auto` endowment adds to each round. Arms share it, or it would be a treatment of its own."""
        return max(worst_loss(block.game for block in self.blocks), self.blocks[0].worst_loss_elsewhere)

    def check(self) -> None:
        """Refuse settings that are each in range but do not go together."""
        self._check_game()
        self._check_length()
        design, size = self.design, len(self.game.seats)
        if len(design.seats) not in (1, size):
            raise InputError(f"Setting seats: give one entry for all seats, or {size}; got {len(design.seats)}.")
        if self.matching == "out_group" and max(self.game.sides) > 1:
            raise InputError("Setting matching: in this network, two labels cannot make all neighbours differ.")
        if design.max_groups % design.pool:
            raise InputError(
                f"Setting max_groups: {design.max_groups} groups do not divide into pools of {design.pool}."
            )
        if design.paid_matches != "all" and design.paid_matches > self.matches:
            raise InputError(f"Setting paid_matches: {design.paid_matches} of {self.matches} matches cannot be drawn.")

    def _check_game(self) -> None:
        for block in self.blocks:
            label = block.design.condition[0]
            if label in GAMES[block.game.name].conditions and label != block.game.condition:
                raise InputError(f"Setting condition: `payoffs` are not the amounts of {label}. Give another label.")
            if (block.game.neighbours, block.game.acts) != (self.game.neighbours, self.game.acts):
                raise InputError(
                    "Setting vary_within: the amounts can change between blocks, but not the links or acts."
                )

    def _check_length(self) -> None:
        blocks = len(self.blocks)
        if self.matches % blocks:
            raise InputError(
                f"Setting matches: {self.matches} matches do not divide into the {blocks} blocks of `vary_within`."
            )
        for block in self.blocks:
            design = block.design
            if design.continuation is not None and design.length == "fixed":
                raise InputError(
                    'Settings continuation and length clash: with length="fixed" no round is left to chance.'
                )
            if design.lengths and len(design.lengths) != self.matches // blocks:
                each = "each block" if blocks > 1 else "the design"
                raise InputError(
                    f"Setting lengths: {each} has {self.matches // blocks} matches, but it lists {len(design.lengths)}."
                )
        if round(self.mean_rounds + self.practice_rounds) > MAX_ROUNDS:
            setting = "rounds" if self.design.continuation is None else "continuation"
            raise InputError(f"Settings {setting} and matches: a player can play at most {MAX_ROUNDS:,} rounds in all.")

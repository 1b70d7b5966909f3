"""A session's records, and what follows from them alone: who sat where, on which terms, and what each is owed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from exchangelab.live.play.group import Group
from exchangelab.live.play.payment import Payment, payment_of
from exchangelab.live.play.records import PILOT, Person, Player, Pool, Setup
from games.arms import Arm, Block
from games.design import ASSIGNED, Design
from games.levels import Level
from games.rules import Terms
from games.schedule import changes_partners
from games.trace import HUMAN
from games.view import View
from model_bots.story import Start


class Ledger:
    def __init__(
        self, setup: Setup, people: Iterable[Person] = (), pools: Iterable[Pool] = (), groups: Iterable[Group] = ()
    ) -> None:
        self.setup = setup
        self.people = {person.number: person for person in people}
        self.pools: dict[int, Pool] = {}
        self.tables = 0
        self.groups: dict[int, Group] = {}
        self.pool_groups: dict[int, list[Group]] = defaultdict(list)
        self._groups_at: dict[tuple[int | None, int, int], list[Group]] = defaultdict(list)
        for pool in pools:
            self.add_pool(pool)
        for group in groups:
            self.add_group(group)

    @property
    def design(self) -> Design:
        """Of the whole session. Most settings can differ between arms, and are read from `design_of`."""
        return self.setup.design

    def arm_of(self, record: Person | Pool | Group) -> Arm:
        number = self.pools[record.pool].arm if isinstance(record, Group) else record.arm
        return self._before_assignment if number is None else self.design.arms[number]

    def design_of(self, record: Person | Pool | Group) -> Design:
        return self.arm_of(record).design

    def wording_of(self, person: Person) -> dict[str, Any]:
        return self.setup.wordings[self.design_of(person).wording]

    def identities_of(self, record: Person | Pool) -> list[str]:
        return self.setup.identities[self.design_of(record).wording]

    @cached_property
    def _before_assignment(self) -> Arm:
        """What holds for someone who has no arm: a fee that no arm falls short of, and the design's own texts."""
        arms = self.design.arms
        shared = {name: getattr(self.design, name) for name in ("wording", "completion", "completion_url")}
        shared["participation_fee"] = min(arm.design.participation_fee for arm in arms)
        return Arm({}, (replace(arms[0].blocks[0], factors={}, design=arms[0].design.model_copy(update=shared)),))

    @cached_property
    def queues(self) -> list[tuple[int, ...]]:
        """For each arm, the arms whose people wait together with its own.

        Molm's conditions differ in nothing that is read before the game, so one is drawn only when a pool forms.
        """
        values = self.design.factors.get("condition", {}).values()
        drawn_late = "condition" if all(settings.keys() == {"condition"} for settings in values) else None
        names = [name for name in self.design.factors if name != drawn_late]
        keys = [tuple(arm.factors[name] for name in names) for arm in self.design.arms]
        alike = defaultdict(list)
        for number, key in enumerate(keys):
            alike[key].append(number)
        return [tuple(alike[key]) for key in keys]

    def queue_of(self, record: Person | Pool) -> tuple[int, ...]:
        return () if record.arm is None else self.queues[record.arm]

    def arms_for(self, person: Person) -> list[Arm]:
        """The arms in which a person may yet play: one, once they have a seat."""
        if person.pool is not None:
            return [self.arm_of(person)]
        return [self.design.arms[number] for number in self.queue_of(person)] or list(self.design.arms)

    def factors(self, person: Person) -> dict[str, str]:
        """The labels that are settled for a person. A factor within people has its labels in their order of play."""
        first, *others = self.arms_for(person)
        labels = {
            name: label for name, label in first.factors.items() if all(arm.factors[name] == label for arm in others)
        }
        if person.pool is not None:
            blocks = [first.blocks[number] for number in dict.fromkeys(self.pools[person.pool].blocks)]
            labels |= {name: " > ".join(block.factors[name] for block in blocks) for name in self.design.within}
        return {} if person.arm is None else labels

    def open_seats(self, arm: Arm) -> list[int]:
        """The seats that are filled from the lobby, or by a pilot's clients. The server itself asks agents."""
        if self.setup.kind != PILOT:
            return [seat for seat, name in enumerate(arm.occupants) if name == HUMAN]
        agents = {text for text, hosted in self.setup.hosted.items() if hosted.is_agent}
        bots = self.setup.pilot_bots[self.design.arms.index(arm)] if agents else arm.occupants
        return [seat for seat, text in enumerate(bots) if text not in agents]

    def pool_size(self, arm: Arm) -> int:
        """The people that a pool takes."""
        return len(self.open_seats(arm)) * arm.design.pool

    @property
    def full(self) -> bool:
        return 0 < self.design.max_groups <= self.tables

    def pool_in_play(self, pool: Pool) -> bool:
        return pool.resumes is not None or any(group.running for group in self.pool_groups[pool.number])

    @property
    def in_play(self) -> bool:
        return any(map(self.pool_in_play, self.pools.values()))

    def may_withdraw(self, person: Person) -> bool:
        """Not in mid-match, nor while others' screens may still show an identity that would be erased."""
        if person.withdrawn or self.current_group(person):
            return False
        pool_playing = person.pool is not None and self.pool_in_play(self.pools[person.pool])
        return not (pool_playing and self.has_personal_identity(person))

    def has_personal_identity(self, person: Person) -> bool:
        return bool(person.identity) and self.design.identity != ASSIGNED

    def add_pool(self, pool: Pool) -> None:
        self.pools[pool.number] = pool
        self.tables += len(pool.players)

    def add_group(self, group: Group) -> None:
        self.groups[group.number] = group
        self.pool_groups[group.pool].append(group)
        for place, seat in enumerate(group.seats):
            self._groups_at[group.pool, seat.home, place].append(group)

    def groups_at(self, pool: int | None, home: int, seat: int) -> list[Group]:
        """The matches of one of a pool's players, in order."""
        return self._groups_at[pool, home, seat]

    def matches_of(self, group: Group, seat: int) -> list[Group]:
        """Those of the player in this seat, in order."""
        return self.groups_at(group.pool, group.seats[seat].home, seat)

    def rounds_played(self, group: Group, seat: int) -> int:
        """By the player in this seat, over all matches."""
        return sum(match.played for match in self.matches_of(group, seat))

    def groups_of(self, person: Person) -> list[Group]:
        return self.groups_at(person.pool, person.home, person.seat)

    def current_group(self, person: Person) -> Group | None:
        groups = self.groups_of(person)
        return groups[-1] if groups and groups[-1].running else None

    def players(self, group: Group) -> list[Player]:
        return [self.pools[group.pool].players[seat.home][place] for place, seat in enumerate(group.seats)]

    def group_name(self, group: Group) -> str:
        return f"g{self.pools[group.pool].table_number(group.table) + 1}"

    def block(self, group: Group) -> Block:
        return self.arm_of(group).blocks[self.pools[group.pool].blocks[group.match - 1]]

    def terms(self, group: Group) -> Terms:
        return self.block(group).terms(group.length, group.practice)

    def identities_at(self, group: Group) -> list[str]:
        return [player.identity for player in self.players(group)]

    def new_partner(self, group: Group) -> bool:
        return group.match == 1 or changes_partners(self.arm_of(group))

    def home_table(self, group: Group, seat: int) -> int:
        """With the seat, it names a player for the whole session."""
        return self.pools[group.pool].table_number(group.seats[seat].home)

    def start_of(self, group: Group, seat: int) -> Start:
        identities, homes = tuple(self.identities_at(group)), tuple(each.home for each in group.seats)
        return Start(self.terms(group), self.block(group).labels, identities, self.new_partner(group), seat, homes)

    def view(self, group: Group, seat: int) -> View:
        level = self.arm_of(group).level
        return View.of_seat(self.terms(group), level, seat, self.identities_at(group), self.new_partner(group))

    def condition(self, pool: Pool) -> str:
        return self.arm_of(pool).condition

    def bots_allowed(self, pool: Pool) -> bool:
        """Whether a bot can take a seat without making the instructions false."""
        arm = self.arm_of(pool)
        return arm.design.bots_possible or arm.level == Level.NONSOCIAL

    def points(self, person: Person) -> float:
        """In the matches for real, whether or not they will be drawn for pay."""
        return sum(group.seats[person.seat].points for group in self.groups_of(person) if not group.practice)

    def round_endowment(self, person: Person) -> float:
        """What an `auto` endowment adds to each round. 0 where the design gives a total instead."""
        arm = self.arm_of(person)
        return arm.round_endowment if arm.design.endowment == "auto" else 0.0

    def payment(self, person: Person) -> Payment:
        return payment_of(self, person)

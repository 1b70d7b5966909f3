"""A running session: people pass from the lobby into pools, and pools through their matches."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import partial
from random import Random

from exchangelab.live.play.assignment import assign, least_used
from exchangelab.live.play.bots import Bots, Match
from exchangelab.live.play.curves import Curves
from exchangelab.live.play.group import Group, Round, Seat
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.lobby import Seating, find_seating, home_table, side
from exchangelab.live.play.records import LEFT_LOBBY, PARTNER_LEFT, REPLACED, SURPLUS, Person, Pool, Setup
from games.draws import derive_seed
from games.levels import Level
from games.trace import DROPOUT, STOPPED

_PACING_SPREAD = 0.4
_LOBBY_PACES = 1, 5
# Someone who has not reached the lobby this long after consenting has probably gone.
_READING_SECONDS = 900


@dataclass
class Changes:
    """What must be on disk before anyone hears of it, and who must then hear."""

    records: dict[int, Setup | Person | Pool | Group] = field(default_factory=dict)
    rounds: list[tuple[int, int, Round]] = field(default_factory=list)  # Group, round number, round
    forget_times: list[tuple[int, int]] = field(default_factory=list)  # Group, seat
    tell: set[int] = field(default_factory=set)


class Session(Ledger):
    """Every method that needs the time is given it."""

    def __init__(self, stored: Ledger, history: dict[int, list[Round]]) -> None:
        super().__init__(stored.setup, stored.people.values(), stored.pools.values(), stored.groups.values())
        self.history = defaultdict(list, history)
        self.running = {number: group for number, group in self.groups.items() if group.running}
        self.bots = Bots(self.setup)
        self.curves = Curves()
        self.changes = Changes()
        self.present: set[int] = set()
        self._lobby: dict[int, float] = {}  # Those present and waiting, with the earliest time to seat them
        self._overdue: set[int] = set()
        self._response_seconds: deque[float] = deque(maxlen=200)
        self._random = Random(derive_seed(self.setup.seed, "pacing", sum(map(len, history.values()))))
        for group in self.groups.values():
            for number, closed in enumerate(self.history[group.number], 1):
                self.curves.add(self, group, number, closed)

    def save(self, record: Setup | Person | Pool | Group) -> None:
        self.changes.records[id(record)] = record

    def admit(self, person: Person, now: float) -> None:
        """Record consent, and assign a treatment."""
        if person.consented is None:
            assign(person, self, [other for other in self.people.values() if self._is_coming(other, now)])
            person.consented = now
            self.save(person)

    def end(self, person: Person, ending: str) -> None:
        person.ending = person.ending or ending
        self._lobby.pop(person.number, None)
        self.save(person)
        self.changes.tell.add(person.number)

    def connect(self, person: Person, now: float) -> None:
        self.present.add(person.number)
        self.changes.tell.add(person.number)
        if person.pool is None and not person.ending:
            if person.arrived is None:
                person.arrived = self.lobby_time(now)
                self.save(person)
            # A start with no wait at all would show that the partners are bots.
            self._lobby.setdefault(person.number, now + self.design.pacing * self._random.uniform(*_LOBBY_PACES))

    def disconnect(self, person: Person) -> None:
        self.present.discard(person.number)
        self._lobby.pop(person.number, None)

    def waiting(self) -> list[Person]:
        """Those who are in the lobby now, in order of arrival."""
        return sorted((self.people[number] for number in self._lobby), key=lambda person: person.arrived or 0)

    def lobby_time(self, now: float) -> float:
        """The lobby's clock stands still in a pause."""
        return self.setup.paused_at if self.setup.paused else now

    def may_leave(self, person: Person, now: float) -> bool:
        return self.design.lobby == "leave" and person.number in self._lobby and self._waited_out(person, now)

    def leave(self, person: Person, now: float) -> bool:
        if allowed := self.may_leave(person, now):
            self.end(person, LEFT_LOBBY)
        return allowed

    def choose(self, person: Person, match: int, round_number: int, button: int, now: float) -> bool:
        group = self.current_group(person)
        if self.setup.paused or not group or group.match != match or not 0 <= button < len(person.layout):
            return False
        if not group.choose(person.seat, round_number, person.layout[button], now):
            return False
        if (response_ms := group.seats[person.seat].response_ms) is not None:
            self._response_seconds.append(response_ms / 1000)
        self.save(group)
        self.changes.tell.add(person.number)
        if group.due(now):
            self._advance(group, now)
        return True

    def come_back(self, person: Person, now: float) -> bool:
        group = self.current_group(person)
        if not group or not group.come_back(person.seat, self.design, now):
            return False
        self.save(group)
        self.changes.tell.add(person.number)
        return True

    def tick(self, now: float) -> None:
        """Do whatever has fallen due."""
        if self.setup.paused:
            return
        if self._lobby:
            self._seat_people(now)
        for group in [group for group in self.running.values() if group.due(now)]:
            self._advance(group, now)

    def rearm(self, now: float) -> None:
        """After a restart or a pause, everyone gets their full time again."""
        for group in self.running.values():
            group.open(self.design, now, self._pace(group), timed=False)
        self.changes.tell |= self.present

    def settle(self, group: Group, now: float) -> None:
        """Store a change to a group, tell its people, and move its pool on if it has ended."""
        self.save(group)
        self.changes.tell.update(seat.person for seat in group.seats if seat.person is not None)
        if group.running:
            return
        del self.running[group.number]
        pool = self.pools[group.pool]
        last = pool.match == self.design.matches or group.ending == STOPPED
        for seat in group.seats:
            if seat.person is not None and (last or seat.gone):
                stayed = PARTNER_LEFT if group.ending == DROPOUT else group.ending
                self.end(self.people[seat.person], DROPOUT if seat.away else stayed)
        if not any(other.running for other in self.pool_groups[pool.number]):
            self._next_match(pool, now)

    def _advance(self, group: Group, now: float) -> None:
        game = self.design.games[self.pools[group.pool].condition]
        closed = group.advance(self.design, game, now, partial(self._bot_move, group))
        if closed:
            self.history[group.number].append(closed)
            self.changes.rounds.append((group.number, group.played, closed))
            self.curves.add(self, group, group.played, closed)
        if group.running:
            group.open(self.design, now, self._pace(group))
        self.settle(group, now)

    def _bot_move(self, group: Group, seat: int) -> tuple[int, bool]:
        home = group.seats[seat].home
        past = [
            Match([player.identity for player in self.players(each)], self.history[each.number])
            for each in self.groups_at(group.pool, home, seat)
        ]
        return self.bots.move(self.pools[group.pool], home, seat, past)

    def _pace(self, group: Group) -> float:
        """Every round takes a random least time, and each bot takes as long as someone in this session just did."""
        if not self.design.pacing:
            return 0.0
        least = self.design.pacing * math.exp(self._random.gauss(0, _PACING_SPREAD))
        usual = self._response_seconds or [2 * least]
        thinking = [self._random.choice(usual) for seat in group.seats if not seat.attended]
        return min(max([least, *thinking]), max(self.design.choice_seconds, self.design.pacing))

    def _waited_out(self, person: Person, now: float) -> bool:
        return person.arrived is not None and self.lobby_time(now) >= person.arrived + self.design.lobby_seconds

    def _is_coming(self, person: Person, now: float) -> bool:
        if person.consented is None or person.pool is not None or person.ending:
            return False
        return now - person.consented < _READING_SECONDS if person.arrived is None else person.number in self._lobby

    def _seat_people(self, now: float) -> None:
        queues: dict[tuple[str, str], list[Person]] = defaultdict(list)
        for person in self.waiting():
            queues[person.level, person.matching].append(person)
            if self.may_leave(person, now) and person.number not in self._overdue:
                self._overdue.add(person.number)
                self.changes.tell.add(person.number)
        for queue in queues.values():
            while queue and not self.full:
                fill = self.design.lobby == "bots" and self._waited_out(queue[0], now)
                random = Random(derive_seed(self.setup.seed, "seating", len(self.pools)))
                seating = find_seating(queue, self.setup, fill, random)
                if not seating or any(self._lobby[person.number] > now for person in seating.people.values()):
                    break
                self._form_pool(seating, random, now)
                queue[:] = [person for person in queue if person.pool is None]
        if self.full:
            for person in self.waiting():
                self.end(person, SURPLUS)

    def _form_pool(self, seating: Seating, random: Random, now: float) -> None:
        first, design = next(iter(seating.people.values())), self.design
        level = Level.parse(first.level)
        alike = (pool for pool in self.pools.values() if (pool.level, pool.matching) == (first.level, first.matching))
        condition = least_used(list(design.games), (pool.condition for pool in alike), random)
        pool = Pool(len(self.pools), first.level, first.matching, condition, [[] for _ in range(design.pool)])
        for table, players in enumerate(pool.players):
            for seat in range(len(design.occupants)):
                person, identity = seating.people.get((table, seat)), ""
                if person:
                    person.pool, person.home, person.seat, identity = pool.number, table, seat, person.identity
                    del self._lobby[person.number]
                    self.save(person)
                elif level == Level.CULTURAL:
                    sides = seating.identities or random.choices(self.setup.identities, k=2)
                    identity = sides[side(design.rules, seat)]
                number = person.number if person else None
                players.append(self.bots.player(number, identity, level, pool.table_number(table), seat))
        self.pools[pool.number] = pool
        self._next_match(pool, now)

    def _next_match(self, pool: Pool, now: float) -> None:
        """Start the next match that has a table able to play, or let the pool's people go."""
        self.save(pool)
        while pool.match < self.design.matches:
            pool.match += 1
            if sum(self._open_table(pool, table, now) for table in range(len(pool.players))):
                break
        for person in (self.people[each.person] for table in pool.players for each in table if each.person is not None):
            if pool.match == self.design.matches and not self.current_group(person):
                self.end(person, PARTNER_LEFT)

    def _open_table(self, pool: Pool, table: int, now: float) -> bool:
        seats = []
        for place in range(len(self.design.occupants)):
            home = home_table(self.design.rules, place, table, pool.match, len(pool.players))
            seat = Seat(home, pool.players[home][place].person)
            if seat.person is not None:
                earlier = self.groups_at(pool.number, home, place)
                seat.gone = bool(self.people[seat.person].ending)
                seat.away = seat.gone or (bool(earlier) and earlier[-1].seats[place].away)
            seats.append(seat)
        nobody = all(seat.person is None or seat.gone for seat in seats)
        # A bot plays on for someone who has gone only if the design, or the experimenter, has said so.
        endings = {self.people[seat.person].ending for seat in seats if seat.person is not None and seat.gone}
        if nobody or (self.design.dropout != "bot" and endings - {REPLACED}):
            return False
        group = Group(len(self.groups), pool.number, table, pool.match, self.setup.lengths[pool.match - 1], seats)
        self.add_group(group)
        self.running[group.number] = group
        group.open(self.design, now, self._pace(group))
        self.settle(group, now)
        return True

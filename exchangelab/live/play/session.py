"""A running session: people pass from the lobby into pools, and pools through their matches."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from random import Random

from exchangelab.live.play.assignment import assign, choose_arm, last_arm
from exchangelab.live.play.bots import Bots
from exchangelab.live.play.curves import Curves
from exchangelab.live.play.group import Group, Round, Seat
from exchangelab.live.play.layouts import arrangement_in_turn, layout_of
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.lobby import Lobby
from exchangelab.live.play.moving_bots import MovingBots
from exchangelab.live.play.programs import Ask, Call, Programs, StoredReply
from exchangelab.live.play.records import LEFT_LOBBY, PARTNER_LEFT, REPLACED, SURPLUS, Person, Pool, Setup
from exchangelab.live.play.referee import play_round, seats_for_built_in_bots
from exchangelab.live.play.seating import Seating, find_seating, side
from games.draws import derive_seed
from games.levels import Level
from games.schedule import Schedule
from games.trace import DROPOUT, STOPPED
from model_bots.agent import Reply

_PACING_SPREAD = 0.4
_LOBBY_PACES = 1, 5
# With nobody present, a round takes at least this long. Without pacing, bots would finish the match at once.
_DESERTED_ROUND_SECONDS = 2.0


@dataclass
class Changes:
    """What must be on disk before anyone hears of it, and who must then hear."""

    records: dict[int, Setup | Person | Pool | Group] = field(default_factory=dict)
    rounds: list[tuple[int, int, Round]] = field(default_factory=list)  # Group, round number, round
    forget_times: list[tuple[int, int]] = field(default_factory=list)  # Group, seat
    replies: dict[Call, StoredReply] = field(default_factory=dict)
    forget_prompts: list[int] = field(default_factory=list)  # Groups
    tell: set[int] = field(default_factory=set)
    asks: list[Ask] = field(default_factory=list)
    jobs: list[Callable[[], None]] = field(default_factory=list)  # Too long to do under the lab's lock


class Session(Ledger):
    """Every method that needs the time is given it."""

    def __init__(self, stored: Ledger, history: dict[int, list[Round]], replies: Iterable[StoredReply] = ()) -> None:
        super().__init__(stored.setup, stored.people.values(), stored.pools.values(), stored.groups.values())
        self.history = defaultdict(list, history)
        self.running = {number: group for number, group in self.groups.items() if group.running}
        self.bots = Bots(self.setup)
        self.moving_bots = MovingBots(self, self.history, self.bots)
        self.programs = Programs(self, replies)
        self._schedules: dict[int, Schedule] = {}
        self.curves = Curves()
        self.changes = Changes()
        self.present: set[int] = set()
        self.lobby = Lobby()
        self._in_break = {number: pool for number, pool in self.pools.items() if pool.resumes is not None}
        self._overdue: set[int] = set()
        self._response_seconds: deque[float] = deque(maxlen=200)
        self._random = Random(derive_seed(self.setup.seed, "pacing", sum(map(len, history.values()))))
        for group in self.groups.values():
            self.curves.add(self, group, self.history[group.number])

    def save(self, record: Setup | Person | Pool | Group) -> None:
        self.changes.records[id(record)] = record

    def visit(self, person: Person) -> None:
        """Before any page: turn away someone for whom there is no room, unless they are deciding on consent."""
        deciding = person.greeted and person.consented is None
        if self.full and person.pool is None and not person.ending and not deciding:
            self.end(person, SURPLUS)
        elif not person.greeted:
            person.greeted = True
            self.save(person)

    def admit(self, person: Person, now: float) -> None:
        """Record consent, and assign a treatment if there is still room."""
        if person.consented is not None or person.ending:
            return
        if self.full:
            self.end(person, SURPLUS)
        else:
            coming, silent = self.lobby.expected(list(self.people.values()), now)
            assign(person, choose_arm(person, self, coming, silent), self, coming)
        person.consented = now
        self.save(person)

    def seat_pilot(self, groups: int, now: float) -> None:
        """Give a pilot's clients their seats, in `groups` groups of each arm, so that the seed alone decides them."""
        for number, arm in enumerate(self.design.arms):
            for _ in range(groups // arm.design.pool):
                clients: list[Person] = []
                for _ in range(self.pool_size(arm)):
                    person = Person(len(self.people) + 1, consented=now)
                    assign(person, number, self, clients)
                    self.people[person.number] = person
                    clients.append(person)
                random = self._seating_random()
                seating = find_seating(
                    clients, arm, self.open_seats(arm), self.identities_of(clients[0]), False, random
                )
                assert seating, "the identities were assigned so as to fill a pool"
                self._form_pool(number, seating, random, now)

    def end(self, person: Person, ending: str) -> None:
        person.ending = person.ending or ending
        self.lobby.remove(person)
        self.save(person)
        self.changes.tell.add(person.number)

    def connect(self, person: Person, now: float) -> None:
        self.present.add(person.number)
        self.changes.tell.add(person.number)
        if person.pool is None and not person.ending:
            if person.arrived is None:
                person.arrived = now
                self.save(person)
            # A start with no wait at all would show that the partners are bots.
            least_wait = self.design_of(person).pacing * self._random.uniform(*_LOBBY_PACES)
            self.lobby.enter(person, now, not_before=now + least_wait)

    def disconnect(self, person: Person) -> None:
        self.present.discard(person.number)
        self.lobby.remove(person)

    def waiting(self) -> list[Person]:
        """Those who are in the lobby now, longest wait first."""
        return self.lobby.queue()

    def lobby_seconds_left(self, person: Person) -> float:
        return max(0.0, self.design_of(person).lobby_seconds - person.waited)

    def may_leave(self, person: Person, now: float) -> bool:
        return self.design_of(person).lobby == "leave" and person in self.lobby and not self.lobby_seconds_left(person)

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
        if not group or not group.come_back(person.seat, self.design_of(group), now):
            return False
        self.save(group)
        self.changes.tell.add(person.number)
        return True

    def tick(self, now: float) -> None:
        """Do whatever has fallen due."""
        self.moving_bots.take_rebuilt()
        if self.setup.paused:
            return
        if self.lobby:
            for person in self.lobby.count_time(now):
                self.save(person)
            self._seat_people(now)
        for pool in [pool for pool in self._in_break.values() if now >= (pool.resumes or 0)]:
            self._next_match(pool, now)
        for group in [group for group in self.running.values() if group.due(now)]:
            self._advance(group, now)
        self.changes.jobs += self.moving_bots.jobs()

    def hear(self, call: Call, reply: Reply, now: float) -> None:
        """From a hosted model or agent."""
        self.programs.take(call, reply, now)
        group = self.groups[call.group]
        if not self.setup.paused and group.due(now):
            self._advance(group, now)

    def restart_clocks(self, now: float) -> None:
        """After a restart or a pause, everyone gets their full time again."""
        for group in self.running.values():
            group.open(self.design_of(group), now, self._pace(group), timed=False)
            self.programs.restart_clocks(group, now)
            without_people = [place for place, seat in enumerate(group.seats) if not seat.attended]
            self.moving_bots.get_ready(group, [each for each in without_people if not self.programs.holds(group, each)])
        self.changes.jobs += self.moving_bots.jobs()
        for pool in self._in_break.values():
            pool.resumes = now + self.design_of(pool).break_seconds
        self.lobby.skip_time(now)
        self.changes.tell |= self.present

    def settle(self, group: Group, now: float) -> None:
        """Store a change to a group, tell its people, and move its pool on if it has ended."""
        self.save(group)
        self.changes.tell.update(seat.person for seat in group.seats if seat.person is not None)
        if group.running:
            self.programs.ask_ahead(group, now)
            return
        del self.running[group.number]
        pool = self.pools[group.pool]
        last = pool.match == len(pool.lengths) or group.ending == STOPPED
        for seat in group.seats:
            if seat.person is not None and (last or seat.gone):
                stayed = PARTNER_LEFT if group.ending == DROPOUT else group.ending
                # Someone who is away when the experimenter stops the group could still have come back.
                left = seat.gone or (seat.absent and group.ending != STOPPED)
                self.end(self.people[seat.person], DROPOUT if left else stayed)
        if not self.pool_in_play(pool):
            self._begin_break(pool, now)

    def _advance(self, group: Group, now: float) -> None:
        """Play a round that is due, unless the group gives up or one of its bots is not ready."""
        design = self.design_of(group)
        if not group.give_up(design, now):
            if self.programs.awaited(group, now):
                return
            if not self.moving_bots.get_ready(group, seats_for_built_in_bots(self, group)):
                return
            closed, payoffs = play_round(self, group, now)
            group.close(closed, payoffs, design)
            self.history[group.number].append(closed)
            self.changes.rounds.append((group.number, group.played, closed))
            self.curves.add(self, group, [closed])
        if group.running:
            group.open(design, now, self._pace(group))
        self.settle(group, now)

    def _pace(self, group: Group) -> float:
        """Every round takes a random least time, and each bot takes as long as someone in this session just did."""
        design = self.design_of(group)
        shortest = _DESERTED_ROUND_SECONDS if group.deserted else 0.0
        if not design.pacing:
            return shortest
        least = design.pacing * math.exp(self._random.gauss(0, _PACING_SPREAD))
        usual = self._response_seconds or [2 * least]
        thinking = [self._random.choice(usual) for seat in group.seats if not seat.attended]
        return min(max([shortest, least, *thinking]), max(design.choice_seconds, design.pacing))

    def _seat_people(self, now: float) -> None:
        queues: dict[tuple[int, ...], list[Person]] = defaultdict(list)
        for person in self.waiting():
            queues[self.queue_of(person)].append(person)
            if self.may_leave(person, now) and person.number not in self._overdue:
                self._overdue.add(person.number)
                self.changes.tell.add(person.number)
        for arms, queue in queues.items():
            arm, labels = self.arm_of(queue[0]), self.identities_of(queue[0])
            while queue and not self.full:
                fill = arm.design.lobby == "bots" and not self.lobby_seconds_left(queue[0])
                random = self._seating_random()
                seating = find_seating(queue, arm, self.open_seats(arm), labels, fill, random)
                if not seating or not all(self.lobby.may_start(person, now) for person in seating.people.values()):
                    break
                self._form_pool(last_arm(arms, self, random), seating, random, now)
                queue[:] = [person for person in queue if person.pool is None]
        if self.full:
            for person in self.waiting():
                self.end(person, SURPLUS)

    def _seating_random(self) -> Random:
        return Random(derive_seed(self.setup.seed, "seating", len(self.pools)))

    def _form_pool(self, arm_number: int, seating: Seating, random: Random, now: float) -> None:
        arm = self.design.arms[arm_number]
        pool = Pool(len(self.pools), arm_number, self.tables, [], [], [[] for _ in range(arm.design.pool)])
        schedule = self._schedule(pool)
        pool.lengths, pool.blocks = schedule.lengths[:, 0].tolist(), schedule.blocks[:, 0].tolist()
        for table, players in enumerate(pool.players):
            for seat in range(len(arm.occupants)):
                person, identity = seating.people.get((table, seat)), ""
                if person:
                    person.arm, person.pool, person.home, person.seat = arm_number, pool.number, table, seat
                    person.layout, identity = layout_of(arm.game, seat, person.arrangement), person.identity
                    self.lobby.remove(person)
                    self.save(person)
                elif arm.level == Level.CULTURAL:
                    sides = seating.identities or random.choices(self.identities_of(pool), k=2)
                    identity = sides[side(arm.game, seat)]
                number = person.number if person else None
                players.append(self.bots.player(number, identity, arm_number, pool.table_number(table), seat))
        self._arrange_agents_buttons(pool)
        self.add_pool(pool)
        self._next_match(pool, now)

    def _arrange_agents_buttons(self, pool: Pool) -> None:
        """Each seat goes through the orders in turn, over the tables of its arm."""
        earlier = sum(len(other.players) for other in self.pools.values() if other.arm == pool.arm)
        for turn, players in enumerate(pool.players, earlier):
            for seat, player in enumerate(players):
                player.arrangement = arrangement_in_turn(self.arm_of(pool).game, turn + seat)

    def _schedule(self, pool: Pool) -> Schedule:
        if pool.number not in self._schedules:
            turn = sum(other.arm == pool.arm and other.number < pool.number for other in self.pools.values())
            self._schedules[pool.number] = Schedule.of_pool(self.arm_of(pool), self.setup.seed, pool.number, turn)
        return self._schedules[pool.number]

    def _begin_break(self, pool: Pool, now: float) -> None:
        """Hold the match's last result on every screen, the slowest table's too."""
        remaining = any(not person.ending for person in self._people_in(pool))
        seconds = self.design_of(pool).break_seconds
        if seconds and remaining and pool.match < len(pool.lengths):
            pool.resumes = now + seconds
            self._in_break[pool.number] = pool
            self.save(pool)
        else:
            self._next_match(pool, now)

    def _next_match(self, pool: Pool, now: float) -> None:
        """Start the next match that has a table able to play, or let the pool's people go."""
        pool.resumes = None
        self._in_break.pop(pool.number, None)
        self.save(pool)
        while pool.match < len(pool.lengths):
            pool.match += 1
            opened = [self._open_table(pool, table, now) for table in range(len(pool.players))]
            if any(opened):
                break
        if pool.match == len(pool.lengths):
            people = self._people_in(pool)
            cause = PARTNER_LEFT if any(person.ending == DROPOUT for person in people) else STOPPED
            for person in people:
                if not self.current_group(person):
                    self.end(person, cause)

    def _people_in(self, pool: Pool) -> list[Person]:
        return [self.people[each.person] for table in pool.players for each in table if each.person is not None]

    def _open_table(self, pool: Pool, table: int, now: float) -> bool:
        """Start the table's group for the pool's current match, and say whether it could play."""
        design, seats = self.design_of(pool), []
        for place, home in enumerate(self._schedule(pool).homes[pool.match - 1, :, 0, table].tolist()):
            seat = Seat(home, pool.players[home][place].person)
            if seat.person is not None:
                earlier = self.groups_at(pool.number, home, place)
                seat.gone = bool(self.people[seat.person].ending)
                seat.away = seat.gone or (bool(earlier) and earlier[-1].seats[place].absent)
            seats.append(seat)
        nobody = all(seat.person is None or seat.gone for seat in seats)
        # A bot plays on for someone who has gone only if the design, or the experimenter, has said so.
        endings = {self.people[seat.person].ending for seat in seats if seat.person is not None and seat.gone}
        if nobody or (design.dropout != "bot" and endings - {REPLACED}):
            return False
        length, practice = pool.lengths[pool.match - 1], pool.match <= design.practice
        group = Group(len(self.groups), pool.number, table, pool.match, length, seats, practice)
        self.add_group(group)
        self.running[group.number] = group
        group.open(design, now, self._pace(group))
        self.settle(group, now)
        return True

"""People in the dilemma: log odds that are a weighted sum of named terms. docs/reference/typical.md gives the reasons.

Moves are +1 for cooperating, -1 for defecting and 0 before there are any. A *trace* is a running mean of moves, and an
*opening* is a match's first round. Every term is bounded, and none changes if the payoffs are shifted or rescaled. The
sum counts for more as a person gains experience, so choices grow less random.
"""

import numpy as np

from games.arrays import Bools, Floats, Ints
from model_bots import COOPERATE, DEFECT, Briefing, Level, Noise, Number, Observation, cooperate_with
from model_bots.credit import Learner
from model_bots.model import LOG_ODDS

Terms = dict[str, Floats]

LARGEST_WEIGHT = 50
# How fast each kind of trace follows what happens.
_QUICKEST, _QUICK, _MIDDLING, _SLOW = 0.4, 0.3, 0.15, 0.1
# Experience runs from 0 towards 1, and is half-way after this many rounds, or matches.
_HALF_ROUNDS, _HALF_MATCHES = 20, 8
# What the sum of the terms is multiplied by in a person's first round. Experience adds to it.
_FIRST_DECISIVENESS = 0.4
# The share of a match's start, or of its known end, that is still felt a round further away.
_START_FADE, _END_FADE = 0.7, 0.8
# The share of a first impression of the payoffs that is left after each match.
_IMPRESSION_FADE = 0.5
# A novice feels a known end in this many last rounds. Experience adds up to this many more.
_FIRST_FORESIGHT, _LEARNT_FORESIGHT = 3, 4
# A novice expects no cooperation in a known last round, and this share of that doubt is left a round earlier.
_DOUBT_FADE = 0.3
# People remember where cooperation broke down in this many last rounds of a match.
_ENDGAME = 10
# Where the length is hidden, the chance of another round that people start from. It counts as one round's evidence.
_FIRST_GUESS = 0.75
# T, R, P and S for a player who is shown no table.
_EVENLY_SPACED = (1, 2 / 3, 1 / 3, 0)
# The execution noise that has half the effect of the greatest.
_HALF_NOISE = 0.1
# Situations 0 to 3 follow a round's outcome, 4 to 7 follow the last opening's, and 8 is the very first round.
_AFTER_OPENING, _VERY_FIRST = 4, 8


def _personal(meaning: str, default: float) -> Number:
    """A weight in which people differ. On this range, a spread of 0.3 is about 1.8 log odds."""
    return Number(meaning, default, -LARGEST_WEIGHT, LARGEST_WEIGHT, search=(-12, 12), spread=0.3)


def _shared(meaning: str, default: float, reach: float = 4) -> Number:
    """A weight that `fit` looks for within `reach` of its default. One experiment says little of some."""
    search = (default - reach, default + reach)
    return Number(meaning, default, -LARGEST_WEIGHT, LARGEST_WEIGHT, search=search, spread=0)


def _signed(defected: Ints | Bools) -> Floats:
    return 1 - 2 * defected.astype(np.float64)


class ExperiencedReciprocity(Learner):
    """Weighs what cooperating is worth, answers the last round, learns how to open, and learns when the end comes.

    Below the descriptive level it takes the four payoffs to be evenly spaced. Below the experiential level, a payoff
    above the mid-range stands in for the other's cooperation.
    """

    name = "experienced_reciprocity"
    source = "ours; its terms were chosen on the five sets of data that `typical` is fitted to"
    games = ("ipd",)
    linear_in = LOG_ODDS
    keeps = (
        "played",
        "matches",
        "habits",
        "opening_situation",
        "own_opening",
        "own_openings",
        "other_openings",
        "others",
        "opening_worth",
        "length_surprise",
        "breaks",
        "betrayals",
        "last_reply",
        "latest",
        "own_lately",
        "other_lately",
        "returned",
    )

    first = _personal("log odds of cooperating in an opening", -0.5)
    cc = _personal("log odds of cooperating after both cooperated", 1.5)
    cd = _personal("log odds of cooperating after cooperating with a defector", -2)
    dc = _personal("log odds of cooperating after defecting on a cooperator", -2.5)
    dd = _personal("log odds of cooperating after both defected", -4)
    warming = _personal("change in the log odds of cooperating with the rounds played", 1)
    settling = _personal("change with the rounds played in the log odds of going on after both chose alike", 0)
    rebound = _personal("weight against one's recent moves with this partner", 1)
    sticking = _personal("log odds of opening as one did last time", 1)
    ending = _personal("log odds of defecting in a known last round; felt in more rounds with experience", 1.5)

    incentive = _shared("weight of what conditional cooperation gains over defecting, in a whole match", 0.5, 1.5)
    conviction = _shared("further weight of a positive gain in openings, which grows with the matches played", 1, 2)
    impression = _shared("weight of what cooperation gains in a single round, in one's first few openings", 2)
    assurance = _shared("log odds of cooperating when a match is sure to last", 0.5, 1.5)
    habit = _shared("weight of what one has lately done in the same situation", 1)

    reinforcement = _shared("weight of what each opening has lately earned", 1.5)
    trust = _shared("weight in openings of all that partners have done", 1)
    imitation = _shared("weight in openings of how recent partners opened", 0.5)
    routine = _shared("weight of one's usual opening", 0)
    parting = _shared("log odds of opening as the last partner ended", 0.5)
    long_match = _shared("log odds of opening with cooperation after a match that was longer than expected", 0.5)

    momentum = _shared("weight of one's latest moves, with any partner", 0.5)
    goodwill = _shared("weight of this partner's recent moves", 1)
    influence = _shared("log odds of cooperating when this partner has been returning one's moves", 1)
    suspicion = _shared("log odds of defecting until the partner has cooperated in this match", 1)
    hope = _shared("log odds of cooperating early in a match", 2.5)

    unravelling = _shared("log odds of defecting as a known end nears, which grow with the matches played", 2)
    anticipation = _shared("log odds of ending mutual cooperation where it has ended before", 2.5)
    preemption = _shared("log odds of ending mutual cooperation one round before partners have ended it", 1.5)

    doubt = _shared("log odds of defecting after both cooperated, under execution noise", 2.5)

    # Every weight above, and so not `lapse`.
    free = tuple(name for name, each in vars().items() if isinstance(each, Number))

    def start(self) -> None:
        super().start()
        self._read_the_rules()
        self.index = np.arange(self.n)
        # Within a match
        self.round, self.surplus = np.zeros((2, self.n))
        self.own_as_shown: Floats = np.zeros(self.n)
        self.unbroken: Bools = np.ones(self.n, dtype=bool)
        self.only_defected_on: Bools = np.ones(self.n, dtype=bool)
        self.situation: Ints = np.full(self.n, _VERY_FIRST)
        # With one partner
        self.own_lately, self.other_lately, self.returned = np.zeros((3, self.n))
        # Over all matches
        self.played, self.matches, self.others, self.latest, self.length_surprise = np.zeros((5, self.n))
        self.own_opening, self.own_openings, self.other_openings, self.opening_worth = np.zeros((4, self.n))
        self.last_reply: Floats = np.zeros(self.n)
        self.opening_situation: Ints = self.situation
        self.habits = np.zeros((_VERY_FIRST + 1, self.n))
        # By rounds left: how often mutual cooperation had been ended by then, by either player and by the partner.
        first_doubts = _DOUBT_FADE ** np.maximum(np.arange(_ENDGAME + 2) - 1, 0)
        self.breaks, self.betrayals = np.tile(first_doubts[:, None], (2, 1, self.n))

    def _read_the_rules(self) -> None:
        untold = np.full(self.n, np.nan)
        continuation = getattr(self.briefing, "continuation", untold)
        self.horizon = np.where(continuation == 0, 1, getattr(self.briefing, "horizon", untold))
        self.known_end = ~np.isnan(self.horizon)
        self.stated_rounds = np.where(self.known_end, self.horizon, 1 / (1 - continuation))
        self.sure_to_last = np.where(self.known_end, 1 - _END_FADE ** (self.horizon - 1), 0)
        self.noisiness = self.briefing.execution_noise / (self.briefing.execution_noise + _HALF_NOISE)

        if self.briefing.level >= Level.DESCRIPTIVE:
            (reward, sucker), (temptation, punishment) = self.scaled(self.briefing.matrix)[[COOPERATE, DEFECT]]
        else:
            temptation, reward, punishment, sucker = np.outer(_EVENLY_SPACED, np.ones(self.n))
        self.punishment = punishment
        self.gain_a_round = reward - punishment
        self.cost_of_trying = temptation - sucker
        # It rises with Rapoport's index of cooperation, (R − P)/(T − S), and is 0 where that is a usual 1/3.
        stakes = np.maximum(np.abs(self.gain_a_round) + np.abs(self.cost_of_trying), 1e-9)
        self.appeal = (self.gain_a_round - self.cost_of_trying) / stakes + 0.5

    def terms(self) -> Terms:
        """What each weight multiplies. Terms that are 0 in every seat may be left out."""
        opening = self.round == 0
        terms = self._in_every_round()
        if opening.any():
            terms |= self._in_an_opening(opening, terms["incentive"])
        if not opening.all():
            terms |= self._after_a_round(~opening)
            if self.known_end.any():
                terms |= self._before_a_known_end(~opening & self.known_end)
        return terms

    def decisiveness(self) -> Floats:
        """What the weighted sum of the terms is multiplied by."""
        return _FIRST_DECISIVENESS + self._experience_of_rounds()

    def _in_every_round(self) -> Terms:
        # Grim's lead over always defecting, against a partner who is as likely to be either.
        lead = self._expected_rounds() * self.gain_a_round - self.cost_of_trying
        return {
            "incentive": 2 * np.tanh(lead / 2),
            "assurance": self.sure_to_last,
            "warming": self._experience_of_rounds(),
            "habit": self.habits[self.situation, self.index],
            "rebound": -self.own_lately,
            "goodwill": self.other_lately,
            "influence": self.returned,
        }

    def _in_an_opening(self, opening: Bools, incentive: Floats) -> Terms:
        return {
            "first": opening * 1.0,
            "impression": opening * self.appeal * _IMPRESSION_FADE**self.matches,
            "conviction": opening * np.maximum(incentive, 0) * self._experience_of_matches(),
            "sticking": opening * self.own_opening,
            "routine": opening * self.own_openings,
            "imitation": opening * self.other_openings,
            "parting": opening * self.last_reply,
            "reinforcement": opening * self.opening_worth,
            "trust": opening * self.others,
            "long_match": opening * self.length_surprise,
        }

    def _after_a_round(self, later: Bools) -> Terms:
        cc, cd, dc, dd = (self.situation == np.arange(_AFTER_OPENING)[:, None]).astype(float)
        return {
            "cc": cc,
            "cd": cd,
            "dc": dc,
            "dd": dd,
            "momentum": later * self.latest,
            "hope": later * _START_FADE**self.round,
            "suspicion": -1.0 * (later & self.only_defected_on),
            "settling": (cc - dd) * self._experience_of_rounds(),
            "doubt": -self.noisiness * cc,
        }

    def _before_a_known_end(self, applies: Bools) -> Terms:
        rounds_after = np.where(applies, self._rounds_left() - 1, np.inf)
        experience = self._experience_of_matches()
        foresight = _FIRST_FORESIGHT + _LEARNT_FORESIGHT * experience
        place = self._place_in_endgame()
        cooperating = applies & (self.situation == 0)
        return {
            "ending": -np.maximum(1 - rounds_after / foresight, 0),
            "unravelling": -experience * _END_FADE**rounds_after,
            "anticipation": -self.breaks[place, self.index] * (cooperating & (place <= _ENDGAME)),
            "preemption": -self.betrayals[place - 1, self.index] * (cooperating & (place <= _ENDGAME)),
        }

    def _experience_of_rounds(self) -> Floats:
        return self.played / (self.played + _HALF_ROUNDS)

    def _experience_of_matches(self) -> Floats:
        return self.matches / (self.matches + _HALF_MATCHES)

    def _expected_rounds(self) -> Floats:
        """In a match: as stated, or else as long as matches have been so far."""
        learnt = (self.played + 1) / (self.matches + 1 - _FIRST_GUESS)
        return np.where(np.isnan(self.stated_rounds), learnt, self.stated_rounds)

    def _rounds_left(self) -> Floats:
        """This one included. NaN where the end is not known."""
        return np.maximum(self.horizon - self.round, 1)

    def _place_in_endgame(self) -> Ints:
        """The rounds left, or one more than `_ENDGAME` where the end is further off or unknown."""
        return np.fmin(self._rounds_left(), _ENDGAME + 1).astype(np.intp)

    def probabilities(self, noise: Noise) -> Floats:
        total = np.zeros(self.n)
        for weight, term in self.terms().items():
            total += getattr(self, weight) * term
        log_odds = self.decisiveness() * total
        return cooperate_with(0.5 + 0.5 * np.tanh(log_odds / 2))

    def inner(self) -> dict[str, Floats]:
        names = ("opening_worth", "others", "other_lately", "returned")
        return {name: getattr(self, name) for name in names} | {"expected_rounds": self._expected_rounds()}

    def learn(self, seen: Observation) -> None:
        sees_moves = self.briefing.level >= Level.EXPERIENTIAL
        reply = seen.other_actions[0] if sees_moves else ~self.went_well(seen.payoff)
        own, other = _signed(seen.intended), _signed(reply)
        outcome = (2 * seen.intended + reply).astype(np.intp)
        opening = self.round == 0
        if opening.any():
            self._learn_from_opening(opening, own, other, outcome)
        if self.known_end.any():
            self._learn_the_endgame(~opening, own < 0, other < 0)

        habit = self.habits[self.situation, self.index]
        self.habits[self.situation, self.index] = habit + _MIDDLING * (own - habit)
        self.latest = self.latest + _QUICKEST * (own - self.latest)
        self.own_lately = self.own_lately + _QUICK * (own - self.own_lately)
        self.other_lately = self.other_lately + _QUICK * (other - self.other_lately)
        self.others = self.others + _SLOW * (other - self.others)
        self.returned = self.returned + _SLOW * (other * self.own_as_shown - self.returned)
        self.surplus = self.surplus + self.scaled(seen.payoff) - self.punishment
        self.own_as_shown = _signed(seen.action)
        self.unbroken = self.unbroken & (self.own_as_shown > 0) & (other > 0)
        self.only_defected_on = self.only_defected_on & (other < 0)
        self.situation, self.last_reply = outcome, other
        self.round, self.played = self.round + 1, self.played + 1

    def _learn_from_opening(self, opening: Bools, own: Floats, other: Floats, outcome: Ints) -> None:
        self.own_opening = np.where(opening, own, self.own_opening)
        self.opening_situation = np.where(opening, _AFTER_OPENING + outcome, self.opening_situation)
        self.own_openings = self.own_openings + _MIDDLING * (own - self.own_openings) * opening
        self.other_openings = self.other_openings + _QUICK * (other - self.other_openings) * opening

    def _learn_the_endgame(self, later: Bools, defected: Bools, betrayed: Bools) -> None:
        """A defection counts for its own round and all later ones. A round without one counts for itself alone."""
        left = self._place_in_endgame()
        seats = np.flatnonzero(later & self.unbroken & (left <= _ENDGAME))
        places, now = np.arange(len(self.breaks))[:, None], left[seats]
        for table, ended in ((self.breaks, (defected | betrayed)[seats]), (self.betrayals, betrayed[seats])):
            informed = np.where(ended, places <= now, places == now)
            table[:, seats] += _QUICKEST * informed * (ended - table[:, seats])

    def next_match(self, briefing: Briefing, starting: Bools) -> None:
        ended = starting & (self.round > 0)
        self.matches = self.matches + ended
        worth = self.own_opening * np.tanh(self.surplus)
        self.opening_worth = self.opening_worth + _QUICK * (worth - self.opening_worth) * ended
        by_chance = ~self.known_end & ~np.isnan(self.stated_rounds)
        surprise = np.where(by_chance, np.tanh(self.round / self.stated_rounds - 1), 0)
        self.length_surprise = np.where(ended, surprise, self.length_surprise)

        same_partner = ~(starting & getattr(briefing, "new_partner", True))
        for name in ("own_lately", "other_lately", "returned"):
            setattr(self, name, getattr(self, name) * same_partner)
        super().next_match(briefing, starting)
        self.situation = np.where(starting, self.opening_situation, self.situation)


MODELS = (ExperiencedReciprocity,)

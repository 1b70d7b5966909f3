"""One live page and a row a round, for groups of any size. It has no lobby, deadlines, bots or acknowledgements."""

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, ExtraModel, Page, models
from otree.database import db

PAYOFFS = [[1, -10], [10, -1]]


class C(BaseConstants):
    NAME_IN_URL = "live_page"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    played = models.IntegerField(initial=0)


class Player(BasePlayer):
    choice = models.IntegerField(initial=-1)


class Round(ExtraModel):
    group = models.Link(Group)
    number = models.IntegerField()
    choices = models.StringField()


def creating_session(subsession):
    players, seats = subsession.get_players(), subsession.session.config["seats"]
    subsession.set_group_matrix([players[start : start + seats] for start in range(0, len(players), seats)])


class Play(Page):
    @staticmethod
    def live_method(player, data):
        player.choice = data["button"]
        group = player.group
        players = group.get_players()
        choices = [each.choice for each in players]
        if min(choices) < 0:
            return None
        group.played += 1
        Round.create(group=group, number=group.played, choices=str(choices))
        for each in players:
            each.choice = -1
        replies = {seat + 1: {"points": PAYOFFS[own][choices[seat - 1]]} for seat, own in enumerate(choices)}
        db.commit()  # oTree would otherwise reply first.
        return replies


page_sequence = [Play]

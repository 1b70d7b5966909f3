"""A page and a wait page each round. The next round's page shows the result, which saves a third page."""

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, WaitPage, models

PAYOFFS = [[1, -10], [10, -1]]


class C(BaseConstants):
    NAME_IN_URL = "page_each_round"
    PLAYERS_PER_GROUP = 2
    NUM_ROUNDS = 10


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    choice = models.IntegerField(choices=[0, 1])
    points = models.IntegerField()


class Choose(Page):
    form_model = "player"
    form_fields = ["choice"]

    @staticmethod
    def vars_for_template(player):
        return {"last": player.in_round(player.round_number - 1).points if player.round_number > 1 else ""}


class Wait(WaitPage):
    @staticmethod
    def after_all_players_arrive(group):
        first, second = group.get_players()
        first.points, second.points = PAYOFFS[first.choice][second.choice], PAYOFFS[second.choice][first.choice]


page_sequence = [Choose, Wait]

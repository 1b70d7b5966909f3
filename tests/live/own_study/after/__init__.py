from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page


class C(BaseConstants):
    NAME_IN_URL = "after"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    pass


class Gift(Page):
    timeout_seconds = 1

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.payoff = player.session.config["gift"]


page_sequence = [Gift]

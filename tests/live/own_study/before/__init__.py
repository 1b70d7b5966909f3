from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models


class C(BaseConstants):
    NAME_IN_URL = "before"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    remark = models.StringField(blank=True)


class Survey(Page):
    form_model = "player"
    form_fields = ["remark"]

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.participant.age = "50 or over"


page_sequence = [Survey]

"""oTree's records of a session. Groups and rounds are the lab's own, since oTree's cannot seat a bot."""

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession

from exchangelab.live.web.app import creating_session, custom_export, custom_export_participants

__all__ = ["custom_export", "custom_export_participants"]

doc = "The iterated prisoner's dilemma, at any of the five information levels."


class C(BaseConstants):
    NAME_IN_URL = "task"  # Participants see it
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    creating_session = creating_session


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    pass

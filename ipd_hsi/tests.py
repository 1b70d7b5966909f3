"""For `otree test`."""

from exchangelab.live.web.walkthrough import PlayerBot

__all__ = ["PlayerBot"]

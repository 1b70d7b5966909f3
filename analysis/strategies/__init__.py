"""Which strategies people follow in the repeated prisoner's dilemma, and in what shares."""

from analysis.strategies.estimate import Shares, strategy_shares
from analysis.strategies.report import strategies_report

__all__ = ["Shares", "strategies_report", "strategy_shares"]

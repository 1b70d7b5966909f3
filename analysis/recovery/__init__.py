"""What a design can find out: simulate studies from known models, fit them, and compare with the truth."""

from analysis.recovery.report import recovery_report
from analysis.recovery.run import Recovery, recover

__all__ = ["Recovery", "recover", "recovery_report"]

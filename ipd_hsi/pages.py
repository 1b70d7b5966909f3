"""The pages, which both games share."""

from exchangelab.live.web.app import page_sequence

__all__ = ["page_sequence"]

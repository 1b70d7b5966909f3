"""Settings for `otree devserver`, `otree prodserver` and `otree test` in this checkout.

They are the ready-made designs that every new study starts with: see exchangelab/live/template/settings.py.
`exchangelab serve` copies that file into the study folder, which is the place to change them.
"""

from exchangelab.live.template.settings import *  # noqa: F403

"""The functions behind the commands, under the commands' names. `exchangelab` hands these out."""

from analysis.effects import estimate_effects
from analysis.fitting import fit as fit
from analysis.importing import read_traces
from analysis.power import power as power
from analysis.recovery import recover as recover
from analysis.strategies import strategy_shares
from exchangelab.designs import read_design as read_design
from exchangelab.piloting import pilot as pilot
from games.design import Design as Design
from games.errors import InputError as InputError
from model_bots import Model as Model
from model_bots.registry import load_models as load_models
from model_bots.registry import register as register

effects = estimate_effects
read = read_traces
strategies = strategy_shares

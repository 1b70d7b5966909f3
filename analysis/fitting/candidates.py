"""Which models a fit tries."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.fitting.space import Space
from games.errors import InputError
from games.levels import Level
from model_bots.spec import Spec, parse_specs

BASELINES = ("random", "base_rate", "repeat_last")
DEFAULT_MODELS = {
    "ipd": (
        "adaptive_reciprocity, memory_one, probabilistic_tft, tit_for_tat, grim, wsls, "
        "ibl, ibl_hsi, ibl_experiential, q_learning, roth_erev, roth_erev_reciprocation, ewa"
    ),
    "network": (
        "avoid_punishment, identity, satisfaction_balance, sb_attend_target, sb_cost_value_attend, identity_learning, "
        "ibl_softmax, q_learning, roth_erev, network_reciprocity"
    ),
}
# The papers' models, to be scored at their defaults with nothing fitted.
AS_PUBLISHED = {
    "ipd": "ibl, ibl_nonsocial, ibl_minimal, ibl_experiential, ibl_descriptive, ibl_cultural, ibl_hsi",
    "network": (
        "avoid_punishment(theta=0.1), identity, avoid_punishment(theta=0.5), satisfaction_balance, sb_attend_target, "
        "sb_cost_value_attend, identity_learning, ibl"
    ),
}
STATED_LAPSE = 0.1
# In a list of models, this stands for the default set.
DEFAULT = "default"
MAX_MODELS = 100

Models = str | Sequence[str] | None


def candidates(models: Models, game: str, levels: Sequence[Level], baselines: bool = True) -> dict[str, Space]:
    """The models to fit, by label. One that was asked for by name must be able to play the highest of the levels."""
    shorthands = {DEFAULT: [spec for spec in parse_specs(DEFAULT_MODELS[game]) if spec.suits(game, max(levels))]}
    specs = parse_specs(DEFAULT if models is None else models, shorthands=shorthands)
    if len(specs) > MAX_MODELS:
        raise InputError(f"A fit takes up to {MAX_MODELS} models; got {len(specs):,}.")
    for spec in specs:
        spec.check(game, max(levels))
    return {str(spec): Space.of(spec) for spec in [*specs, *map(Spec.of, BASELINES * baselines)]}


def as_published(game: str, levels: Sequence[Level]) -> dict[str, Space]:
    specs = [spec for spec in parse_specs(AS_PUBLISHED[game]) if spec.suits(game, max(levels))]
    return {str(spec): Space(replace(spec, values={**spec.values, "lapse": STATED_LAPSE}), (), ()) for spec in specs}

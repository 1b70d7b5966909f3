"""The hierarchical model of docs/reference/fitting.md in NumPyro, sampled by NUTS. It imports nothing of exchangelab.

    python reference.py MODEL moves.npz posterior.npz

The moves are `own` and `other` (1 for cooperating) and `payoff` (from 0 to 1), each (round, person); and each person's
`arm` (0 or 1) and `cluster`.
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.nn import log_sigmoid, sigmoid
from jax.scipy.special import logit

DF = 8


def by_situation(situation, hits, count):
    """Each person's log-likelihood under a model with one logit for each situation."""
    yes, no = (np.array([(wanted & (situation == k)).sum(axis=0) for k in range(count)]).T for wanted in (hits, ~hits))
    return lambda points: (yes * log_sigmoid(points) + no * log_sigmoid(-points)).sum(axis=1)


def after_first(situation):
    return np.vstack([np.zeros_like(situation[:1]), situation[:-1]])


def memory_one(own, other, payoff):
    return [0.5, 0.8, 0.4, 0.4, 0.2], by_situation(after_first(1 + 2 * (1 - own) + 1 - other), own == 1, 5)


def probabilistic_tft(own, other, payoff):
    situation = after_first(2 - other)
    return [0.8, 0.8, 0.8], by_situation(situation, (own == 1) != (situation == 2), 3)


def repeat_last(own, other, payoff):
    return [0.8], by_situation(np.zeros_like(own[1:]), own[1:] == own[:-1], 1)


def roth_erev(own, other, payoff):
    def log_likelihood(points):
        position = sigmoid(points.T)
        strength, forgetting, experimentation = 0.01 * 10_000 ** position[0], 0.99 * position[1], 0.5 * position[2]

        def play(propensities, move):
            cooperated, points_won = move
            chosen = jnp.array([cooperated, 1 - cooperated])
            log_chance = jnp.log((propensities * chosen).sum(axis=0) / propensities.sum(axis=0))
            shares = jnp.where(chosen, 1 - experimentation, experimentation)
            return (1 - forgetting) * propensities + points_won * shares, log_chance

        return jax.lax.scan(play, jnp.array([strength, strength]), (own, payoff))[1].sum(axis=0)

    return [0.5, 0.2, 0.2], log_likelihood


def huang_wand_effects(name, units, size, prior_scale):
    """Non-centred, with the inverse Wishart by Bartlett's decomposition."""
    scales = numpyro.sample(f"{name}_scales", dist.HalfNormal(prior_scale).expand([size]))
    squares = numpyro.sample(f"{name}_squares", dist.Chi2(DF + size - 1.0 - jnp.arange(size)))
    normals = numpyro.sample(f"{name}_normals", dist.Normal().expand([size, size]))
    bartlett = jnp.tril(normals, -1) + jnp.diag(jnp.sqrt(squares))
    standard = numpyro.sample(f"{name}_standard", dist.Normal().expand([units, size]))
    return standard @ jnp.linalg.inv(bartlett) * scales * DF**0.5


def hierarchy(centre, log_likelihood, arm, cluster):
    size = len(centre)
    mean = numpyro.sample("mean", dist.Normal(logit(jnp.array(centre)), 3))
    if arm is not None:
        slope = numpyro.sample("slope", dist.Normal(0, 2.5).expand([size]))
        numpyro.deterministic("intercept", mean - arm.mean() * slope)
        mean = mean + (arm - arm.mean())[:, None] * slope
    clusters = huang_wand_effects("cluster", cluster.max() + 1, size, 0.5)
    people = huang_wand_effects("person", len(cluster), size, 1.0)
    points = numpyro.deterministic("points", mean + clusters[cluster] + people)
    numpyro.factor("choices", log_likelihood(points).sum())


if __name__ == "__main__":
    numpyro.enable_x64()
    name, source, target = sys.argv[1:]
    moves = np.load(source)
    models = {model.__name__: model for model in (memory_one, probabilistic_tft, repeat_last, roth_erev)}
    centre, log_likelihood = models[name](moves["own"], moves["other"], moves["payoff"])
    sampler = numpyro.infer.MCMC(numpyro.infer.NUTS(hierarchy), num_warmup=500, num_samples=4000, progress_bar=False)
    sampler.run(jax.random.key(0), centre, log_likelihood, moves["arm"], moves["cluster"])
    draws = sampler.get_samples()
    np.savez(target, **{key: draws[key] for key in ("mean", "intercept", "slope", "points")})

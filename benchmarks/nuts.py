"""A whole `fit` of one model in NumPyro: NUTS on the same hierarchy for everyone, and for each fold.

    python -m benchmarks.nuts MODEL moves.npz

It runs in the environment of validation/nuts, and prints JSON. The moves are those of validation/nuts/reference.py,
with each person's `fold`.
"""

import json
import sys
import time

import jax
import numpy as np
import numpyro
from numpyro.diagnostics import effective_sample_size

from validation.nuts import reference

# Half of NumPyro's usual warm-up, and about the draws that `fit` needs to call a model converged.
WARM_UP, DRAWS, CHAINS = 500, 250, 4


def main(name: str, source: str) -> None:
    numpyro.enable_x64()
    moves = dict(np.load(source))
    started = time.process_time()
    centre, log_likelihoods = getattr(reference, name)(moves["own"], moves["other"], moves["payoff"])

    def model(members: jax.Array) -> None:
        reference.hierarchy(centre, lambda points: log_likelihoods(points) * members, None, moves["cluster"])

    @jax.jit  # One compilation serves every chain.
    def chain(key: jax.Array, members: jax.Array) -> jax.Array:
        sampler = numpyro.infer.MCMC(
            numpyro.infer.NUTS(model), num_warmup=WARM_UP, num_samples=DRAWS, progress_bar=False
        )
        sampler.run(key, members)
        return sampler.get_samples()["mean"]

    folds = [moves["fold"] != fold for fold in np.unique(moves["fold"])]
    everyone = [np.ones(len(moves["fold"]), dtype=bool)] * CHAINS
    means = np.array([chain(jax.random.key(seed), members) for seed, members in enumerate(everyone + folds)])
    seconds = time.process_time() - started
    effective = float(effective_sample_size(means[:CHAINS]).min())
    print(json.dumps({"seconds": seconds, "effective_draws": effective, "mean": float(means[:CHAINS, :, 0].mean())}))


if __name__ == "__main__":
    main(*sys.argv[1:])

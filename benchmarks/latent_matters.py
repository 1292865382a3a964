"""What knowing the latent is worth, and how play changes with it: `python -m benchmarks.latent_matters`."""

import argparse

import numpy as np

from benchmarks import settings
from benchmarks.studies import CHOOSING, TESTING, Study, relative_gain
from stun_agents.bundle import Bundle
from stun_agents.evaluation.arena import fixed_goals
from stun_agents.evaluation.self_play import self_play_returns
from stun_agents.training.surrogates import Surrogate

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    task, bundle = settings.task_of("test"), Bundle.shipped("predator_prey")
    latents, policy = bundle.inference.candidates[:64], Surrogate(bundle.policy, bundle.trained_for.lens, None, 0)
    told = [policy.pursuing(latent) for latent in latents]

    half = Study(task, bundle, told)
    on_grid = [policy.pursuing(goal) for goal in fixed_goals(bundle)]
    best = on_grid[self_play_returns(task, on_grid, latents, 256, CHOOSING).mean(1).argmax()]
    whole = self_play_returns(task, [best, *told], latents, 256, TESTING)
    leanings = [policy.pursuing(goal) for goal in np.where(np.eye(3), 0.8, 0.1)]
    figures = {
        "half the seats, beside told partners": relative_gain(
            *map(half.returns, (half.arena.told(bundle), half.best_fixed()))
        ),
        "every seat": relative_gain(whole[1:].diagonal()[:, None], whole[0][:, None]),
        "components per episode, by leaning": self_play_returns(task, leanings, np.eye(3), 256, TESTING),
    }
    settings.report("latent_matters", figures, arguments.save)

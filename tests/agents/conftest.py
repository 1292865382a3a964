from concurrent.futures import Executor, Future

import numpy as np
import pytest

from stun_agents import partners
from stun_envs import predator_prey_v0


@pytest.fixture(scope="session")
def leaning():
    """For each component, the tuning stranger that weighs it most."""
    pool = partners.strangers(split="tuning")
    names = ("greedy", "safety", "cost")
    return {name: max(pool, key=lambda each: each.latent[index]) for index, name in enumerate(names)}


@pytest.fixture(scope="session")
def play():
    """Drives a teammate by hand, and returns (observations, actions, infos) of every step."""

    def run(mate, seated, steps, seed=0, edit_infos=lambda infos: infos, **options):
        env = predator_prey_v0.parallel_env(**options)
        players = {agent: partner.seat(env, agent, seed) for agent, partner in seated.items()}
        observations, infos = env.reset(seed=seed)
        record = []
        for _ in range(steps):
            infos = edit_infos(infos)
            actions = {agent: player.act(np.array([observations[agent]]))[0] for agent, player in players.items()}
            actions |= mate.act(observations, infos)
            mate.observe(observations, actions, infos)
            record.append((observations, actions, infos))
            observations, *_, infos = env.step(actions)
            if not env.agents:
                observations, infos = env.reset()
        return record

    return run


@pytest.fixture(scope="session")
def serial():
    """An executor that runs each job at once, in this process."""

    class Serial(Executor):
        def submit(self, function, /, *arguments):
            future = Future()
            try:
                future.set_result(function(*arguments))
            except Exception as error:
                future.set_exception(error)
            return future

    return Serial()


@pytest.fixture(scope="module")
def workers_on_the_cpu():
    """Separate runs give the same bundle only on the same device."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        yield

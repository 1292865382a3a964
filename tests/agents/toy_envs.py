"""Small PettingZoo envs that are not ours, as users would bring them."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from stun_envs import with_latent


class Toy(ParallelEnv):
    """Each agent sees the step's number and a cue. Agents leave at the steps in `lives`."""

    metadata = {"name": "toy"}  # noqa: RUF012
    render_mode = None

    def __init__(self, action_spaces, sizes=None, lives=None, masked=False):
        self.possible_agents, self.action_spaces = list(action_spaces), action_spaces
        self.sizes = dict.fromkeys(action_spaces, 2) | (sizes or {})
        self.lives = dict.fromkeys(action_spaces, 10) | (lives or {})
        self.observation_spaces = {name: spaces.Box(-20, 20, (size,)) for name, size in self.sizes.items()}
        self.masked, self.rng = masked, np.random.default_rng()
        if masked:
            self.observation_spaces = {
                name: spaces.Dict(observation=own, action_mask=spaces.MultiBinary(int(action_spaces[name].n)))
                for name, own in self.observation_spaces.items()
            }

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def action_space(self, agent):
        return self.action_spaces[agent]

    def reset(self, seed=None, options=None):
        self.rng = self.rng if seed is None else np.random.default_rng(seed)
        self.agents, self.time = list(self.possible_agents), 0
        return self.look(), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        assert all(action in self.action_spaces[agent] for agent, action in actions.items()), actions
        self.time, self.last_cue = self.time + 1, self.cue
        observations, over = self.look(), {agent: self.time >= self.lives[agent] for agent in self.agents}
        everyone, self.agents = self.agents, [agent for agent in self.agents if not over[agent]]
        rewards = {agent: float(np.sum(actions[agent])) for agent in everyone}
        return observations, rewards, over, dict.fromkeys(everyone, False), {agent: {} for agent in everyone}

    def look(self):
        self.cue = self.rng.choice([-1.0, 1.0])
        seen = {agent: np.resize(np.float32([self.cue, self.time]), self.sizes[agent]) for agent in self.agents}
        if not self.masked:
            return seen
        return {
            agent: {"observation": own, "action_mask": np.int8(np.arange(self.action_spaces[agent].n) != self.time % 2)}
            for agent, own in seen.items()
        }


def mixed_seats():
    """A continuous seat, one with two numbers and a longer observation, and a discrete one that leaves early."""
    action_spaces = {"slider": spaces.Box(-1, 1, (1,)), "wide": spaces.Box(-2, 2, (2,)), "switch": spaces.Discrete(3)}
    return Toy(action_spaces, {"wide": 3}, {"switch": 6})


def pushing(env, actions, rewards, infos):
    """`bold` wants a full push the way of the cue, and `idle` none. So the best push is bold's weight."""
    pushes = {agent: np.ravel(action)[0] - (agent == "switch") for agent, action in actions.items()}
    return {agent: [-((push - env.last_cue) ** 2), -(push**2)] for agent, push in pushes.items()}


def make_pushers():
    return with_latent(mixed_seats(), pushing, ("bold", "idle"))

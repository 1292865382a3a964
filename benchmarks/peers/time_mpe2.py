"""mpe2's simple_tag with 4 prey, 2 predators and no obstacles: alone, and under SB3's PPO through SuperSuit."""

import json

import supersuit
import torch
from mpe2 import simple_tag_v4
from stable_baselines3 import PPO

from benchmarks.timing import PPO_SETTINGS, PPO_SLOTS, parallel_rate, rate


def make():
    """The env."""
    return simple_tag_v4.parallel_env(num_good=4, num_adversaries=2, num_obstacles=0, max_cycles=100)


if __name__ == "__main__":
    torch.set_num_threads(1)
    slots = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.pad_observations_v0(make()))
    slots = supersuit.concat_vec_envs_v1(slots, PPO_SLOTS // 6, base_class="stable_baselines3")
    model, steps = PPO("MlpPolicy", slots, **PPO_SETTINGS), 100 * PPO_SLOTS
    ppo = rate(lambda: model.learn(steps, reset_num_timesteps=False), steps, 3)
    print(json.dumps({"parallel": parallel_rate(make(), 10), "ppo": ppo}))

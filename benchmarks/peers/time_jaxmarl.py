"""JaxMARL on every core that JAX cares to use: simple_tag with 4 prey and 2 predators, or the SMAX maps named."""

import json
import sys

import jax
import jax.numpy as jnp
import jaxmarl
from jaxmarl.environments.smax import map_name_to_scenario

from benchmarks.timing import rate

STEPS = 100


def steps_per_second(env, num_envs: int, masked: bool) -> float:
    """One compiled scan of 100 steps. Observations are carried along, so that none is optimised away."""
    key = jax.random.PRNGKey(0)
    observations, state = jax.vmap(env.reset)(jax.random.split(key, num_envs))
    count = env.action_space(env.agents[0]).n
    shape = (STEPS, len(env.agents), num_envs)
    draws = jax.random.uniform(key, (*shape, count)) if masked else jax.random.randint(key, shape, 0, count)
    keys = jax.random.split(key, (STEPS, num_envs))

    def step(carried, inputs):
        joint = dict(zip(env.agents, inputs[1], strict=True))
        if masked:
            masks = jax.vmap(env.get_avail_actions)(carried[1])
            joint = {agent: jnp.argmax(drawn * masks[agent], 1) for agent, drawn in joint.items()}
        observations, state, rewards, _, _ = jax.vmap(env.step)(inputs[0], carried[1], joint)
        return (observations, state), rewards

    run = jax.jit(lambda carried, inputs: jax.lax.scan(step, carried, inputs))
    return rate(lambda: jax.block_until_ready(run((observations, state), (keys, draws))), STEPS * num_envs, 3)


def smax(name: str) -> dict[int, float]:
    """Against SMAX's own scripted enemy, with random legal actions."""
    env = jaxmarl.make("HeuristicEnemySMAX", scenario=map_name_to_scenario(name))
    return {
        size: steps_per_second(env, size, True) for size in ((4, 16, 64) if len(env.agents) > 20 else (64, 256, 1024))
    }


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    if maps := sys.argv[1:]:
        print(json.dumps({name: smax(name) for name in maps}))
    else:
        tag = jaxmarl.make("MPE_simple_tag_v3", num_good_agents=4, num_adversaries=2, num_obs=0, max_steps=STEPS)
        print(json.dumps({size: steps_per_second(tag, size, False) for size in (16, 64, 256, 1024, 4096, 16384)}))

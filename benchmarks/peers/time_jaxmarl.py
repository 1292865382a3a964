"""JaxMARL on every core that JAX cares to use or, with --gpu, on a GPU: simple_tag and SMAX."""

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


def smax(name: str, sizes: tuple[int, ...]) -> dict[int, float]:
    """Against SMAX's own scripted enemy, with random legal actions."""
    env = jaxmarl.make("HeuristicEnemySMAX", scenario=map_name_to_scenario(name))
    return {size: steps_per_second(env, size, True) for size in sizes}


def tag(sizes: tuple[int, ...]) -> dict[int, float]:
    """With 4 prey, 2 predators and no obstacles."""
    env = jaxmarl.make("MPE_simple_tag_v3", num_good_agents=4, num_adversaries=2, num_obs=0, max_steps=STEPS)
    return {size: steps_per_second(env, size, False) for size in sizes}


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cuda" if "--gpu" in sys.argv else "cpu")
    if "--gpu" in sys.argv:
        found = {
            "predator_prey": tag((1024, 65536, 1_048_576)),
            "smac/5m_vs_6m": smax("5m_vs_6m", (1024, 16384, 262_144)),
        }
    else:
        maps = {"3s_vs_5z": (64, 256, 1024), "5m_vs_6m": (64, 256, 1024), "27m_vs_30m": (4, 16, 64)}
        found = {"predator_prey": tag((256, 1024, 4096, 16384))} | {
            f"smac/{m}": smax(m, sizes) for m, sizes in maps.items()
        }
    print(json.dumps(found))

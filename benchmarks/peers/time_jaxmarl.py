"""JaxMARL's simple_tag with 4 prey, 2 predators and no obstacles, on every core that JAX cares to use."""

import json

import jax
import jaxmarl

from benchmarks.timing import rate

STEPS = 100


def steps_per_second(num_envs: int) -> float:
    """One compiled scan of 100 steps. Observations are carried along, so that none is optimised away."""
    env = jaxmarl.make("MPE_simple_tag_v3", num_good_agents=4, num_adversaries=2, num_obs=0, max_steps=STEPS)
    key = jax.random.PRNGKey(0)
    observations, state = jax.vmap(env.reset)(jax.random.split(key, num_envs))
    actions = jax.random.randint(key, (STEPS, len(env.agents), num_envs), 0, 5)
    keys = jax.random.split(key, (STEPS, num_envs))

    def step(carried, inputs):
        joint = dict(zip(env.agents, inputs[1], strict=True))
        observations, state, rewards, _, _ = jax.vmap(env.step)(inputs[0], carried[1], joint)
        return (observations, state), rewards

    run = jax.jit(lambda carried, inputs: jax.lax.scan(step, carried, inputs))
    return rate(lambda: jax.block_until_ready(run((observations, state), (keys, actions))), STEPS * num_envs, 3)


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    print(json.dumps({size: steps_per_second(size) for size in (16, 64, 256, 1024, 4096, 16384)}))

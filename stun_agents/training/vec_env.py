"""An SB3 `VecEnv` over batches: every seat of every env is one slot."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from stun_agents.partners.protocol import Seat
from stun_envs import BatchEnv, Step
from stun_envs.devices import CPU


class SlotStep(NamedTuple):
    """One step, with a row for every slot."""

    observations: NDArray
    masks: NDArray
    rewards: NDArray
    terminated: NDArray
    truncated: NDArray
    final_observations: NDArray


class Table:
    """A batch whose seats all learn, from the team's reward."""

    def __init__(self, batch: BatchEnv) -> None:
        self.batch = batch
        self.size = batch.num_envs * len(batch.agents)
        self.observation_space: spaces.Box = batch.observation_spaces[batch.agents[0]]
        self.action_space: spaces.Space = batch.action_spaces[batch.agents[0]]
        for agent in batch.agents:
            Seat.of(batch, agent).require("one policy for all seats", self.observation_space.shape, self.action_space)

    def reset(self, seed: int | None, options: dict[str, Any]) -> SlotStep:
        """Start every env."""
        step = self.batch.reset(seed, options)
        return flatten(step, step.observations, step.action_masks, step.rewards, step.observations)

    def step(self, actions: NDArray) -> SlotStep:
        """Take an action in every slot."""
        step = self.batch.step(actions.reshape(self.batch.num_envs, -1, *actions.shape[1:]))
        return flatten(step, step.observations, step.action_masks, step.rewards, step.final_observations)


def flatten(step: Step, observations: NDArray, masks: NDArray, rewards: NDArray, final: NDArray) -> SlotStep:
    """Turn arrays [E, seats, ...] into slots, env by env."""
    slots, seats = rewards.size, rewards.shape[1]
    ends = (step.terminated.repeat(seats), step.truncated.repeat(seats))
    return SlotStep(
        observations.reshape(slots, -1),
        masks.reshape(slots, -1),
        rewards.ravel(),
        *ends,
        final.reshape(slots, -1),
    )


class TablesVecEnv(VecEnv):
    """The slots of several tables, one after another.

    With `flag_timeouts`, infos mark time limits as stock SB3 learners expect. Without, the learner
    must bootstrap from `last` itself.
    """

    def __init__(self, tables: Sequence[Table], flag_timeouts: bool = True) -> None:
        self.tables, self.device = tables, tables[0].batch.device
        self.render_mode = None
        self._flag_timeouts = flag_timeouts
        self._bounds = np.cumsum([0, *(table.size for table in tables)])
        self._infos: list[dict[str, Any]] = [{} for _ in range(self._bounds[-1] * flag_timeouts)]
        super().__init__(int(self._bounds[-1]), tables[0].observation_space, tables[0].action_space)

    def reset(self) -> NDArray:
        seeds = [self._seeds[0]] * len(self.tables)
        if seeds[0] is not None:
            # The first table plays the seed's own episodes; seed + i would share streams between runs.
            seeds[1:] = np.random.SeedSequence(seeds[0]).generate_state(len(seeds) - 1).tolist()
        options = self._options[0]
        self._join([table.reset(seed, options) for table, seed in zip(self.tables, seeds, strict=True)])
        self._reset_seeds()
        self._reset_options()
        return self.last.observations

    def step_async(self, actions: NDArray) -> None:
        self._actions = self.device.put(actions)

    def step_wait(self) -> VecEnvStepReturn:
        if self._actions.shape != (self.num_envs, *(self.action_space.shape or ())):
            raise ValueError(f"give one action for each of the {self.num_envs} slots, not {self._actions.shape}")
        shares = np.split(self._actions, self._bounds[1:-1].tolist())
        self._join([table.step(share) for table, share in zip(self.tables, shares, strict=True)])
        last = self.last
        dones = last.terminated | last.truncated
        if not self._flag_timeouts:
            return last.observations, last.rewards, dones, []
        # Those that stayed empty serve again: thousands of new dicts a step keep the garbage collector running.
        self._infos = infos = [{} if info else info for info in self._infos]
        for slot in dones.nonzero()[0].tolist():
            final, cut = last.final_observations[slot], bool(last.truncated[slot])
            infos[slot] = {"terminal_observation": final, "TimeLimit.truncated": cut}
        return last.observations, last.rewards, dones, infos

    def action_masks(self) -> NDArray:
        """bool [slots, A]: the actions allowed next."""
        return self.last.masks.astype(bool)

    def close(self) -> None:
        pass

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        owner = self if hasattr(self, attr_name) else self.tables[0].batch
        return [getattr(owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for batch in self._whole_batches(indices):
            setattr(batch, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name == "action_masks":
            return list(self.action_masks()[list(self._get_indices(indices))])
        results = [getattr(batch, method_name)(*args, **kwargs) for batch in self._whole_batches(indices)]
        return [result for result, table in zip(results, self.tables, strict=True) for _ in range(table.size)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _whole_batches(self, indices: VecEnvIndices) -> list[BatchEnv]:
        if indices is not None:
            raise ValueError("slots share one batch, so a change reaches them all; leave `indices` out")
        return [table.batch for table in self.tables]

    def _join(self, steps: list[SlotStep]) -> None:
        self.last = steps[0] if len(steps) == 1 else SlotStep(*map(np.concatenate, zip(*steps, strict=True)))


class BatchVecEnv(TablesVecEnv):
    """A batch as an SB3 `VecEnv`, for any stock learner. Slot `e * N + i` is seat i of env e.

    One policy plays every seat and gets the team's reward. Time limits are bootstrapped.
    """

    def __init__(self, batch: BatchEnv) -> None:
        if not isinstance(batch, BatchEnv):
            raise TypeError(f"BatchVecEnv takes a batch, such as batch_env(64), not {type(batch).__name__}")
        if batch.device is not CPU:
            raise ValueError("SB3's stock learners read NumPy's arrays; make the batch without a device")
        super().__init__([Table(batch)])
        self.batch = batch

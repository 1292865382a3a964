"""An EPyMARL agent, from its `agent.th`, as a partner."""

import pickle
from dataclasses import dataclass
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stun_agents.partners.outputs import to_actions
from stun_agents.partners.protocol import Choose, Partner, Seat, numbers


@dataclass(eq=False)
class _EPyMARLPartner(Partner):
    weights: dict[str, NDArray]
    deterministic: bool
    last_action: bool | None
    agent_id: bool | None
    latent: ArrayLike | None = None

    @property
    def _minds_seat(self) -> bool:
        return True

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        prefix = "" if "fc1.weight" in self.weights else f"agents.{seat.index}."
        own = {name.removeprefix(prefix): array for name, array in self.weights.items() if name.startswith(prefix)}
        if "fc1.weight" not in own:
            raise ValueError(f"the EPyMARL checkpoint has no network for {seat.name}, which is agent {seat.index}")
        size, actions, *_ = seat.shape
        inputs, outputs, agents = own["fc1.weight"].shape[1], len(own["fc2.weight"]), len(seat.everyone)
        flags = ((False, True) if flag is None else (flag,) for flag in (self.last_action, self.agent_id))
        fits = [(last, named) for last, named in product(*flags) if size + last * actions + named * agents == inputs]
        if not fits or outputs != actions:
            raise ValueError(
                f"the EPyMARL agent takes inputs of shape ({inputs},) and plays Discrete({outputs}), but {seat.name} "
                f"has {seat.shape}, among {agents} agents; seat an agent made for this env"
            )
        if len(fits) > 1:
            raise ValueError(
                f"with {agents} agents and as many actions, the checkpoint does not show whether it reads the last "
                "action or the agent's id; pass last_action= as obs_last_action was in training"
            )
        last, named = fits[0]
        identity = np.eye(agents, dtype=np.float32)[seat.index][: named * agents]
        return _Play(own, last * actions, identity, seat, self.deterministic, rng).choose


@dataclass
class _Play:
    weights: dict[str, NDArray]
    last_size: int
    identity: NDArray
    seat: Seat
    deterministic: bool
    rng: np.random.Generator
    hidden: Any = ()
    last: Any = ()

    def choose(self, observations: Any, masks: NDArray | None, first: NDArray | None) -> NDArray:
        rows = numbers(observations).reshape(len(observations), -1)
        if len(self.hidden) != len(rows):
            self.hidden = np.zeros((len(rows), len(self.weights["fc1.bias"])), np.float32)
            self.last = np.full(len(rows), -1)
        if first is not None:
            self.hidden[first], self.last[first] = 0, -1
        last = self.last[:, None] == np.arange(self.last_size)
        x = self._layer("fc1", np.hstack([rows, last, np.tile(self.identity, (len(rows), 1))])).clip(min=0)
        self.hidden = self._layer("rnn", x).clip(min=0) if "rnn.weight" in self.weights else self._gru(x)
        actions = to_actions(
            self._layer("fc2", self.hidden), self.seat.action_space, masks, self.deterministic, self.rng
        )
        self.last = actions.copy()
        return actions

    def _layer(self, name: str, x: NDArray, suffix: str = "") -> NDArray:
        return x @ self.weights[f"{name}.weight{suffix}"].T + self.weights[f"{name}.bias{suffix}"]

    def _gru(self, x: NDArray) -> NDArray:
        from scipy.special import expit  # Slow to load, and no other partner or teammate needs it.

        new = np.split(self._layer("rnn", x, "_ih"), 3, 1)
        old = np.split(self._layer("rnn", self.hidden, "_hh"), 3, 1)
        reset, update = expit(new[0] + old[0]), expit(new[1] + old[1])
        return (1 - update) * np.tanh(new[2] + reset * old[2]) + update * self.hidden


def from_epymarl(
    path: str | PathLike[str],
    deterministic: bool = True,
    *,
    last_action: bool | None = None,
    agent_id: bool | None = None,
    latent: ArrayLike | None = None,
) -> Partner:
    """A partner that plays EPyMARL's `rnn` or `rnn_ns` agent. Only tensors are read, so no code in the file runs.

    Args:
        path: The file `agent.th`, or its folder.
        deterministic: Take the best action, as its Q-learners do in tests. False samples, as its policy learners do.
        last_action: Its setting `obs_last_action`. By default it is worked out from the size of the input.
        agent_id: Likewise, `obs_agent_id`.
        latent: What the partner wants.
    """
    import torch

    file = Path(path) / "agent.th" if Path(path).is_dir() else Path(path)
    try:
        weights = {name: each.float().numpy() for name, each in torch.load(file, "cpu", weights_only=True).items()}
    except pickle.UnpicklingError, RuntimeError, EOFError, AttributeError, LookupError:
        raise ValueError(f"{file} is damaged, or holds more than tensors; give EPyMARL's agent.th") from None
    if not all(any(name.endswith(f"{layer}.weight") for name in weights) for layer in ("fc1", "fc2")):
        raise ValueError(f"{file} has no layers fc1 and fc2; give agent.th, not critic.th or mixer.th")
    return _EPyMARLPartner(weights, deterministic, last_action, agent_id, latent)

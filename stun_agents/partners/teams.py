"""Teams with a partner for each seat: an env's scripted experts, and saved clones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents import storage
from stun_agents.partners.network import Habits, NetworkPartner
from stun_agents.partners.protocol import Choose, Partner, Seat, numbers
from stun_envs import BatchEnv
from stun_envs.batch import Script
from stun_envs.checks import check_choice
from stun_envs.copies import expert_of

MANIFEST, _POLICIES = "team.json", "policies.safetensors"


@dataclass(eq=False)
class Scripted(Partner):
    """Plays a function of a batch of observations."""

    script: Script

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        return partial(_follow, self.script)


@dataclass(eq=False)
class BySeat(Partner):
    """A team as one partner: in each seat, its member for that seat plays."""

    team: Mapping[str, Partner]

    @property
    def _minds_seat(self) -> bool:
        return True

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        check_choice("seat of this team", seat.name, self.team)
        return self.team[seat.name]._sit(seat, rng)


def experts(env: Any) -> dict[str, Partner]:
    """The scripted expert of each seat of a PettingZoo env or a batch. It is empty if the env has none."""
    if isinstance(env, BatchEnv):
        scripts = {agent: env.expert(agent) for agent in env.agents}
    else:
        scripts = {agent: expert_of(env, agent) for agent in env.possible_agents}
    return {agent: Scripted(script) for agent, script in scripts.items() if script is not None}


def load(folder: str | PathLike[str], *, deterministic: bool = False) -> dict[str, NetworkPartner]:
    """The clones that `stun imitate` saved, by seat. They sample their actions, unless `deterministic`."""
    if not (Path(folder) / MANIFEST).is_file():
        raise FileNotFoundError(f"{folder} holds no {MANIFEST}; give the folder that a finished `stun imitate` wrote")
    agents = storage.read_json(Path(folder) / MANIFEST, "team").get("agents")
    policies = storage.read_tree(Path(folder) / _POLICIES, "team")
    with storage.fitting(Path(folder), MANIFEST, "team"):
        clones = list(map(NetworkPartner.from_tree, policies["partners"]))
        if [clone.name for clone in clones] != agents:
            raise ValueError("they name other seats")
    return {clone.name: replace(clone, habits=Habits(temperature=float(not deterministic))) for clone in clones}


def save(folder: Path, team: Mapping[str, NetworkPartner], about: dict[str, Any]) -> None:
    """Write a team. The manifest comes last, so a folder that has one is whole."""
    storage.write_tree(folder / _POLICIES, "team", {"partners": [each.to_tree(np.float32) for each in team.values()]})
    storage.write_json(folder / MANIFEST, "team", {"agents": list(team)} | about)


def _follow(script: Script, observations: Any, masks: NDArray | None, first: NDArray | None) -> NDArray:
    return script(numbers(observations))

"""A saved baseline: a folder of JSON and safetensors, as a bundle is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from stun_agents import storage
from stun_agents.bundle import TrainedFor, manifest_of
from stun_agents.networks import Network
from stun_agents.partners.network import NetworkPartner
from stun_agents.recurrent import Memory
from stun_envs.mixing import Mixing, make_mixing

_NETWORKS = "networks.safetensors"


@dataclass(frozen=True)
class Baseline:
    """A policy that is shown no goal."""

    MANIFEST: ClassVar[str] = "baseline.json"

    trained_for: TrainedFor
    mixing: Mixing
    policy: Network
    """From the lens's features, an unused goal and any memory, to logits"""
    latent: tuple[float, ...]
    """What it optimises: a fixed-behaviour agent's own latent, or else the prior's mean"""
    memory: Memory | None
    training: dict[str, Any]

    def as_partner(self) -> NetworkPartner:
        """It as a partner, with its latent."""
        name = self.training["method"]
        if self.memory is not None:
            raise ValueError(f"the {name} baseline watches the other seats, so it can be a teammate but no partner")
        network = self.policy.given(np.zeros(self.mixing.size, np.float32))
        return NetworkPartner(network, latent=self.latent, name=name, lens=self.trained_for.lens)

    def save(self, folder: Path) -> None:
        """Write the baseline. The manifest comes last, so a folder that has one is whole."""
        memory = self.memory and self.memory.to_tree()
        storage.write_tree(folder / _NETWORKS, "baseline", {"policy": self.policy.to_tree(), "memory": memory})
        manifest = manifest_of(self.trained_for, self.mixing, self.training) | {"latent": self.latent}
        storage.write_json(folder / self.MANIFEST, "baseline", manifest)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""
        manifest = storage.read_json(folder / cls.MANIFEST, "baseline")
        networks = storage.read_tree(folder / _NETWORKS, "baseline")
        with storage.fitting(folder, cls.MANIFEST, "baseline"):
            env, mixing = TrainedFor(**manifest["trained_for"]), make_mixing(**manifest["mixing"])
            policy, memory = Network(**networks["policy"]), networks["memory"] and Memory.from_tree(networks["memory"])
            inputs = env.lens.size + mixing.size + (memory.readout.outputs if memory else 0)
            if not policy.fits(inputs, env.lens.choices):
                raise ValueError("the policy has another shape, or broken numbers")
            return cls(env, mixing, policy, tuple(manifest["latent"]), memory, manifest["training"])

"""A saved teammate: a folder of JSON and safetensors."""

import dataclasses
import warnings
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

from stun_agents import storage
from stun_agents.inference.model import InferenceModel
from stun_agents.lenses import Lens, lens_from_tree
from stun_agents.networks import Network
from stun_agents.partners.protocol import Seat
from stun_agents.task import Task
from stun_envs.batch import Layout
from stun_envs.checks import check_choice, check_count, check_names
from stun_envs.mixing import Mixing, make_mixing

MANIFEST = "bundle.json"
_SHIPPED = Path(__file__).parent / "pretrained" / "teammates"


@dataclass(frozen=True)
class TrainedFor:
    """The env that a bundle was trained for."""

    env: str
    version: int
    options: dict[str, Any]
    agents: list[str]
    """The seats of the env with those options"""
    seats: list[str]
    """Those of its largest variant"""
    observation_size: int
    action_count: int
    unit_rows: list[Any] | None = None
    seat_shapes: list[Any] | None = None

    def __post_init__(self) -> None:
        for name in ("observation_size", "action_count"):
            check_count(name, getattr(self, name), 1, 10**6)
        listed = isinstance(self.agents, list) and isinstance(self.seats, list) and isinstance(self.options, dict)
        if not (listed and self.agents and set(self.agents) <= set(self.seats)):
            raise ValueError("its seats or options are not listed properly")

    @classmethod
    def of(cls, task: Task) -> Self:
        """What training on `task` is for."""
        layout = task.layout
        seats = max((task.batch(1, variant).agents for variant in range(len(task.variants))), key=len)
        options, sizes = storage.as_json(layout.options), storage.as_json(vars(task.lens))
        return cls(layout.name, layout.version, options, list(layout.agents), seats, **sizes)

    @cached_property
    def lens(self) -> Lens:
        """What the bundle's networks see of an observation."""
        return lens_from_tree(self.observation_size, self.action_count, self.unit_rows, self.seat_shapes)

    def check(self, env: Any, mixing: Mixing) -> None:
        """Refuse a PettingZoo env that the bundle was not trained for."""
        layout = getattr(env.unwrapped, "layout", None)
        if not self.lens.is_ours:
            check_names("seat", env.possible_agents, self.seats)
            if (theirs := getattr(env.unwrapped, "mixing", mixing)) != mixing:
                raise ValueError(f"this bundle was trained for {mixing}, but the env has {theirs}; train another")
        elif isinstance(layout, Layout):
            self._check_layout(layout, mixing)
        for agent in env.possible_agents:
            wanted = self.lens.shape(self.seats.index(agent) if agent in self.seats else 0)
            Seat.of(env, agent).require_shape(f"this bundle, trained for {self.env},", wanted)

    def _check_layout(self, layout: Layout, mixing: Mixing) -> None:
        if (layout.name, layout.version) != (self.env, self.version):
            raise ValueError(
                f"this bundle was trained for {self.env}_v{self.version}, not {layout.name}_v{layout.version}; "
                f"make one with `stun train {layout.name}`"
            )
        theirs = storage.as_json(layout.options)
        free = {"max_cycles", *(name for variant in layout.variants for name in variant)}
        changed = [name for name, value in self.options.items() if name not in free and theirs.get(name) != value]
        if not changed:
            return
        ours = ", ".join(f"{name}={self.options[name]!r}" for name in changed)
        given = ", ".join(f"{name}={theirs.get(name)!r}" for name in changed)
        message = (
            f"this bundle was trained for {ours}, but the env has {given}; "
            f"match them, or make a bundle with `stun train {self.env} --set NAME=VALUE`"
        )
        if layout.mixing != mixing or not set(changed).isdisjoint(layout.perception):
            raise ValueError(message)
        warnings.warn(message, stacklevel=4)  # Other speeds or radii are a fair test of robustness.


@dataclass(frozen=True)
class Bundle:
    """A goal-conditioned policy, and what infers its goal."""

    trained_for: TrainedFor
    mixing: Mixing
    policy: Network
    """From the lens's features followed by a goal, to logits"""
    inference: InferenceModel
    training: dict[str, Any]
    """The settings that made it"""

    def save(self, folder: Path) -> None:
        """Write the bundle. The manifest comes last, so a folder that has one is whole."""
        storage.write_tree(folder / "policy.safetensors", "bundle", self.policy.to_tree())
        storage.write_tree(folder / "inference.safetensors", "bundle", self.inference.to_tree())
        storage.write_json(folder / MANIFEST, "bundle", manifest_of(self.trained_for, self.mixing, self.training))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""
        if not (folder / MANIFEST).is_file():
            raise FileNotFoundError(f"{folder} holds no {MANIFEST}; give the folder that a finished `stun train` wrote")
        manifest = storage.read_json(folder / MANIFEST, "bundle")
        policy, inference = (
            storage.read_tree(folder / f"{part}.safetensors", "bundle") for part in ("policy", "inference")
        )
        with storage.fitting(folder, MANIFEST, "bundle"):
            env, mixing = TrainedFor(**manifest["trained_for"]), make_mixing(**manifest["mixing"])
            bundle = cls(env, mixing, Network(**policy), InferenceModel.from_tree(inference), manifest["training"])
            if not bundle.policy.fits(env.lens.size + mixing.size, env.lens.choices):
                raise ValueError("the policy has another shape, or broken numbers")
            if not bundle.inference.fits(sum(env.lens.pair_shape), sum(env.lens.raw.pair_shape), mixing.size):
                raise ValueError("the estimator has another shape, or broken numbers")
            for latents in (bundle.inference.candidates, bundle.inference.pairs.latents):
                mixing.check(latents, len(latents))
        return bundle

    @classmethod
    def named(cls, name: str | PathLike[str]) -> Self:
        """The bundle in a folder or, if there is no such folder, the one that ships under this name."""
        if isinstance(name, str) and not (Path(name) / MANIFEST).is_file() and name in shipped_names():
            return cls.shipped(name)
        if not Path(name).exists():
            raise FileNotFoundError(f"{name} is not a folder or a shipped teammate ({', '.join(shipped_names())})")
        return cls.load(Path(name))

    @classmethod
    def shipped(cls, name: str) -> Self:
        """The bundle that ships for the env called `name`."""
        check_choice("pretrained teammate", name, shipped_names())
        return cls.load(_SHIPPED / name)


def manifest_of(trained_for: TrainedFor, mixing: Mixing, training: dict[str, Any]) -> dict[str, Any]:
    """What a saved agent says about itself."""
    described = {"name": mixing.name, **dataclasses.asdict(mixing)}
    return {"trained_for": dataclasses.asdict(trained_for), "mixing": described, "training": training}


def shipped_names() -> list[str]:
    """The envs for which a bundle ships."""
    return sorted(path.parent.relative_to(_SHIPPED).as_posix() for path in _SHIPPED.rglob(MANIFEST))

"""STUN's policy, the baselines and the ablations, as switches on one rollout and one learner."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from stun_envs.checks import check_choice
from stun_envs.mixing import Mixing

MULTI_TASK = ("mappo", "ippo", "coma", "maa2c", "ia2c")
"""The methods that train on random latents without seeing them."""

_PAPERS_LETTERS = {"conservative": "c", "aggressive": "a"}
_ACRONYMS = ("stun", "fba", "a", "b", "c", *MULTI_TASK)
_FAR = 50


@dataclass(frozen=True)
class Method:
    """The defaults are STUN's."""

    name: str = "stun"
    shown: Literal["goal", "memory", "nothing"] = "goal"
    """What the policy sees beside its observation"""
    algorithm: Literal["ppo", "a2c", "coma"] = "ppo"
    central_critic: bool = True
    latent: tuple[float, ...] | None = None
    """The one latent that pays a fixed-behaviour agent"""
    partners: Literal["matched", "fixed", "random"] = "matched"
    """Whether the partners in training want the team's latent, or have one style, or any (appendix C.3)"""

    @property
    def label(self) -> str:
        """Its name in tables."""
        return "-".join(word.upper() if word in _ACRONYMS else word for word in self.name.split("-"))


def centre(mixing: Mixing) -> tuple[float, ...]:
    """The latent that weighs all components alike. For `linear` and `softmax` it is the prior's mean."""
    return _leaning(mixing, np.zeros(len(mixing.components)))


def corner(mixing: Mixing, component: str) -> tuple[float, ...]:
    """The latent that weighs this component alone."""
    return _leaning(mixing, np.where(np.equal(mixing.components, component), _FAR, -_FAR))


def fixed_behaviours(mixing: Mixing) -> list[Method]:
    """A fixed-behaviour agent for each corner, with the balanced one second, as in the paper's tables."""
    corners = [
        Method(f"fba-{_PAPERS_LETTERS.get(name, name)}", "nothing", latent=corner(mixing, name))
        for name in mixing.components
    ]
    return [corners[0], Method("fba-b", "nothing", latent=centre(mixing)), *corners[1:]]


def methods_for(mixing: Mixing) -> dict[str, Method]:
    """Every method of an env, by name."""
    methods = [
        Method(),
        *fixed_behaviours(mixing),
        Method("mappo", "nothing"),
        Method("ippo", "nothing", central_critic=False),
        Method("coma", "nothing", "coma"),
        Method("maa2c", "nothing", "a2c"),
        Method("ia2c", "nothing", "a2c", central_critic=False),
        Method("recurrent", "memory"),
        Method("fixed-style", partners="fixed"),
        Method("random-style", partners="random"),
    ]
    return {method.name: method for method in methods}


def method_named(name: str, mixing: Mixing) -> Method:
    """The method called `name`, in any letter case."""
    known = {each.lower(): method for each, method in methods_for(mixing).items()}
    check_choice("method", wanted := str(name).lower(), known)
    return known[wanted]


def _leaning(mixing: Mixing, logits: np.ndarray) -> tuple[float, ...]:
    return tuple(mixing.from_logits(np.resize(logits, mixing.size)).round(9).tolist())

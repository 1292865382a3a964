"""Partners by name, as the command line gives them."""

import sys
from pathlib import Path

from stun_agents.partners import teams
from stun_agents.partners.benchmark import strangers
from stun_agents.partners.epymarl import from_epymarl
from stun_agents.partners.function import from_function
from stun_agents.partners.keys import keyboard
from stun_agents.partners.onnx import from_onnx
from stun_agents.partners.protocol import Partner
from stun_agents.partners.sb3 import from_sb3
from stun_agents.partners.torch_module import from_torch
from stun_envs.catalog import import_named
from stun_envs.checks import check_choice


def from_spec(spec: str, env: str = "predator_prey", *, trust: bool = False) -> Partner:
    """The partner that `--partner SEAT=SPEC` names.

    Args:
        spec: "keyboard"; "stranger:NAME"; a folder of clones; the path of an SB3 .zip, an .onnx or an EPyMARL .th;
            or "module:name", which names a partner, an SB3 model, a torch module or a function.
        env: The env whose frozen strangers are meant.
        trust: Allows an SB3 file, which is a pickle.
    """
    suffix = Path(spec).suffix.lower()
    if spec == "keyboard":
        return keyboard()
    if spec.startswith("stranger:"):
        known = {stranger.name: stranger for stranger in strangers(env)}
        check_choice("stranger", name := spec.removeprefix("stranger:"), known)
        return known[name]
    if (Path(spec) / teams.MANIFEST).is_file():
        return teams.BySeat(teams.load(spec))
    if suffix == ".zip":
        return from_sb3(spec, trust=trust)
    if suffix in (".onnx", ".th"):
        return from_onnx(spec) if suffix == ".onnx" else from_epymarl(spec)
    if ":" not in spec:
        raise ValueError(
            f"unknown partner {spec!r}; give keyboard, stranger:NAME, module:name, or a .zip, .onnx or .th file"
        )
    return as_partner(import_named(spec), spec)


def as_partner(named: object, name: str) -> Partner:
    """A partner, an SB3 model, a torch module or a function of an observation, as a partner."""
    if isinstance(named, Partner):
        return named
    if hasattr(named, "policy") and hasattr(named, "predict"):
        return from_sb3(named)
    if "torch" in sys.modules and isinstance(named, sys.modules["torch"].nn.Module):
        return from_torch(named)
    if not callable(named):
        raise ValueError(f"{name} is a {type(named).__name__}; name a partner, a model, a module or a function")
    return from_function(named)

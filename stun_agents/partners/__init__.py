"""Partners: one protocol, and adapters for other people's agents."""

from stun_agents.partners.benchmark import strangers
from stun_agents.partners.epymarl import from_epymarl
from stun_agents.partners.function import from_function
from stun_agents.partners.keys import keyboard
from stun_agents.partners.onnx import from_onnx
from stun_agents.partners.pool import Pool
from stun_agents.partners.protocol import Partner, Player
from stun_agents.partners.sb3 import from_sb3
from stun_agents.partners.specs import from_spec
from stun_agents.partners.teams import experts, load
from stun_agents.partners.torch_module import from_torch

__all__ = [
    "Partner",
    "Player",
    "Pool",
    "experts",
    "from_epymarl",
    "from_function",
    "from_onnx",
    "from_sb3",
    "from_spec",
    "from_torch",
    "keyboard",
    "load",
    "strangers",
]

"""Partners: one protocol, and adapters for other people's agents."""

from stun_agents.partners.benchmark import strangers
from stun_agents.partners.function import from_function
from stun_agents.partners.protocol import Partner, Player
from stun_agents.partners.sb3 import from_sb3

__all__ = ["Partner", "Player", "from_function", "from_sb3", "strangers"]

"""The experiments by name. This loads no numerical library, so that listing them is quick."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Listing(NamedTuple):
    """One experiment."""

    title: str
    minutes: int
    """A rough estimate, on two cores, in an empty folder"""


EXPERIMENTS = {
    "figure-3a": Listing("The trade-off between greed and safety, by the partner's latent", 1),
    "figure-3b": Listing("Partners that change every 20 episodes", 1),
    "figure-3c": Listing("No inference, no zero-shot adaptation, and other mixings", 70),
    "figure-4": Listing("Learning curves on six maps of SMAC", 70),
    "figure-5": Listing("The posterior against the truth, on two maps", 1),
    "figure-6": Listing("Greedy, balanced and safe play", 1),
    "figure-7": Listing("The trade-off, for six team sizes", 1),
    "figure-8": Listing("Changing partners, for six team sizes", 2),
    "figure-9": Listing("Pre-training beside other partners, and under other mixings", 80),
    "figure-10": Listing("The posterior against the truth, on six maps", 1),
    "table-1": Listing("STUN and eight baselines beside each baseline: 3s_vs_5z", 35),
    "table-2": Listing("The same on 5m_vs_6m", 35),
    "table-3": Listing("The same on 6h_vs_8z", 25),
    "table-4": Listing("The same on 27m_vs_30m", 20),
    "table-5": Listing("The same on corridor", 20),
    "table-6": Listing("The same on MMM2", 20),
    "baselines": Listing("STUN and ten baselines beside predator-prey's strangers", 90),
    "bm3il-figure-3": Listing("BM3IL's appendix: learning curves on Rover-Tower", 5),
    "bm3il-figure-4": Listing("Learning curves on transport", 10),
    "bm3il-figure-5": Listing("Learning curves on Cooperative Communication", 3),
    "bm3il-figure-6": Listing("The agents at their goal, over time", 4),
    "bm3il-table-1": Listing("Final returns on Rover-Tower", 5),
    "bm3il-table-2": Listing("Final returns on transport, from 70 and from 5 logged episodes", 20),
}


def resolve(names: str | Sequence[str]) -> list[str]:
    """The experiments that these names stand for: "all", "bm3il" or "figure-3" for their parts, or "Fig. 4"."""
    found = []
    for name in [names] if isinstance(names, str) else names:
        plain = re.sub(r"^fig(?=\d)", "figure", re.sub(r"[-_. ]", "", str(name).lower()))
        matches = [
            each
            for each in EXPERIMENTS
            if plain in ("all", key := each.replace("-", ""), key.rstrip("abc"), each.split("-")[0])
        ]
        if not matches:
            raise ValueError(f"unknown experiment {name!r}; choose from: all, {', '.join(EXPERIMENTS)}")
        found += matches
    if not found:
        raise ValueError("name an experiment, or all; `stun reproduce --list` shows them")
    return list(dict.fromkeys(found))

"""Sets of partners with known latents, and the frozen strangers that ship with the package."""

from collections.abc import Sequence
from pathlib import Path

from stun_agents import storage
from stun_agents.partners.network import NetworkPartner
from stun_envs.checks import check_choice

_SHIPPED = Path(__file__).parents[1] / "pretrained" / "strangers"
_KIND = "partner set"


def strangers(env: str = "predator_prey", split: str = "test") -> list[NetworkPartner]:
    """The frozen strangers of an env with its default options. Each has a `latent`, `name` and `family`.

    Make choices on the "tuning" split, and keep "test" for the final figures.
    """
    check_choice(
        "env", env, sorted(path.parent.relative_to(_SHIPPED).as_posix() for path in _SHIPPED.rglob("test.safetensors"))
    )
    check_choice("split", split, sorted(path.stem for path in (_SHIPPED / env).glob("*.safetensors")))
    return load_set(_SHIPPED / env / f"{split}.safetensors")


def save_set(path: Path, partners: Sequence[NetworkPartner]) -> None:
    """Save partners as one file."""
    storage.write_tree(path, _KIND, {"partners": [partner.to_tree() for partner in partners]})


def load_set(path: Path) -> list[NetworkPartner]:
    """Read what `save_set` wrote."""
    return [NetworkPartner.from_tree(tree) for tree in storage.read_tree(path, _KIND)["partners"]]

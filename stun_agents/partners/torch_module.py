"""A torch module as a partner: a plain one, or one of CleanRL, TorchRL or RLlib."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from stun_agents.partners.outputs import from_unit_range, to_actions
from stun_agents.partners.protocol import Choose, Partner, Seat, numbers
from stun_envs.checks import check_count


@dataclass(eq=False)
class _TorchPartner(Partner):
    module: Any
    deterministic: bool
    memory: int | None
    latent: ArrayLike | None = None

    @property
    def _minds_seat(self) -> bool:
        return hasattr(self.module, "in_keys")

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        if hasattr(self.module, "forward_inference"):
            return _RLlib(self, seat, rng).choose
        return (_TorchRL if hasattr(self.module, "in_keys") else _Plain)(self, seat, rng).choose


class _Plain:
    """A module from observations to scores, and the part that the other kinds share with it."""

    def __init__(self, partner: _TorchPartner, seat: Seat, rng: np.random.Generator) -> None:
        self._partner, self._module, self._seat, self._rng = partner, partner.module, seat, rng
        self._layers = list(getattr(self._module, "modules", list)())
        self._memory: Any = None
        self._rows = 0

    def choose(self, observations: Any, masks: NDArray | None, first: NDArray | None) -> NDArray:
        import torch

        weights = (each for layer in self._layers for each in layer.parameters(recurse=False))
        like = next((each for each in weights if each.is_floating_point()), torch.zeros(0))
        inputs = torch.tensor(numbers(observations), dtype=like.dtype, device=like.device)
        if len(inputs) != self._rows:
            self._memory, self._rows = None, len(inputs)
        starts = torch.tensor(np.zeros(len(inputs), bool) if first is None else first, device=like.device)
        with torch.no_grad(), self._evaluating():
            outputs = self._forward(inputs, starts).cpu()
        return self._actions((outputs.float() if outputs.is_floating_point() else outputs).numpy(), masks)

    def _forward(self, inputs: Any, starts: Any) -> Any:
        import torch

        module = self._module
        if (size := self._partner.memory) is not None:
            kept = inputs.new_zeros(len(inputs), size) if self._memory is None else self._memory
            outputs, self._memory = module(inputs, kept * ~starts[:, None])
            return outputs
        # CleanRL's agents have no `forward`, and their own method always samples.
        if hasattr(module, "get_action_and_value") and hasattr(module, "actor_mean"):
            means = module.actor_mean(inputs)
            return torch.cat([means, module.actor_logstd.expand_as(means)], 1)
        if hasattr(module, "get_action_and_value") and not hasattr(module, "network"):
            return module.actor(inputs)
        if not torch.is_tensor(outputs := module(inputs)):
            raise TypeError(f"it returned a {type(outputs).__name__}; pass a function that returns the scores alone")
        return outputs

    def _actions(self, outputs: NDArray, masks: NDArray | None) -> NDArray:
        return to_actions(outputs, self._seat.action_space, masks, self._partner.deterministic, self._rng)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Dropout would draw from the global generator, and batch norm would learn from our play."""
        training = [layer for layer in self._layers if layer.training]
        for layer in training:
            layer.training = False
        try:
            yield
        finally:
            for layer in training:
                layer.training = True


class _RLlib(_Plain):
    """An `RLModule`, with what RLlib's default connectors would do around it."""

    def _forward(self, inputs: Any, starts: Any) -> Any:
        initial = {name: inputs.new_tensor(np.asarray(part)) for name, part in self._module.get_initial_state().items()}
        if not initial:
            return self._module.forward_inference({"obs": inputs})["action_dist_inputs"]
        state = {name: part.expand(len(inputs), *part.shape) for name, part in initial.items()}
        if self._memory is not None:
            for name, part in state.items():
                state[name] = part.where(starts.reshape(-1, *[1] * (part.ndim - 1)), self._memory[name])
        found = self._module.forward_inference({"obs": inputs[:, None], "state_in": state})
        self._memory = found["state_out"]
        return found["action_dist_inputs"][:, 0]

    def _actions(self, outputs: NDArray, masks: NDArray | None) -> NDArray:
        space = self._seat.action_space
        if not (isinstance(space, spaces.Box) and space.is_bounded()):
            return super()._actions(outputs, masks)
        unit = spaces.Box(-np.inf, np.inf, space.shape)
        actions = to_actions(outputs, unit, None, self._partner.deterministic, self._rng)
        if "Squashed" in self._module.get_inference_action_dist_cls().__name__:
            actions = np.tanh(actions)
        return from_unit_range(actions, space)


class _TorchRL(_Plain):
    """A `TensorDictModule`. One that plays a whole group is shown our row in every place, and read at ours."""

    def _forward(self, inputs: Any, starts: Any) -> Any:
        from tensordict import TensorDict
        from tensordict.nn import InteractionType, set_interaction_type

        module = self._module
        place: tuple[Any, ...] = (slice(None),)
        if grouped := [layer for layer in self._layers if hasattr(layer, "n_agents")]:
            if any(getattr(layer, "centralized", False) for layer in grouped):
                raise ValueError("a centralised network needs the whole team's observations, and a partner has its own")
            inputs = inputs[:, None].expand(-1, grouped[0].n_agents, *inputs.shape[1:])
            # TorchRL groups agents by their name up to the last underscore.
            group = str(self._seat.name).rpartition("_")[0]
            members = [name for name in self._seat.everyone if str(name).rpartition("_")[0] == group]
            place += (members.index(self._seat.name) % grouped[0].n_agents,)
        batch = TensorDict({module.in_keys[0]: inputs, "is_init": starts[:, None]}, [len(starts)])
        if self._memory is not None:
            batch.update(self._memory)
        with set_interaction_type(InteractionType.DETERMINISTIC):
            batch = module(batch)
        self._memory = batch.get("next", None)
        keys = {key if isinstance(key, str) else key[-1]: key for key in module.out_keys}
        name = next((name for name in ("logits", "action_value", "action") if name in keys), None)
        return batch[keys[name] if name else module.out_keys[-1]][place]


def from_torch(
    module: Any, deterministic: bool = True, *, memory: int | None = None, latent: ArrayLike | None = None
) -> Partner:
    """A partner that plays a torch module, in evaluation mode.

    Args:
        module: Anything that maps a tensor of observations to logits or Q-values; or, for continuous actions, to
            means, which log deviations may follow. Or a CleanRL agent, a TorchRL actor or an RLlib `RLModule`.
        deterministic: Take the best action, which is right for Q-values and logits alike. False samples from logits.
        memory: The size of a plain module's hidden state. It is then called as
            `outputs, hidden = module(observations, hidden)`. TorchRL's and RLlib's memory needs no option.
        latent: What the partner wants.
    """
    if not callable(module):
        raise TypeError(f"from_torch takes a torch module, not {type(module).__name__}; build it and load its weights")
    if memory is not None:
        check_count("memory", memory, 1, 2**20)
    return _TorchPartner(module, deterministic, memory, latent)

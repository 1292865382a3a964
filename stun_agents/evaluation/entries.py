"""Turning what a user names into teammates and partners, and telling later whether they are the same ones."""

import copy
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from stun_agents.baseline import Baseline
from stun_agents.bundle import Bundle, shipped_names
from stun_agents.evaluation.rollouts import Match
from stun_agents.evaluation.self_play import random_partner
from stun_agents.evaluation.teammates import Adaptive, Teammate, bundle_of, team_of
from stun_agents.partners import Partner, from_spec, strangers, teams
from stun_agents.partners.specs import as_partner
from stun_agents.random_state import private_random_state
from stun_agents.task import Task
from stun_agents.teammate import STUNTeammate
from stun_envs import make_env
from stun_envs.catalog import import_named

_SETS = {"strangers": "test", "strangers:test": "test", "strangers:tuning": "tuning"}
_PROBED_ENVS, _PROBED_STEPS = 16, 12


def shipped_name(task: Task) -> str:
    """The name under which a teammate and strangers would ship for this env."""
    layout = task.layout
    return f"smac/{layout.options['map_name']}" if layout.name == "smac" else layout.name


def load_teammates(task: Task, given: Any, trust: bool) -> dict[str, list[Teammate]]:
    """Each teammate's runs of training, by name."""
    if given is None:
        if shipped_name(task) not in shipped_names():
            raise ValueError(f"no teammate ships for {task.layout.name}; train one with `stun train`, and name it")
        given = {"STUN": Bundle.shipped(shipped_name(task))}
    teammates = {}
    for name, entry in _named(given, "teammate"):
        with _about(f"the teammate {name!r}"):
            runs = entry if isinstance(entry, list | tuple) else [entry]
            teammates[name] = [_load(task, run, name, trust) for run in runs]
    return teammates


def load_partners(task: Task, given: Any, latents: Mapping[str, Any], fallback: Any, trust: bool) -> dict[str, Partner]:
    """The partners by name, each with a latent: the one in `latents`, its own, or `fallback`."""
    entries = []
    for name, entry in _named("strangers" if given is None else given, "partner"):
        if isinstance(entry, str) and entry in _SETS:
            with _about(f"no {entry} ship for this env, so name your own partners"):
                entries += [(each.name, each) for each in strangers(shipped_name(task), _SETS[entry])]
        else:
            entries.append((name, entry))
    partners = {}
    for name, entry in _distinct(entries, "partner"):
        with _about(f"the partner {name!r}"):
            agent = _load(task, entry, name, trust)
            if not isinstance(agent := agent.as_partner() if isinstance(agent, Baseline) else agent, Partner):
                raise ValueError("it adapts to its partners, so it can be a teammate but no partner")
            partners[name] = partner = copy.copy(agent)
            latent = next((each for each in (latents.get(name), agent.latent, fallback) if each is not None), None)
            if latent is None:
                raise ValueError(f"it has no latent to pay its team by; give it one, or pass --latent {name}=WEIGHTS")
            object.__setattr__(partner, "latent", task.layout.mixing.check(latent))
    if unknown := [name for name in latents if name not in partners]:
        raise ValueError(f"a latent is given for {unknown[0]!r}, which is not a partner's name")
    return partners


def fingerprint(task: Task, agent: Teammate, who: str) -> str:
    """A digest of how an agent plays a few steps. Unlike a name or a path, it changes when the agent does."""
    batch, digest, company = task.batch(_PROBED_ENVS), hashlib.sha256(), random_partner(task)
    company.latent = batch.mixing.sample(np.random.default_rng(0), 1)[0]
    with _about(who), private_random_state(seed=0):
        match = Match(batch, team_of(agent, batch, batch.agents[1:], 0), [company], 0, batch.agents[1:])
        for step in match.play(_PROBED_STEPS):
            digest.update(step.observations.round(3).tobytes() + step.components.round(3).tobytes())
    if isinstance(agent, STUNTeammate):
        digest.update(repr([each for each in vars(agent.inference).values() if isinstance(each, str)]).encode())
    return digest.hexdigest()[:12]


def _load(task: Task, entry: Any, name: str, trust: bool) -> Teammate:
    if isinstance(entry, str | PathLike):
        text = str(entry)
        if (Path(text) / Baseline.MANIFEST).is_file():
            entry = Baseline.load(Path(text))
        elif (Path(text) / teams.MANIFEST).is_file():
            entry = from_spec(text)
        elif Path(text).is_dir() or text in shipped_names():
            entry = Bundle.named(text)
        elif Path(text).suffix.lower() in (".zip", ".onnx", ".th") or text.startswith("stranger:"):
            entry = from_spec(text, shipped_name(task), trust=trust)
        elif ":" in text:
            entry = import_named(text)
        else:
            raise ValueError(
                f"{text} is not a folder that `stun train` wrote, a shipped teammate, stranger:NAME, module:name, "
                "or a .zip, .onnx or .th file"
            )
    if isinstance(entry, type):
        raise ValueError(f"{entry.__name__} is a class; name an instance of it")
    agent = entry if isinstance(entry, Bundle | Baseline | Adaptive) else as_partner(entry, name)
    if saved := agent if isinstance(agent, Baseline) else bundle_of(agent):
        saved.trained_for.check(make_env(task.env, **task.options), saved.mixing)
    return agent


def _named(given: Any, kind: str) -> list[tuple[str, Any]]:
    if isinstance(given, Mapping):
        return _distinct([(str(name), entry) for name, entry in given.items()], kind)
    entries = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    names = [str(each) if isinstance(each, str | PathLike) else getattr(each, "name", "") for each in entries]
    return _distinct([(name or f"{kind} {i + 1}", entries[i]) for i, name in enumerate(names)], kind)


def _distinct(entries: list[tuple[str, Any]], kind: str) -> list[tuple[str, Any]]:
    seen = set()
    for name, _ in entries:
        if name in seen:
            raise ValueError(f"two {kind}s are called {name!r}; give each its own name")
        seen.add(name)
    return entries


@contextmanager
def _about(who: str) -> Iterator[None]:
    try:
        yield
    except OSError, ImportError, Warning:
        raise
    except Exception as error:
        cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        raise ValueError(f"{who}: {cause}") from error

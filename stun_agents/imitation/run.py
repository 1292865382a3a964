"""`imitate`: from a log to a saved team."""

import dataclasses
import hashlib
import shutil
from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from stun_agents import storage
from stun_agents.imitation.config import ImitateConfig, LearnerConfig
from stun_agents.imitation.demonstrations import Demonstrations
from stun_agents.imitation.scoring import score
from stun_agents.logs.files import read_log
from stun_agents.logs.log import Log
from stun_agents.partners import teams
from stun_agents.partners.network import NetworkPartner
from stun_agents.random_state import private_random_state
from stun_agents.sweeps.folder import claim, require_same
from stun_agents.sweeps.jobs import file_of, result_of
from stun_agents.sweeps.progress import progress_bars
from stun_envs import make_batch
from stun_envs.catalog import EnvName
from stun_envs.checks import configure


def imitate(
    log: Log | str | PathLike[str],
    env: EnvName,
    out: str | PathLike[str],
    *,
    options: Mapping[str, Any] | None = None,
    progress: bool = True,
    **settings: Any,
) -> dict[str, NetworkPartner]:
    """Clone every agent of a log, save the team in the folder `out`, and return it by seat.

    A run that was stopped goes on where it was. A folder that holds anything else is refused.

    Args:
        log: A log, or its file, with every seat of the env.
        env: One of our envs; or a function that returns a PettingZoo parallel env, or its name as "module:factory".
        out: A new or empty folder, or that of an earlier run with the same log and settings.
        options: The env's options.
        progress: Show progress on standard error.
        settings: The fields of :class:`~stun_agents.imitation.config.ImitateConfig`.
    """
    config, folder, make = configure(ImitateConfig, settings), Path(out), partial(make_batch, env, **options or {})
    with private_random_state(config.seed):  # A user's env may draw from it.
        one = make(1)
        shown = Demonstrations.of(log if isinstance(log, Log) else read_log(log), one)
        digest = hashlib.sha256(shown.observations.data)
        digest.update(shown.actions.data)
        trained = {"env": one.layout.name, "options": one.layout.options, "log": digest.hexdigest()[:12]}
        wanted = trained | dataclasses.asdict(config)
        if (folder / teams.MANIFEST).exists():
            require_same(folder, storage.read_json(folder / teams.MANIFEST, "team").get("settings", {}), wanted)
            return teams.load(folder)
        from stun_agents.imitation.legs import Imitation  # Loads torch, for which a bad log need not wait.

        run = Imitation(shown, make, config, LearnerConfig())
        with claim(folder, wanted) as checkpoints, progress_bars([config.method] * run.legs, progress) as advance:
            if file_of(checkpoints, "leg").exists():
                run.restore(result_of(checkpoints, "leg"))
            for leg in range(run.legs):
                if leg == len(run.curve):
                    run.train_leg()
                    storage.write_tree(file_of(checkpoints, "leg"), "checkpoint", run.to_tree())
                advance(config.method, f"return {run.curve[leg][1]:.3g}")
            team = run.policies.clones()
            teams.save(folder, team, {"settings": wanted, "returns": score(run.fresh, team), "curve": run.curve})
    shutil.rmtree(checkpoints)
    return team

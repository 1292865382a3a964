"""The figures and tables of BM3IL's appendix. Each figure is of the final policy, on fresh episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from time import process_time
from typing import Any

import numpy as np

from stun_agents.evaluation import statistics
from stun_agents.evaluation.tables import Table
from stun_agents.imitation.config import METHODS, ImitateConfig, LearnerConfig
from stun_agents.imitation.demonstrations import Demonstrations
from stun_agents.imitation.scoring import fresh_batch, fresh_rewards
from stun_agents.partners import experts
from stun_agents.partners.teams import Scripted
from stun_agents.reproduction.panels import draw_runs, grid, with_interval
from stun_agents.reproduction.sweep import Shown, Sweep
from stun_agents.team_play import record_episodes
from stun_envs import BatchEnv, make_batch
from stun_envs.transport.game import TransportBatch, follow

TEAMS = ((50, 5, 70), (50, 10, 70), (60, 15, 70))
FEW_EPISODES = (50, 5, 5)
"""(agents, types, logged episodes) on transport."""

_COMMUNICATION = "mpe2.simple_speaker_listener_v4:parallel_env"
_TRANSPORT_STEPS, _QUICK_STEPS = 64_000, 1280
_EVERY_METHOD: dict[str, dict[str, Any]] = {name: {"method": name} for name in METHODS}


@dataclass(frozen=True)
class _Setting:
    env: str
    options: dict[str, Any]
    episodes: int
    """In the log"""

    def batch(self, num_envs: int) -> BatchEnv:
        return make_batch(self.env, num_envs, **self.options)


def on_rover_tower(sweep: Sweep) -> dict[str, Any]:
    """Figure 3 and Table 1: the number of particles."""
    methods = {name: _EVERY_METHOD[name] for name in ("bc", "ma-daac")}
    methods |= {f"Bayesian, P = {n}": {"method": "bayesian-ma-daac", "particles": n} for n in (2, 4, 8)}
    settings = {f"Rover-Tower {n}": _Setting("rover_tower", {"n_agents": n}, 300) for n in (4, 8)}
    return _compare(sweep, settings, methods, ImitateConfig().env_steps(8), seeds=2)


def on_communication(sweep: Sweep) -> dict[str, Any]:
    """Figure 5."""
    methods = {name: _EVERY_METHOD[name] for name in ("bc", "ma-daac", "bayesian-ma-daac")}
    settings = {"Cooperative Communication": _Setting(_COMMUNICATION, {}, 300)}
    settings["Cooperative Communication"].batch(1)  # So that a missing mpe2 is said once.
    return _compare(sweep, settings, methods, ImitateConfig().env_steps(2), seeds=1)


def on_transport(teams: Sequence[tuple[int, int, int]], sweep: Sweep, arrivals: bool = False) -> dict[str, Any]:
    """Figures 4 and 6, and Table 2."""
    settings = {
        f"({agents}, {types}), {episodes} episodes": _Setting(
            "transport", {"n_agents": agents, "n_types": types}, episodes
        )
        for agents, types, episodes in teams
    }
    return _compare(sweep, settings, _EVERY_METHOD, _TRANSPORT_STEPS, seeds=1, arrivals=arrivals)


def show_curves(result: dict[str, Any]) -> Shown:
    """A panel for each setting. Behaviour cloning plays no step, so it is a level, as the expert is."""
    figure, panels = grid(list(result["settings"]), height=3)
    for axes, teams in zip(panels, result["settings"].values(), strict=True):
        for colour, (name, found) in enumerate(teams.items()):
            if len(found.get("steps", ())) > 1:
                draw_runs(axes, np.divide(found["steps"], 1000).tolist(), found["curves"], name, f"C{colour}")
            elif name in ("bc", "expert"):
                axes.axhline(found["return"][0], color="0.2", linestyle="--" if name == "bc" else ":", label=name)
        axes.set(xlabel="env steps, thousands", ylabel="return per agent")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False, fontsize=9)
    return Shown(figure, [])


def show_table(result: dict[str, Any]) -> Shown:
    """Returns, the way from random play to the expert, and the cost."""
    settings = result["settings"]

    def table(title: str, key: str, cell: Any) -> Table:
        names = [name for name, found in next(iter(settings.values())).items() if key in found]
        rows = [[name, *(cell(teams[name][key]) for teams in settings.values())] for name in names]
        return Table(title, ["team", *settings], rows)

    return Shown(
        None,
        [
            table("The return per agent", "return", lambda found: f"{found[0]:.1f}"),
            table("The share of the way from random play to the expert", "share", partial(with_interval, digits=3)),
            table("The seconds of a run, on one core", "seconds", "{:.0f}".format),
        ],
    )


def show_curves_and_table(result: dict[str, Any]) -> Shown:
    """Both."""
    return Shown(show_curves(result).figure, show_table(result).tables)


def show_arrivals(result: dict[str, Any]) -> Shown:
    """A panel for each team, with a line for each type."""
    teams = {name: found for name, found in next(iter(result["settings"].values())).items() if name != "random"}
    figure, panels = grid(list(teams), 4, 2.3, sharex=True, sharey=True)
    figure.set_figwidth(10.5)
    for axes, found in zip(panels, teams.values(), strict=True):
        axes.plot(1 + np.arange(len(found["at goal"])), found["at goal"], linewidth=1.1)
    figure.supxlabel("step", fontsize=10)
    figure.supylabel("agents of each type at their goal", fontsize=10)
    return Shown(figure, [])


def _compare(
    sweep: Sweep,
    settings: dict[str, _Setting],
    methods: dict[str, dict[str, Any]],
    steps: int,
    seeds: int,
    arrivals: bool = False,
) -> dict[str, Any]:
    steps, runs = (
        sweep.size(round(steps * sweep.effort), _QUICK_STEPS),
        range(sweep.seed, sweep.seed + sweep.size(seeds, 1)),
    )
    trials: dict[str, Any] = {}
    for label, setting in settings.items():
        sweep.used[label] = {"seeds": list(runs), "steps": steps, "logged episodes": setting.episodes}
        trials[f"{label}/references"] = partial(_references, setting)
        for name, chosen in methods.items():
            length: dict[str, Any] = {} if name == "bc" else {"steps": steps}
            for seed in runs:
                trials[f"{label}/{name}_{seed}"] = partial(_clone, setting, ImitateConfig(**chosen | length, seed=seed))
    found = sweep.measure("imitation", trials, trains=True)
    summary = {}
    for label in settings:
        references = found[f"{label}/references"]
        teams = {name: [found[f"{label}/{name}_{seed}"] for seed in runs] for name in methods}
        teams = {name: [each] for name, each in references.items()} | teams
        summary[label] = {name: _summarise(each, references, arrivals) for name, each in teams.items()}
    return {"settings": summary}


def _summarise(runs: list[dict[str, Any]], references: dict[str, Any], arrivals: bool) -> dict[str, Any]:
    ours = np.stack([run["returns"] for run in runs], 1)[None]
    floor, top = (np.broadcast_to(references[name]["returns"][:, None], ours.shape) for name in ("random", "expert"))
    summary: dict[str, Any] = {"return": statistics.bootstrap(np.mean, ours, strata=[0])}
    if runs[0] is not references["random"] and runs[0] is not references["expert"]:
        summary["share"] = statistics.bootstrap(lambda a, b: a.mean() / b.mean(), ours - floor, top - floor, strata=[0])
    if "curve" in runs[0]:
        curves = np.array([run["curve"] for run in runs])
        summary |= {"steps": curves[0, :, 0], "curves": curves[..., 1], "seconds": max(run["seconds"] for run in runs)}
    return summary | ({"at goal": runs[0]["at goal"].round(3)} if arrivals else {})


def _clone(setting: _Setting, config: ImitateConfig) -> dict[str, Any]:
    from stun_agents.imitation.legs import Imitation

    log = record_episodes(setting.env, episodes=setting.episodes, options=setting.options, seed=config.seed)
    start = process_time()
    run = Imitation(Demonstrations.of(log, setting.batch(1)), setting.batch, config, LearnerConfig())
    for _ in range(run.legs):
        run.train_leg()
    return {"curve": run.curve, "seconds": process_time() - start} | _played(run.fresh, run.policies.clones())


def _references(setting: _Setting) -> dict[str, Any]:
    batch = fresh_batch(setting.batch)
    teams: dict[str, Any] = {"expert": experts(batch), "random": None}
    if isinstance(batch, TransportBatch):
        routes = zip(batch.agents, batch.trips.routes(mind_congestion=False), strict=True)
        teams["shortest paths"] = {agent: Scripted(partial(follow, route)) for agent, route in routes}
    return {name: _played(batch, team) for name, team in teams.items()}


def _played(batch: BatchEnv, team: Any) -> dict[str, Any]:
    rewards = fresh_rewards(batch, team)
    found = {"returns": rewards.sum(1).mean(1)}
    if isinstance(batch, TransportBatch):
        found["at goal"] = (rewards > 0).mean(0) @ np.eye(batch.config.n_types)[batch.trips.types]
    return found

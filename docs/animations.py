"""Draws the scripted experts of the envs that have no demo: `python docs/animations.py`."""

from pathlib import Path

from PIL import Image

from stun_agents import partners
from stun_agents.demo.animation import save_gif
from stun_agents.partners.crowd import seat_each
from stun_agents.team_play import turns
from stun_envs import make_batch

SHOWN = {"rover_tower": ({"n_agents": 8}, 3, 100), "transport": ({"max_cycles": 16}, 1, 400)}

for name, (options, episodes, milliseconds) in SHOWN.items():
    batch = make_batch(name, 1, **options)
    play = seat_each(partners.experts(batch), batch, 0)
    frames = [Image.fromarray(batch.draw()) for seed in range(episodes) for _ in turns(batch, play, seed)]
    save_gif(Path(__file__).parent / "images" / f"{name}.gif", frames, milliseconds)

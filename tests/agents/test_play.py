import json

import numpy as np
import pytest
from gymnasium import spaces
from toy_envs import Toy

from stun_agents import partners, read_log
from stun_agents.cli import main
from stun_envs import smac_v0
from stun_envs.drawing import Window, pygame

LEFT, UP, SPACE, ESCAPE = pygame.K_LEFT, pygame.K_UP, pygame.K_SPACE, pygame.K_ESCAPE


def down(key):
    return pygame.event.Event(pygame.KEYDOWN, key=key)


def up(key):
    return pygame.event.Event(pygame.KEYUP, key=key)


@pytest.fixture
def play(monkeypatch, tmp_path):
    """Runs `stun play`, posting the events of `script` as each frame is shown. Returns the frames."""

    def run(script, *arguments):
        frames, show = [], Window.show

        def show_and_type(window, frame):
            for event in script.get(len(frames), ()):
                pygame.event.post(event)
            frames.append(frame)
            show(window, frame)

        monkeypatch.setattr(Window, "show", show_and_type)
        assert main(["play", *arguments, "--fps", "1000", "--json"]) == 0
        return frames

    monkeypatch.chdir(tmp_path)
    return run


def test_held_and_tapped_keys_become_the_logs_actions(play, capsys):
    script = {1: [down(LEFT)], 4: [down(UP)], 6: [up(UP)], 7: [up(LEFT)], 8: [down(UP), up(UP)], 60: [down(ESCAPE)]}
    frames = play(script, "predator_prey", "--seat", "prey_1")
    result = json.loads(capsys.readouterr().out)
    log = read_log(result["log"])
    assert log.actions[log.agent == 1].tolist() == [0, 1, 1, 1, 4, 4, 1, 0, 4] + [0] * 51
    assert log.teammate[:4].tolist() == [True, False, True, True]
    assert np.argmax(result["mean"]) == 2
    bars = [(frame[:, -300:] == (44, 160, 44)).all(2).sum() for frame in (frames[0], frames[-1])]
    assert bars[1] > 1.3 * bars[0] > 0


def test_closing_the_window_saves_the_log_under_a_new_name(play, tmp_path, capsys):
    (tmp_path / "stun-play.npz").write_text("precious")
    (tmp_path / "my_script.py").write_text("def right(observation):\n    return 2\n")
    seated = ("--partner", "prey_0=my_script:right", "--partner", "prey_3=stranger:ppo_00")
    play({5: [pygame.event.Event(pygame.QUIT)]}, *seated)
    result = json.loads(capsys.readouterr().out)
    assert (result["seat"], result["log"]) == ("prey_1", "stun-play-2.npz")
    log = read_log(result["log"])
    assert (log.actions[log.agent == 0].tolist(), log.teammate[:4].tolist()) == ([2] * 5, [False, False, True, False])


def test_on_smac_the_space_bar_attacks_the_nearest_enemy_in_range():
    env = smac_v0.parallel_env(map_name="3m", render_mode="human", terrain="flat")
    places = {"allies": [(10, 10), (1, 1), (1, 3)], "enemies": [(15, 10), (13, 10), (30, 30)]}
    scene = {side: [{"x": x, "y": y} for x, y in own] for side, own in places.items()}
    seen, infos = env.reset(options={"scene": scene})
    keys = partners.keyboard()
    acts = {name: keys.seat(env, name).act for name in seen}
    assert acts["marine_0"]([seen["marine_0"]]) == 1
    pygame.event.post(down(UP))
    pygame.event.post(down(SPACE))
    assert [acts[name]([seen[name]], [infos[name]["action_mask"]])[0] for name in seen] == [7, 2, 2]
    env.close()
    with pytest.raises(ValueError, match='render_mode="human"'):
        acts["marine_0"]([seen["marine_0"]])


def test_keys_must_fit_the_seat():
    env = Toy({"a": spaces.Box(-1, 1, (2,))})
    with pytest.raises(ValueError, match="what each key does"):
        partners.keyboard().seat(env, "a")
    with pytest.raises(ValueError, match=r"'up' is set to the action \[0, 3\]"):
        partners.keyboard({"up": [0, 3]}).seat(env, "a")

"""tasks.py installs where the pins do not fit. `.ci/check-start` runs it for real."""

import json
import subprocess

import pytest

import tasks


@pytest.mark.parametrize("pins_fit", [True, False])
def test_pins_never_keep_a_learner_from_starting(tmp_path, monkeypatch, capsys, pins_fit):
    commands = []

    def pinned(command, **_):
        assert "constraints.txt" in command
        return subprocess.CompletedProcess(command, 0 if pins_fit else 1)

    monkeypatch.setattr(tasks, "VENV", tmp_path)
    monkeypatch.setattr(tasks, "run", lambda *command: commands.append(command))
    monkeypatch.setattr(subprocess, "run", pinned)
    tasks.install()
    unpinned = [command for command in commands if "pip" in command and "constraints.txt" not in command]
    assert len(unpinned) == (0 if pins_fit else 1)
    assert ("looking for others" in capsys.readouterr().out) != pins_fit
    assert list(tmp_path.glob("installed-base-*"))


def test_node_does_not_take_jupyterlabs_scripts_for_modules():
    """They lie in `.venv`, so Node.js applies our package.json to them."""
    assert "type" not in json.loads((tasks.ROOT / "package.json").read_bytes())

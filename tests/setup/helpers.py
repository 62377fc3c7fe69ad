import json
import subprocess

SETTINGS = ".claude/settings.json"


def run(home, *argv, stdin="", env=None):
    options = {"env": home.env | (env or {}), "cwd": home.project, "text": True}
    return subprocess.run(argv, input=stdin, capture_output=True, **options)


def settings(home, name=SETTINGS):
    return json.loads((home.path / name).read_text())


def commands(home, event, name=SETTINGS):
    return [h["command"] for group in settings(home, name)["hooks"][event] for h in group["hooks"]]

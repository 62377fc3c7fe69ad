import json
import subprocess

SETTINGS = ".claude/settings.json"


def run(home, program, *args, stdin="", env=None):
    if program != "sh":
        return home.run(*args, program=program, check=False, stdin=stdin, env=env)
    options = {"env": home.env | (env or {}), "cwd": home.project, "text": True}
    return subprocess.run([program, *args], input=stdin, capture_output=True, **options)


def settings(home, name=SETTINGS):
    return json.loads((home.path / name).read_text())


def commands(home, event, name=SETTINGS):
    return [h["command"] for group in settings(home, name)["hooks"][event] for h in group["hooks"]]

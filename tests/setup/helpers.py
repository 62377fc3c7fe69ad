import json

SETTINGS = ".claude/settings.json"


def run(home, program, *args, **options):
    return home.run(*args, program=program, check=False, **options)


def settings(home, name=SETTINGS):
    return json.loads((home.path / name).read_text())


def commands(home, event, name=SETTINGS):
    return [h["command"] for group in settings(home, name)["hooks"][event] for h in group["hooks"]]

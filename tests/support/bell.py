"""A real `notify_command`, which writes down all that it is given."""

import json

from tests.support.portable import PLAIN_PYTHON

_SCRIPT = """
import json, os, sys, time
rung = json.loads(input()) | {"rung_at": time.time(), "display": os.environ.get("DISPLAY")}
with open(sys.argv[1], "a") as file:
    file.write(json.dumps(rung) + "\\n")
"""


class Bell:
    def __init__(self, home, other_settings=""):
        self._file = home.path / "rung"
        self._file.touch()
        command = [str(PLAIN_PYTHON), "-IS", "-c", _SCRIPT, str(self._file)]
        home.settings(f"notify_command = {json.dumps(command)}\n{other_settings}")

    @property
    def records(self):
        return [json.loads(line) for line in self._file.read_text().split("\n")[:-1]]

    @property
    def reasons(self):
        return [each.get("state_reason", each["state"]) for each in self.records]

"""Run the demo on an 80-column terminal, and save what it printed as the README's picture."""

import io
import re
import tempfile

from rich.console import Console
from rich.text import Text

from tests.support.home import REPOSITORY, Home
from tests.support.terminal import on_terminal

with tempfile.TemporaryDirectory() as scratch:
    printed = on_terminal(Home(scratch), "demo")
console = Console(record=True, width=80, file=io.StringIO())
console.print(Text.from_ansi(printed.strip("\n")))
picture = console.export_svg(title="agent-id demo", unique_id="demo")
without_web_fonts = re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)
aligned = without_web_fonts.replace("<svg ", '<svg xml:space="preserve" ', 1)
(REPOSITORY / "docs/demo.svg").write_text(aligned, encoding="utf-8")

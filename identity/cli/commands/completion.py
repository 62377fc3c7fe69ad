"""Print a script that makes Tab complete commands, flags and agents' names.

Put the line for your shell in ~/.bashrc, in ~/.zshrc after compinit, or in
~/.config/fish/config.fish.
"""

from argparse import ArgumentParser, Namespace

from argcomplete.shell_integration import shellcode

from identity.request import Request

EXAMPLES = """
eval "$(agent-id completion bash)"
eval "$(agent-id completion zsh)"
agent-id completion fish | source
"""


def add_arguments(parser: ArgumentParser) -> None:
    shells = ("bash", "zsh", "fish")
    parser.add_argument("shell", choices=shells, metavar="SHELL", help="bash, zsh or fish")


def run(request: Request, args: Namespace) -> int:
    print(shellcode(["agent-id"], use_defaults=False, shell=args.shell))
    return 0

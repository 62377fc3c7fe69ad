"""The quick argument reader is only ever a shortcut to what argparse would say."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from identity.cli.commands import COMMANDS, load
from identity.cli.parser import command_parser
from identity.cli.quick import parse_plain

VALUES = ["x", "", "two words", "3", "-1", "-", "--", "--json=1", "-h"]


@pytest.mark.parametrize("command", COMMANDS)
@given(data=st.data())
def test_it_agrees_with_argparse_or_declines(command, data):
    parser = command_parser(command)
    flags = [flag for action in parser._actions for flag in action.option_strings]
    phrase = st.tuples(st.sampled_from(flags + VALUES)) | st.tuples(
        *map(st.sampled_from, (flags, VALUES))
    )
    argv = [word for words in data.draw(st.lists(phrase, max_size=4)) for word in words]
    if quick := parse_plain(load(command).add_arguments, argv):
        assert vars(quick) == vars(parser.parse_args(argv))

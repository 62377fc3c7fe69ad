"""One module a command; `identity.cli.parser` lists them."""

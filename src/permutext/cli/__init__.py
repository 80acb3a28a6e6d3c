"""The command line: parse, call the library, print."""

from permutext.cli.app import main

__all__ = ["main"]

"""Cleaning users' text, so that it cannot send commands to a terminal."""

import re

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*m|\x00")  # Colours and padding carry no meaning.


def printable(text: str) -> str:
    return CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))

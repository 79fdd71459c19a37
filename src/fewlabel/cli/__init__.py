"""The command line. Commands parse options, call the library and print; heavy modules load inside them."""

import logging
import os
import sys

import typer

from fewlabel.cli import bandit, label_studio, labelling, results, setup, study, trying
from fewlabel.cli.common import say
from fewlabel.errors import FewlabelError

app = typer.Typer(
    help="Label a few items, and let a model label the rest.",
    no_args_is_help=True,
    rich_markup_mode=None,  # Plain help starts three times as fast, and usage errors stay short.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in (setup, labelling, results, trying):
    app.add_typer(module.commands)
app.add_typer(study.commands, name="study")
app.add_typer(bandit.commands, name="bandit")
app.add_typer(label_studio.commands, name="label-studio")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    messages = logging.getLogger("fewlabel")
    messages.handlers, messages.propagate = [_Messages()], False
    messages.setLevel(logging.INFO)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")  # type: ignore[union-attr]
    try:
        app(prog_name="fewlabel")
    except FewlabelError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        say(f"Error: {error.strerror or error}{place}.")
        sys.exit(2)

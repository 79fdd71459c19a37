"""The options that settle how a file is read. Every command that takes a source has them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

Flags = dict[str, Any]
OPTIONS = {
    "files": (str, Option(metavar="KIND", help="What to take from a folder: pictures, documents or tables.")),
    "sheet": (str, Option(metavar="NAME", help="The sheet of a workbook, the list in JSON, or the file in a zip.")),
    "separator": (str, Option(metavar="CHAR", help="What stands between cells: a character, `tab` or `none`.")),
    "header": (str, Option(metavar="LINE", help="The header's line, its lines as in 1-3, or 0 if there is none.")),
    "quotes": (bool, Option("--quotes/--no-quotes", help="Whether quotes enclose cells, or are part of the text.")),
    "decimal": (str, Option(metavar=".|,", help="The decimal mark.")),
    "dates": (str, Option(metavar="dmy|mdy", help="The order of day and month.")),
}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options. Those that the user has set reach it as `flags`."""

    @wraps(command)
    def with_options(**options: Any) -> None:
        flags = {name: value for name in OPTIONS if (value := options.pop(name)) is not None}
        command(**options, flags=flags)

    signature = inspect.signature(command)
    own = [parameter for parameter in signature.parameters.values() if parameter.name != "flags"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])
        for name, (kind, option) in OPTIONS.items()
    ]
    with_options.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return with_options

"""The `fewlabel label-studio` commands, for teams that label there."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import fewlabel
from fewlabel.cli import common
from fewlabel.cli.common import say, show

commands = Typer(help="Label in Label Studio. `tell` and `init` read its JSON exports.", no_args_is_help=True)
Key = Annotated[str, Option(envvar="LABEL_STUDIO_API_KEY", help="An access token; best set as LABEL_STUDIO_API_KEY.")]


@commands.command()
def tasks(
    project: common.ProjectPath,
    output: Annotated[Path, Option("-o", "--output", help="The JSON file to import there.")],
    count: common.Count = 50,
) -> None:
    """Write the next items as tasks, and print their labelling configuration."""
    from fewlabel.integrations import label_studio

    opened = fewlabel.Project(project)
    configuration = label_studio.configuration(opened)
    written = label_studio.write_tasks(opened, count, output)
    say(f"Wrote {written:,} tasks to {output}. They go with this configuration:")
    show(configuration)


@commands.command()
def sync(
    project: common.ProjectPath,
    key: Key,
    url: Annotated[str, Option(envvar="LABEL_STUDIO_URL", help="Label Studio's address.")] = "http://localhost:8080",
    count: Annotated[int, Option("-n", "--count", min=1, help="How many tasks to keep open.")] = 20,
    every: Annotated[float, Option(min=0, help="Seconds between exchanges; 0 for just one.")] = 10,
) -> None:
    """Keep a Label Studio project supplied, and pull in its answers."""
    from fewlabel.integrations.label_studio import Bridge

    bridge = Bridge(fewlabel.Project(project), url, key)
    while True:
        came, went = bridge.exchange(count)
        if came or went or not every:
            say(f"Took in {came:,} answers, and sent {went:,} tasks.")
        if not every:
            return
        time.sleep(every)

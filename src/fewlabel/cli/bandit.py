"""The `fewlabel bandit` commands, which run an experiment that is kept in a file, or simulate policies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from fewlabel.cli import common
from fewlabel.cli.common import names, say, show, show_json, show_records, show_table
from fewlabel.errors import FewlabelError

if TYPE_CHECKING:
    from fewlabel.bandits.experiment import Experiment

commands = Typer(help="Find the best of a few options with few trials.", no_args_is_help=True)
File = Annotated[Path, Argument(metavar="FILE", help="The experiment's file.")]
POLICY_NAMES = "thompson,ucb,kl-ucb,epsilon-greedy,uniform,elimination,halving"


def _open(file: Path) -> Experiment:
    from fewlabel.bandits.experiment import Experiment

    return Experiment(file)


@commands.command()
def create(
    file: File,
    arms: Annotated[str, Option(metavar="A,B", help="The options' names.")],
    policy: Annotated[str, Option(help=f"One of {POLICY_NAMES.replace(',', ', ')}.")] = "thompson",
    trials: Annotated[int | None, Option(help="The number of trials, for uniform and halving.")] = None,
    low: Annotated[float, Option(help="The lowest possible reward.")] = 0,
    high: Annotated[float, Option(help="The highest possible reward.")] = 1,
    confidence: Annotated[float, Option(help="For the bounds, and for calling an arm the best.")] = 0.95,
    seed: common.Seed = 0,
) -> None:
    """Start an experiment."""
    from fewlabel.bandits.experiment import Experiment
    from fewlabel.bandits.policy import make_policy

    made = make_policy(policy, names(arms), trials, reward_range=(low, high), confidence=confidence, seed=seed)
    Experiment.create(file, made)
    say(f"Created {file}. Next: fewlabel bandit ask {file}")


@commands.command()
def add(file: File, arms: Annotated[str, Argument(metavar="A,B")]) -> None:
    """Add arms."""
    with _open(file).changing() as policy:
        policy.add(*names(arms))


@commands.command()
def ask(
    file: File,
    count: Annotated[int, Option("-n", "--count", min=1, max=100_000, help="How many trials.")] = 1,
    exclude: Annotated[str | None, Option(metavar="A,B", help="Arms to leave out this time.")] = None,
) -> None:
    """Print the arm to try next."""
    with _open(file).changing() as policy:
        arms = policy.ask(count, exclude=names(exclude))
    show("\n".join(arms))


@commands.command(context_settings={"ignore_unknown_options": True})  # This lets a reward be negative.
def tell(
    file: File,
    arm: Annotated[str, Argument(metavar="ARM|TABLE", help="An arm, or a table with the columns arm and reward.")],
    reward: Annotated[float | None, Argument(metavar="[REWARD]")] = None,
) -> None:
    """Record a reward, or a table of them: all, or none."""
    if reward is not None:
        _open(file).tell([arm], [reward])
    elif Path(arm).exists():
        say(f"Stored {_open(file).tell_file(Path(arm)):,} rewards.")
    else:
        raise FewlabelError(f"Give a reward after the arm {arm!r}, or name a table that exists.")


@commands.command()
def status(file: File, as_json: common.AsJson = False) -> None:
    """Show each arm's pulls, mean and bounds."""
    policy = _open(file).policy
    if as_json:
        arms = [arm._asdict() for arm in policy.summary()]
        show_json({"policy": policy.name, "best": policy.best, "done": policy.done, "arms": arms})
        return
    rows = [[*arm[:3], *("" if value is None else f"{value:.4g}" for value in arm[3:])] for arm in policy.summary()]
    show_table(["Arm", "Pulls", "Pending", "Mean", "Low", "High"], rows)
    if (best := policy.best) is not None:
        show(f"The best arm is {best}. You can stop." if policy.done else f"The best arm so far is {best}.")


@commands.command()
def simulate(
    means: Annotated[str, Option(metavar="0.5,0.6", help="Each arm's chance of a reward.")],
    policies: Annotated[str, Option(metavar="A,B", help="The policies to run.")] = POLICY_NAMES,
    trials: Annotated[int, Option(help="Trials per run.")] = 5000,
    runs: Annotated[int, Option(help="Runs of each policy.")] = 200,
    seed: common.Seed = 0,
    plot: Annotated[Path, Option("-o", "--plot", help="Where to draw the regret.")] = Path("regret.png"),
    as_json: common.AsJson = False,
) -> None:
    """Compare policies on arms with known means."""
    from fewlabel import bandits
    from fewlabel.bandits.policy import make_policy
    from fewlabel.study.figures import check_figure_path, draw_regret
    from fewlabel.tables import Source
    from fewlabel.tables.schema.parsing import read_numbers

    check_figure_path(plot)
    chances = [chance or 0.0 for chance in read_numbers(Source(["means"], [[text] for text in names(means)]), "means")]
    made = {name: make_policy(name, len(chances), trials, seed=seed) for name in names(policies) or [""]}
    results = {name: bandits.simulate(policy, chances, trials, runs, seed) for name, policy in made.items()}
    draw_regret(plot, results, len(chances))
    records = []
    for name, (_, cumulative, simple, _) in results.items():
        regrets = {"cumulative_regret": float(cumulative[-1].mean()), "simple_regret": float(simple[-1].mean())}
        records.append({"policy": name, **regrets, "found_the_best": float((simple[-1] == 0).mean())})
    show_records(records, as_json, policy="", cumulative_regret=".1f", simple_regret=".4f", found_the_best=".0%")
    say(f"Drew the regret in {plot}.")

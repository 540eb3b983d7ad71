"""The sample files: two years of a simulated certification exam, and Andrich and Marais's real table."""

from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl

from ogive.examples.questions import question
from ogive.kernels.arrays import Floats, logistic
from ogive.notices import InputError, listing
from ogive.output import Folder

SUBSCALES = {"arithmetic": 44, "fractions": 33, "percentages": 33}
CORRELATIONS = np.array([[1, 0.85, 0.93], [0.85, 1, 0.82], [0.93, 0.82, 1]])
LETTERS = np.array(list("ABCD"))
ABOUT = """\
responses.csv, items.csv    A simulated 110-item certification exam: 2,000 candidates' raw answers, and the key.
responses_year2.csv,        The next year's simulated exam, with 33 items in common. Its candidates are 0.3 SD
items_year2.csv             abler, item Q004 has leaked, and item N010 is miskeyed.
ratings.csv                 Five simulated judges' Angoff ratings of the first exam, as percentages.
questions.csv               Arithmetic questions to stand for the first exam's items. Nobody has sat them.
candidates.csv              Twenty placeholder candidates.
andrich_marais.csv          Real answers of 50 pupils to 18 items: Table 10.3 of Andrich and Marais (2019),
                            A Course in Rasch Measurement Theory.
"""


def _items(prefix: str, random: np.random.Generator) -> pl.DataFrame:
    count = sum(SUBSCALES.values())
    return pl.DataFrame(
        {
            "item": [f"{prefix}{number:03}" for number in range(1, count + 1)],
            "subscale": random.permutation(np.repeat(list(SUBSCALES), list(SUBSCALES.values()))),
            "key": random.choice(LETTERS, count),
            "slope": random.lognormal(0.15, 0.18, count),
            "difficulty": random.normal(-0.6, 0.85, count).clip(-2.4, 1.3),
        }
    )


def _chances(items: pl.DataFrame, theta: Floats) -> Floats:
    """The chance of a right answer, with a little guessing, for persons by subscales."""
    own = theta[:, [list(SUBSCALES).index(name) for name in items["subscale"]]]
    return 0.08 + 0.92 * logistic(items["slope"].to_numpy() * (own - items["difficulty"].to_numpy()))


def _sitting(items: pl.DataFrame, mean: float, prefix: str, random: np.random.Generator) -> pl.DataFrame:
    theta = mean + random.standard_normal((2000, 3)) @ np.linalg.cholesky(CORRELATIONS).T
    right = random.random((len(theta), items.height)) < _chances(items, theta)
    keys = np.searchsorted(LETTERS, items["key"].to_list())
    lure = (random.choice([1, 2, 3], right.shape, p=[0.5, 0.3, 0.2]) + np.arange(items.height)) % 3 + 1
    answers = np.where(~right & (random.random(right.shape) < 0.02), "", LETTERS[(keys + ~right * lure) % 4])
    people = {
        "id": [f"{prefix}{n:04}" for n in range(1, len(theta) + 1)],
        "site": random.choice(["north", "south"], len(theta)),
    }
    return pl.DataFrame(people | dict(zip(items["item"], answers.T, strict=True))).with_columns(
        pl.all().replace("", None)
    )


def example_tables() -> dict[str, pl.DataFrame]:
    """The simulated tables, by file name. They are the same on every call."""
    random = np.random.default_rng(1990)
    first, fresh = _items("Q", random), _items("N", random)
    second = pl.concat([first.head(33), fresh.head(77)])
    leaked = second.with_columns(difficulty=pl.col("difficulty") - 1.5 * (pl.col("item") == "Q004"))
    wrong_key = pl.when(item="N010").then(pl.col("key").replace(list("ABCD"), list("BCDA"))).otherwise("key")
    borderline = _chances(first, np.full((1, 3), -0.5))[0]
    ratings = {
        f"judge_{n}": 5 * np.rint(20 * random.normal(borderline + random.normal(0, 0.02), 0.08)).clip(1, 19).astype(int)
        for n in range(1, 6)
    }
    made = [
        question(s, b, "ABCD".index(key), random) for s, b, key in first.select("subscale", "difficulty", "key").rows()
    ]
    options = {f"option_{letter}": [own[place] for _, own in made] for place, letter in enumerate("abcd")}
    return {
        "responses.csv": _sitting(first, 0.0, "A", random),
        "items.csv": first.select("item", "subscale", "key"),
        "responses_year2.csv": _sitting(leaked, 0.3, "B", random),
        "items_year2.csv": second.select("item", "subscale", key=wrong_key),
        "ratings.csv": pl.DataFrame({"item": first["item"]} | ratings),
        "questions.csv": pl.DataFrame(
            {"item": first["item"], "stem": [stem for stem, _ in made]} | options | {"key": first["key"]}
        ),
        "candidates.csv": pl.DataFrame(
            {"id": [f"C{n:02}" for n in range(1, 21)], "name": [f"Candidate {n}" for n in range(1, 21)]}
        ),
    }


def write_example(folder: Folder) -> Path:
    """Write the sample files. A file that is there already, with other contents, is never replaced."""
    contents = {name: table.write_csv().encode() for name, table in example_tables().items()}
    contents |= {
        "andrich_marais.csv": files(__name__).joinpath("andrich_marais.csv").read_bytes(),
        "ABOUT.txt": ABOUT.encode(),
    }
    path = Path(folder)
    try:
        if others := [
            name for name, data in contents.items() if (path / name).exists() and (path / name).read_bytes() != data
        ]:
            raise InputError(f"{path} holds another {listing(others)}, which would be lost. Choose another folder.")
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path} cannot be used as a folder: {error.strerror}.") from None
    for name, data in contents.items():
        (path / name).write_bytes(data)
    return path

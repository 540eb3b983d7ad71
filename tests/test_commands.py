"""The command line as such: its help, and how it takes options."""

import inspect
import re

import pytest
from support import command, frame, read_json, scores

import ogive
from ogive import cli, exam

FUNCTIONS = {
    "calibrate": ogive.calibrate,
    "score": ogive.score,
    "link": ogive.link,
    "design": ogive.design,
    "study subscores": ogive.study_subscores,
    "exam create": exam.create,
    "exam serve": exam.serve,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_states_the_defaults_of_python(name):
    found = cli.app
    for word in name.split():
        found = found.commands[word]
    options = {option.name: option for option in found.params}
    checked = 0
    for keyword, parameter in inspect.signature(FUNCTIONS[name]).parameters.items():
        default = parameter.default
        if keyword in options and default not in (None, parameter.empty) and not isinstance(default, bool):
            parts = default if isinstance(default, tuple) else [default]
            shown = ",".join(part if isinstance(part, str) else f"{part:g}" for part in parts)
            assert options[keyword].help.endswith(f"By default {shown}.")
            checked += 1
    assert checked and all(option.opts[0] in command(*name.split(), "--help").out for option in found.params[1:])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--model", "2pl", "--model", "3pl"], "--model.*more than once"),
        (["--cut-theta", "0,5"], "--cut-theta.*point for decimals"),
        (["--scale", "a,b"], "--scale.*must be numbers"),
        (["--missing", "--not-reached"], "--missing needs a value"),
        (["--items="], "--items needs a value"),
        (["--scale-decimals", "1"], "--scale, which is not given"),
        (["--weight-kind", "counts"], "--weight, which is not given"),
        (["--modle", "2pl"], "--modle.*--model"),
    ],
)
def test_a_faulty_option_is_named(arguments, words, tmp_path):
    (tmp_path / "any.csv").touch()
    refusal = command("calibrate", tmp_path / "any.csv", "--out", tmp_path / "out", *arguments, status=2)
    assert re.search(words, refusal.err)


def test_values_may_be_zero_or_start_with_a_minus(tmp_path):
    frame(scores(200, 6, blanks=0.05)).fill_null(-9).write_csv(tmp_path / "answers.csv")
    options = "--missing", "-9", "--cut-theta", "0", "--scale", "-5,0,5", "--no-se", "--blank", "missing"
    command("calibrate", tmp_path / "answers.csv", "--out", tmp_path / "out", *options)
    summary = read_json(tmp_path / "out/summary.json")
    assert summary["cut_theta"] == 0 and summary["standard"]["scale"] == [-5, 0, 5] and not summary["settings"]["se"]

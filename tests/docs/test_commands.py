"""The commands, variables and limits that the manual names are the product's."""

import os
import re
import shlex
import subprocess
from dataclasses import asdict
from pathlib import Path

import pytest
from django.conf import settings
from django.core.management import get_commands, load_command_class

from konektor.services.limits import Limits
from tests.docs.manual import MANUAL, PAGES, README, ROOT, commands, examples, page
from tests.support.process import KONEKTOR
from tests.support.team import PASSWORD

_NAME = r"\b(?:KONEKTOR|OTEL)_[A-Z_]*[A-Z]\b|\b(?:DATABASE|REDIS|EMAIL)_URL\b"


def typed(program):
    """The arguments of each mention, in an example or between backticks."""
    found = set()
    for file in PAGES:
        for line in commands(file) + re.findall(r"(?<!`)`([^`\n]+)`", file.read_text()):
            found.update(re.findall(rf"^(?:[A-Z_]+=\S+ )*{program} ([^#&]+)", line))
    return sorted({arguments.strip() for arguments in found})


@pytest.mark.parametrize("arguments", typed("konektor"))
def test_konektor_has_the_command_and_its_options(arguments):
    name, *words = shlex.split(arguments)
    if name == "demo":
        usage = subprocess.check_output([KONEKTOR, name, "--help"], text=True)
    else:
        usage = load_command_class(get_commands()[name], name).create_parser("", name).format_help()

    assert {word for word in words if word.startswith("-")} <= set(re.findall(r"-[\w-]+", usage))


@pytest.mark.parametrize("arguments", typed("make"))
def test_make_has_the_target_and_its_variables(arguments):
    makefile = (ROOT / "Makefile").read_text()

    for word in shlex.split(arguments):
        name, is_variable, _ = word.partition("=")
        assert (f"$({name})" if is_variable else f"\n{name}:") in makefile


def test_every_variable_is_described():
    source = "".join(file.read_text() for file in (ROOT / "konektor").glob("*.py"))
    read = set(re.findall(rf'"({_NAME})"', source)) - {"OTEL_EXPORTER_OTLP_PROTOCOL"}

    assert read - set(re.findall(_NAME, page("settings").read_text())) == set()


def test_the_table_of_limits_is_true():
    rows = re.findall(
        r"^\| `(\w+)` \|.+\| ([\d,]+) \|([\d, ]+)\|$", page("settings").read_text(), re.M
    )
    defaults, ceilings = (
        {row[0]: int(row[column].replace(",", "")) for row in rows if row[column].strip()}
        for column in (1, 2)
    )

    assert (defaults, ceilings) == (asdict(Limits()), settings.KONEKTOR_CEILINGS)


@pytest.fixture
def shell(tmp_path):
    """Runs lines as they are, beside the workspace that the README makes."""

    def run(*lines):
        variables = {
            "PATH": f"{Path(KONEKTOR).parent}{os.pathsep}{os.defpath}",
            "HOME": str(tmp_path),
            "KONEKTOR_OWNER_PASSWORD": PASSWORD,
            "SHOP_TOKEN": "shop-token-0123456789",
        }
        script = ["sh", "-ec", "\n".join(lines)]
        done = subprocess.run(script, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    run(*starting(README, "konektor createworkspace"))
    return run


def starting(file, start):
    lines = [line for line in commands(file) if line.startswith(start)]
    assert lines
    return lines


def test_the_configuration_file_is_applied_and_exported(shell, tmp_path):
    manual, file = page("configuration-in-git"), tmp_path / "my-shop.yaml"
    whole, secret = examples(manual, "yaml")
    whole = whole.replace("kind: bearer", f"kind: bearer\n      {secret.splitlines()[-1].strip()}")
    file.write_text(whole.replace("model:\n", "model:\n  api_key: !env SHOP_TOKEN\n"))

    shell("konektor apply my-shop my-shop.yaml", *starting(manual, "konektor"))

    assert "Check stock:" in file.read_text() and "!env" not in file.read_text()


def test_a_backup_is_restored(shell, tmp_path):
    lines = starting(page("backups"), "konektor")
    backup, *restoring = (re.sub(r"/backups/.*zip", "backup.zip", line) for line in lines)

    shell(backup, "rm .konektor/*.sqlite3*", *restoring, "konektor export my-shop -o found.yaml")

    assert "agents:" in (tmp_path / "found.yaml").read_text()


def test_the_settings_in_examples_are_accepted(tmp_path):
    lines = [line for file in MANUAL for line in commands(file)]
    chosen = [
        found[1] for line in lines if (found := re.match(r"(KONEKTOR.+) konektor serve", line))
    ]
    variables = dict(word.split("=", 1) for word in " ".join(chosen).split())

    done = subprocess.run(
        [KONEKTOR, "check"], env=variables | {"HOME": tmp_path}, capture_output=True
    )

    assert variables and done.returncode == 0, done.stderr

"""The manual's commands and files, run as a reader would."""

import os
import re
import subprocess
import sys
import tomllib

import jsonschema
import pytest
from ruamel.yaml import YAML

import fibril_simulation
from fibril_simulation import components
from fibril_simulation.checks.schema import manifest_schema
from fibril_simulation.cli.main import app
from fibril_simulation.examples import example_folder

ROOT = example_folder()
PAGES = {page.name: page.read_text() for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def install(folder, entry_points):
    (info := folder / "my_parts-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my_parts\nVersion: 1\n")
    groups = (
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in entries.items())
        for group, entries in entry_points.items()
    )
    (info / "entry_points.txt").write_text("".join(groups))


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if re.search("```(sh|python)", text)])
def test_a_pages_commands_run(page, tmp_path):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join((str(tmp_path), os.environ.get("PYTHONPATH", "")))}
    program, said = "", ""
    if page == "trace-format.md":
        subprocess.run(["fibril_sim", "run", "example:arm", "--steps=20", "--trace=run.mcap"], cwd=tmp_path, check=True)
    for language, title, text in BLOCK.findall(PAGES[page]):
        if title:
            (tmp_path / title).write_text(text)
        elif language == "toml":
            install(tmp_path, tomllib.loads(text)["project"]["entry-points"])
        elif language == "python":
            program += text
        elif language == "sh":
            said = ""
            for command in text.replace("\\\n", "").splitlines():
                done = subprocess.run(
                    command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
                )
                assert done.returncode == command.endswith("# exits 1") and "Traceback" not in done.stderr, done
                said += done.stdout
        elif language == "text" and said and page != "calibration.md":
            # Digits may differ on another processor.
            assert all(line in re.sub(r"[-\d. ]+", "", said) for line in re.sub(r"[-\d. ]+", "", text).split())
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0
    if page == "extending.md":
        assert "speeding" in said and "height" in said


def test_each_fragment_of_yaml_fits_the_manifests_schema():

    validator = jsonschema.Draft202012Validator(manifest_schema())
    fragments = [
        text
        for page in PAGES.values()
        for language, title, text in BLOCK.findall(page)
        if (language, title) == ("yaml", "")
    ]
    assert len(fragments) > 5
    for text in fragments:
        validator.validate(YAML(typ="safe").load(text))


def test_every_key_type_command_and_public_name_is_in_the_manual():
    schema, words = manifest_schema(), set(re.findall(r"\w+", " ".join(PAGES.values())))
    keys = {key for each in (schema, *schema["$defs"].values()) for key in each.get("properties", ())}
    types = {
        name
        for kind in ("devices", "drivers", "controllers", "domains")
        for name in schema["$defs"][kind]["properties"]["type"]["enum"]
    }
    commands = {
        each.callback.__name__
        for group in (app, app.registered_groups[0].typer_instance)
        for each in group.registered_commands
    }
    assert {*keys, *types, *commands, *fibril_simulation.__all__, *components.__all__} - words == set()


def test_every_link_leads_somewhere():
    for name, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = (ROOT if name == "README.md" else ROOT / "docs") / (file or name)
            assert target.exists(), (name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ], (name, anchor)

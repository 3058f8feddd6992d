"""The manual's commands and files, run as a reader would.

A block with a `title` is saved as that file. `sh` blocks are run, and a line that ends in `# exits N` must do so. A
page's `python` blocks are one program. A `text` block after an `sh` block, with no heading between, is its output: each
line must be printed, in that order and with the same numbers. `...` stands for text that varies, such as a wall time.
"""

import os
import re
import shlex
import subprocess
import sys
import tomllib

import jsonschema
import pytest
import typer.main
from manual_pages import PAGES, ROOT, blocks, code_lines, code_spans, missing_line
from ruamel.yaml import YAML
from runs import cli

import fibril_simulation
from fibril_simulation import components
from fibril_simulation.checks.schema import manifest_schema
from fibril_simulation.cli.commands import app

# These need no shell, so they run in this process, which saves a second of imports each.
SIMPLE_COMMAND = re.compile(r"fibril_sim (run|replay|check|conform|trace|test|shrink) [^|&;<>$*`]*")


def install(folder, entry_points):
    (info := folder / "my_parts-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my_parts\nVersion: 1\n")
    groups = (
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in entries.items())
        for group, entries in entry_points.items()
    )
    (info / "entry_points.txt").write_text("".join(groups))


def run_command(command, folder):
    """Run one line of an `sh` block, check its exit status, and return its standard output."""
    if SIMPLE_COMMAND.fullmatch(command) and not any(folder.glob("*.dist-info")):
        status, out, err = cli(*shlex.split(command, comments=True)[1:])
    else:
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        status, out, err = done.returncode, done.stdout, done.stderr
    expected = re.search(r"# exits (\d+)$", command)
    assert status == (int(expected[1]) if expected else 0) and "Traceback" not in err, (command, out, err)
    return out


@pytest.mark.timeout(300)  # A page has many commands, and some of them start ROS stacks.
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if re.search("```(sh|python)", text)])
def test_a_pages_commands_run_and_print_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    program, printed, follows_commands = "", "", False
    if page == "trace-format.md":
        run_command("fibril_sim run example:arm --steps=20 --trace=run.mcap", tmp_path)
    for language, title, text, opens_section in blocks(PAGES[page]):
        if opens_section or language == "console":
            follows_commands = False
        if title:
            (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title).write_text(text)
        elif language == "toml":
            install(tmp_path, tomllib.loads(text)["project"]["entry-points"])
        elif language == "python":
            program += text
        elif language == "sh":
            printed = "".join(run_command(line, tmp_path) for line in text.replace("\\\n", "").splitlines())
            follows_commands = True
        elif language == "text" and follows_commands:
            assert missing_line(text, printed) is None, printed
    if program:
        assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    ("shown", "same"),
    [
        ("frame  505 (0.505 s)\nload 15.33", True),
        ("frame ... s)\n...\nload 15.3335", True),
        ("frame 506 (0.505 s)", False),
        ("frame 505 (0.506 s)", False),
        ("load -15.3335", False),
        ("load 15", False),
        ("load 15.3335\nframe 505 (0.505 s)", False),
    ],
)
def test_shown_output_is_compared_with_its_numbers(shown, same):
    assert (missing_line(shown, "frame 505 (0.505 s)\nother\nload 15.3335") is None) == same


def test_each_fragment_of_yaml_fits_the_manifests_schema():
    validator = jsonschema.Draft202012Validator(manifest_schema())
    fragments = [each.text for page in PAGES.values() for each in blocks(page) if each[:2] == ("yaml", "")]
    assert len(fragments) > 5
    for text in fragments:
        validator.validate(YAML(typ="safe").load(text))


def test_every_key_and_type_is_shown_as_code():
    schema, spans, yaml = manifest_schema(), code_spans(), "\n".join(code_lines("yaml"))
    keys = {key for each in (schema, *schema["$defs"].values()) for key in each.get("properties", ())}
    names = [span for span in spans if re.fullmatch(r"[\w.:]+", span)]
    shown_keys = {*re.findall(r"\w+", " ".join(names)), *re.findall(r"(\w+):\s", " ".join([yaml, *spans]))}
    assert keys - shown_keys == set()

    sections = ("devices", "drivers", "controllers", "domains")
    types = {name for section in sections for name in schema["$defs"][section]["properties"]["type"]["enum"]}
    headings = re.findall(r"^#+ (\w+)$", "\n".join(PAGES.values()), re.MULTILINE)
    assert types - {*headings, *spans, *re.findall(r"type: (\w+)", " ".join([yaml, *spans]))} == set()


def test_every_public_name_is_shown_as_code():
    shown = re.findall(r"\w+", " ".join([*code_spans(), *code_lines("python")]))
    assert {*fibril_simulation.__all__, *components.__all__} - set(shown) == set()


def flags_by_command(group=None, prefix=""):
    found = {}
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            found |= flags_by_command(command, f"{prefix}{name} ")
        else:
            found[prefix + name] = [[*each.opts, *each.secondary_opts] for each in command.params]
    return found


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


def test_every_command_and_flag_is_shown_as_code():
    code = [each.removeprefix("fibril_sim ") for each in (*code_spans(), *code_lines("sh", "console"))]
    shown_flags, missing = flags_in(" ".join(code)), []
    for command, parameters in flags_by_command().items():
        if not any(f"{each} ".startswith(f"{command} ") for each in code):
            missing.append(command)
        for spellings in parameters:
            if spellings[0].startswith("--") and shown_flags.isdisjoint(spellings):
                missing.append(f"{command} {spellings[0]}")
    assert missing == []


def test_the_commands_that_are_not_run_have_only_flags_that_exist():
    commands = flags_by_command()
    for line in (*code_spans(), *code_lines("console")):
        for command, parameters in commands.items():
            if line.startswith(f"fibril_sim {command} "):
                assert flags_in(line) <= {"--help", *(flag for each in parameters for flag in each)}, line


def test_every_link_leads_somewhere():
    for name, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = (ROOT if name == "README.md" else ROOT / "docs") / (file or name)
            assert target.exists(), (name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ], (name, anchor)

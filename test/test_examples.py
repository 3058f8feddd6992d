"""`example:` names lead to the files under config/."""

from pathlib import Path

import pytest

from fibril_simulation.errors import InputError
from fibril_simulation.examples import example_folder, example_names, resolve_manifest

CHECKOUT = Path(__file__).resolve().parents[1]


def test_the_checkout_holds_the_examples():
    assert example_folder() == CHECKOUT
    assert {"arm", "rover"} <= set(example_names())


@pytest.mark.parametrize(
    ("typed", "file"),
    [
        ("example:rover", "rover/simulation.yaml"),
        ("example:rover/", "rover/simulation.yaml"),
        (Path("example:arm"), "arm/simulation.yaml"),
        ("example:arm/scenario.yaml", "arm/scenario.yaml"),
    ],
)
def test_an_example_is_a_file_under_config(typed, file):
    assert resolve_manifest(typed) == CHECKOUT / "config" / file


@pytest.mark.parametrize("typed", ["rover", "robots/example:rover", "./example:rover"])
def test_any_other_path_is_left_as_it_is(typed):
    assert resolve_manifest(typed) == Path(typed)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("example:Rovr", "no example 'Rovr'; did you mean 'rover'"),
        ("example:", "choose from .*arm"),
        ("example:../models", "no example '..'"),
        ("example:arm/scenario.yml", "in example:arm; did you mean 'scenario.yaml'"),
    ],
)
def test_a_wrong_example_is_answered_with_the_nearest_name(typed, message):
    with pytest.raises(InputError, match=message):
        resolve_manifest(typed)

"""What colcon needs beyond pyproject.toml: packages, executables and the files under share/."""

from pathlib import Path

from setuptools import find_packages, setup

NAME = "fibril_simulation"


def shared(folder: str) -> list[tuple[str, list[str]]]:
    """Install every file below `folder` at the same place below share/fibril_simulation/."""
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return [(f"share/{NAME}/{path.parent.as_posix()}", [path.as_posix()]) for path in files]


distribution = setup(
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "**/*.html", "**/*.js", "**/*.css", "**/*.json", "**/*.msg"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        # `ros2 run` and launch files look in lib/, while pip and the shell want the entry points in bin/.
        (f"lib/{NAME}", ["resource/ros2_run/fibril_sim", f"resource/ros2_run/{NAME}"]),
        *shared("config"),
        *shared("launch"),
        *shared("models"),
    ],
    entry_points={
        "console_scripts": [
            "fibril_sim = fibril_simulation.cli.main:main",
            "fibril_simulation = fibril_simulation.ros.main:main",
        ],
        "pytest11": ["fibril_simulation = fibril_simulation.pytest_plugin"],
    },
)

# colcon reads these back through repr() and literal_eval(), which a SpecifierSet does not survive.
distribution.python_requires = distribution.metadata.python_requires = str(distribution.python_requires)

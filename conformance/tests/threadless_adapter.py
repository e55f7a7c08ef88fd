"""The Python implementation's adapter, leaving `thread` out of its events."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "fixtures/subjects/python"))
from adapter.core import App  # noqa: E402
from adapter.full import run_adapter  # noqa: E402

surroundings = App.surroundings
App.surroundings = lambda app, frame: {**surroundings(app, frame), "thread": None}
run_adapter()

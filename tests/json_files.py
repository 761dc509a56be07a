"""Writing and changing the settings in a model's folder."""

import json


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


def edit_json(path, remove=(), **changes):
    settings = json.loads(path.read_text())
    write_json(path, {k: v for k, v in settings.items() if k not in remove} | changes)

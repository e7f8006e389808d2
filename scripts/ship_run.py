"""A run's model as it ships, in fp16 and without its training files: python scripts/ship_run.py RUN FOLDER"""

import json
import shutil
import sys
from pathlib import Path

from safetensors.torch import load_file, save

LOCAL_PATH = "_name_or_path"  # diffusers notes where a model was loaded from


def main(run: Path, folder: Path) -> None:
    shutil.copytree(run, folder, ignore=shutil.ignore_patterns("training", ".*"), dirs_exist_ok=True)
    for file in folder.rglob("*.safetensors"):
        halved = save({name: weight.half() for name, weight in load_file(file).items()}, {"format": "pt"})
        file.write_bytes(halved)
    for file in folder.rglob("config.json"):
        config = {key: value for key, value in json.loads(file.read_bytes()).items() if key != LOCAL_PATH}
        file.write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

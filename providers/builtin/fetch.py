"""The child process that downloads a model from Hugging Face, and converts it if it is the starter."""

import errno
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import errors, hf_hub_download, list_repo_files
from huggingface_hub.utils.tqdm import tqdm

from providers.builtin.children import Parent
from providers.builtin.convert import FILES, convert
from providers.builtin.names import CONVERTED, HubName, choose_file, parse_name, shards

# The share of the starter's progress bar that is left for converting it.
CONVERTING = 0.15


class Progress:
    """Reports at a steady beat, also while nothing arrives, since that is when the parent can call a halt."""

    def __init__(self, parent: Parent) -> None:
        self.done = 0.0
        threading.Thread(target=self._beat, args=[parent], daemon=True).start()

    def _beat(self, parent: Parent) -> None:
        while True:
            parent.tell(progress=self.done)
            time.sleep(0.3)


def download(progress: Progress, repository: str, file: str, share: float, folder: Path | None = None) -> Path:
    start = progress.done

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress.done = start + share * min(1, self.n / self.total if self.total else 0)

    path = hf_hub_download(repository, file, local_dir=folder, tqdm_class=Bar)
    progress.done = start + share
    return Path(path)


def fetch_converted(progress: Progress, repository: str, folder: Path) -> Path:
    name = repository.partition("/")[2]
    target = folder / f"{name}-Q8_0.gguf"

    def converted(share: float) -> None:
        progress.done = 1 - CONVERTING * (1 - share)

    with FileLock(folder / "converting.lock"):
        if not target.exists():
            # File by file, since some mirrors cannot list a repository. The weights are nearly all of it.
            shares = dict.fromkeys(FILES, 0.0) | {"model.safetensors": 1 - CONVERTING}
            files = {file: download(progress, repository, file, share) for file, share in shares.items()}
            unfinished = target.with_suffix(".unfinished")
            try:
                convert(name, files, unfinished, converted)
                unfinished.replace(target)
            finally:
                unfinished.unlink(missing_ok=True)
    return target


def fetch_gguf(progress: Progress, name: HubName, folder: Path) -> Path | None:
    file = name.file or choose_file(list_repo_files(name.repository), name.quantization)
    if file is None:
        return None
    parts = shards(file)
    paths = [download(progress, name.repository, part, 1 / len(parts), folder / name.repository) for part in parts]
    return paths[0]


def main() -> None:
    parent = Parent()
    name, folder = parse_name(parent.orders["name"]), Path(parent.orders["folder"])
    assert name
    try:
        if name.repository in CONVERTED and not name.file:
            file: Path | None = fetch_converted(Progress(parent), name.repository, folder)
        else:
            file = fetch_gguf(Progress(parent), name, folder)
    except Exception as error:
        traceback.print_exc()
        parent.tell(failure=_cause(error))
    else:
        parent.tell(**{"file": str(file)} if file else {"failure": "no_gguf"})


def _cause(error: Exception) -> str:
    match error:
        case errors.GatedRepoError():
            return "gated"
        case errors.HfHubHTTPError() if error.response.status_code in (401, 403, 404):
            return "missing"
        case OSError(errno=errno.ENOSPC):
            return "disk"
    return "other"


if __name__ == "__main__":
    main()

"""Times `longtale backup` and `restore`, with their peak memory: `uv run python -m tests.bench.backup_speed`.

The site is on SQLite. With DATABASE_URL it is also restored into that empty PostgreSQL database, and backed up from it.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.server import LONGTALE, Site

PARTS = 5
FILL = """
import os, random
from chatapp.characters.models import Character
from chatapp.chats import tree
from chatapp.chats.models import Chat, Message

rng = random.Random(part)
words = ["".join(rng.choices("etaoinshrdlu", k=rng.randrange(2, 9))) for _ in range(5000)]
owner = User.objects.create_user(f"member{part}")
character = Character.objects.create(owner=owner, name="Maren")
for _ in range(messages // 400 // parts):
    texts = (" ".join(rng.choices(words, k=100)) for _ in range(400))
    chat = Chat.objects.create(owner=owner, character=character)
    tree.add_history(chat, ([Message(speaker="user", text=t)] for t in texts))
settings.MEDIA_ROOT.mkdir(exist_ok=True)
for number in range(part, megabytes * 4, parts):
    (settings.MEDIA_ROOT / f"{number:024x}-full.webp").write_bytes(os.urandom(250_000))
"""


def measure(site, *arguments):
    start = time.perf_counter()
    environment = {name: value for name, value in site.environment.items() if value is not None}
    process = subprocess.Popen([*LONGTALE, *map(str, arguments)], env=environment, stdout=subprocess.DEVNULL)
    _pid, status, used = os.wait4(process.pid, 0)
    assert status == 0
    seconds = {"seconds": time.perf_counter() - start, "cpu_seconds": used.ru_utime + used.ru_stime}
    return {name: round(value, 1) for name, value in seconds.items()} | {"peak_mb": used.ru_maxrss // 1024}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=200_000)
    parser.add_argument("--megabytes", type=int, default=2000, help="of pictures")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        site, file = Site(folder / "data"), folder / "backup.zip"
        site.command("prepare").check_returncode()
        for part in range(PARTS):
            site.run(FILL, part=part, parts=PARTS, **vars(options))
        figures = {"backup": measure(site, "backup", file), "file_mb": file.stat().st_size // 10**6}
        shutil.rmtree(site.data_dir)
        figures["restore"] = measure(site, "restore", file)
        if url := os.environ.get("DATABASE_URL"):
            shutil.rmtree(site.data_dir)
            hosted = Site(site.data_dir, DATABASE_URL=url)
            figures["restore_postgresql"] = measure(hosted, "restore", file)
            figures["backup_postgresql"] = measure(hosted, "backup", file)
        print(json.dumps(vars(options) | figures))


if __name__ == "__main__":
    main()

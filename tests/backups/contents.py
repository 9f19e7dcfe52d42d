"""Reads and alters backups without the product's help."""

import json
import zipfile

MANIFEST = "longtale-backup.json"


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def tables_of(path):
    members = members_of(path)
    return {
        label: [
            dict(zip(table["columns"], map(_meaning, json.loads(line)), strict=True))
            for line in members[f"tables/{label}.jsonl"].splitlines()
        ]
        for label, table in json.loads(members[MANIFEST])["tables"].items()
    }


def files_of(path):
    members = members_of(path)
    return {name: content for name, content in members.items() if name.startswith("pictures/")}, json.loads(
        members["secrets.json"]
    )


def _meaning(value):
    """PostgreSQL spaces and orders JSON in its own way."""
    if isinstance(value, str) and value[:1] in ("[", "{"):
        try:
            return json.loads(value)
        except ValueError:
            pass
    return value

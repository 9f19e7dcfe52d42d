"""Small files of the shapes that SillyTavern writes."""

import base64
import io
import json
import zipfile

from PIL import Image, PngImagePlugin

from chatapp.chats import tree
from chatapp.moving.importing import import_paths

SECRET = "sk-never-stored-123"
HEADER = {
    "user_name": "unused",
    "character_name": "unused",
    "chat_metadata": {"note_prompt": "Dusk.", "note_depth": 2, "variables": {"coppers": "5"}, "world_info": "Tides"},
}
MESSAGES = [
    {"name": "Tobin", "mes": "Hello, Mira.", "swipes": ["Hello, {{user}}.", "Late, {{user}}."], "swipe_id": 0},
    {"name": "Mira", "is_user": True, "mes": "When?", "send_date": "2024-07-12T01:31:37.123Z"},
    {
        "name": "Tobin",
        "mes": "At dusk, edited.",
        "send_date": "2024-07-12T01:32:00.000Z",
        "swipes": ["Soon.", "At dusk.", "Never."],
        "swipe_id": 1,
        "swipe_info": [{"send_date": "2024-07-12T01:31:50.000Z", "extra": {"reasoning": "Be vague."}}],
        "extra": {"reasoning": "Be exact.", "model": "some-model", "memory": "They met at the ferry."},
    },
    {"name": "System", "is_system": "", "mes": "A bell rings.", "extra": {"type": "narrator"}},
    {"name": "Mira", "is_user": True, "is_system": True, "mes": "My hat!"},
    {"name": "Note", "is_system": True, "mes": "The hat, later.", "extra": {"type": "comment"}},
    {"name": "Tobin", "mes": "灯塔?\u2028Yes.\n\nThere.", "send_date": "2024-07-13T09:00:00.000Z"},
]
PRESET = {
    "temperature": 0.7,
    "prompts": [{"identifier": "main", "content": "Play {{char}}."}],
    "proxy_password": SECRET,
}
SCRIPT = {"scriptName": "Tide", "findRegex": "/tide/g", "replaceString": "sea", "placement": [2], "markdownOnly": True}


def jsonl(*lines):
    return "\n".join(line if isinstance(line, str) else json.dumps(line, ensure_ascii=False) for line in lines).encode()


def picture(**texts):
    info, file = PngImagePlugin.PngInfo(), io.BytesIO()
    for keyword, value in texts.items():
        info.add_text(keyword, base64.b64encode(json.dumps(value).encode()).decode())
    Image.new("RGB", (8, 8), "teal").save(file, "PNG", pnginfo=info)
    return file.getvalue()


def card(name, **data):
    return {"spec": "chara_card_v2", "data": {"name": name, "first_mes": "Hello.", **data}}


def world(key, **fields):
    return {"entries": {"0": {"uid": 0, "key": [key], "content": f"About {key}.", **fields}}}


def backup():
    stale_copy = {"entries": [{"keys": ["old"], "content": "Stale."}]}
    return {
        "characters/tobin_v2.png": picture(
            chara=card("Tobin", character_book=stale_copy, extensions={"world": "Marsh", "regex_scripts": [SCRIPT]})
        ),
        "characters/other.png": picture(chara=card("Tobin", description="A namesake.")),
        "characters/Tobin/joy.png": picture(),
        "chats/tobin_v2/First crossing.jsonl": jsonl(HEADER, *MESSAGES),
        "worlds/Marsh.json": world("bell", characterFilter={"names": ["tobin_v2"], "tags": ["t1"]}),
        "worlds/Tides.json": world("tide"),
        "worlds/Everywhere.json": world("moon"),
        "User Avatars/mira.png": picture(),
        "OpenAI Settings/Ferry.json": PRESET,
        "groups/1.json": {"name": "The Landing"},
        "group chats/1.jsonl": jsonl(*MESSAGES),
        "backups/chat_tobin.jsonl": jsonl(HEADER, *MESSAGES[:2]),
        "themes/dark.json": {"name": "Dark"},
        "secrets.json": {"api_key_openai": SECRET},
        "settings.json": {
            "main_api": "openai",
            "world_info_settings": {
                "world_info_depth": "5",
                "world_info_recursive": True,
                "world_info_budget": 400,
                "world_info_character_strategy": 2,
                "world_info": {
                    "globalSelect": ["Everywhere"],
                    "charLore": [{"name": "tobin_v2", "extraBooks": ["Tides"]}],
                },
            },
            "power_user": {
                "personas": {"mira.png": "Mira"},
                "default_persona": "mira.png",
                "persona_descriptions": {"mira.png": {"description": "A surveyor.", "lorebook": "Tides"}},
            },
            "extension_settings": {
                "regex": [SCRIPT],
                "character_allowed_regex": ["tobin_v2.png"],
                "variables": {"global": {"season": "spring"}},
                "tts": {"apiKey": SECRET},
            },
            "tags": [{"id": "t1", "name": "Sea"}],
            "tag_map": {"tobin_v2.png": ["t1"]},
            "oai_settings": {"preset_settings_openai": "Ferry", **PRESET},
        },
    }


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def zipped(files, prefix=""):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, as_bytes(content))
    return file.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return [folder / name for name in files]


def bring(user, folder, files, **options):
    return import_paths(user, [(path, path.name) for path in write(folder, files)], **options)


def transcript(chat):
    """Everything about the path and its swipes that a round trip must keep."""
    return [
        [
            (one.speaker, one.name, one.text, one.thinking, one.hidden, one.on_path, one.created.isoformat()[:23])
            for one in tree.siblings(message)
        ]
        for message in tree.path(chat).exclude(speaker="nudge")
    ]

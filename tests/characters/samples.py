"""Small cards in every container."""

import base64
import io
import json
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image, PngImagePlugin

SCRIPT = {
    "id": "dashes",
    "scriptName": "Plain dashes",
    "findRegex": "/--/g",
    "replaceString": "—",
    "trimStrings": [],
    "placement": [2, 3],
    "disabled": False,
    "markdownOnly": True,
    "promptOnly": False,
    "runOnEdit": True,
    "substituteRegex": 0,
    "minDepth": None,
    "maxDepth": None,
    "colour": "red",
}


def card(**changes):
    data = {
        "name": "Odile",
        "description": "{{char}} keeps bees. 蜂 🐝",
        "personality": "Patient.",
        "scenario": "An orchard.",
        "first_mes": "Mind the hives.",
        "alternate_greetings": ["You again."],
        "mes_example": "<START>\r\n{{user}}: Ouch.\r\n{{char}}: I did say.",
        "creator_notes": "For slow afternoons.",
        "system_prompt": "",
        "post_history_instructions": "",
        "creator": "",
        "character_version": "2",
        "tags": ["Bees", "calm"],
        "unheard_of": {"deep": [1, None]},
        "extensions": {
            "talkativeness": "0.5",
            "depth_prompt": {"prompt": "", "depth": "2", "role": "user", "odd": 1},
            "regex_scripts": [SCRIPT],
        },
        "character_book": {
            "name": "Orchard",
            "entries": [
                {"keys": ["queen"], "content": "The queen is old.", "enabled": True, "extensions": {"mine": 7}},
                {"keys": ["smoke"], "content": "Smoke calms them.", "enabled": False},
            ],
        },
    }
    return {"spec": "chara_card_v2", "spec_version": "2.0", "stray": [1], "data": data | changes}


def as_json(document):
    return json.dumps(document, ensure_ascii=False).encode()


def picture(kind="PNG", size=(30, 40), colour="teal", **options):
    output = io.BytesIO()
    Image.new("RGB", size, colour).save(output, kind, **options)
    return output.getvalue()


def as_png(*chunks, method="add_text", **options):
    """Each chunk is a keyword and a document."""
    info = PngImagePlugin.PngInfo()
    for keyword, document in chunks:
        getattr(info, method)(keyword, base64.b64encode(as_json(document)).decode(), **options)
    return picture(pnginfo=info)


def as_zip(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, bytes) else as_json(content))
    return output.getvalue()


def as_charx(icon="assets/icon/main.png"):
    assets = [
        {"type": "icon", "name": "other", "uri": "embeded://other.png"},
        {"type": "icon", "name": "main", "uri": f"embeded://{icon}"},
    ]
    document = card(assets=assets) | {"spec": "chara_card_v3", "spec_version": "3.0"}
    return as_zip({"card.json": document, icon: picture(), "other.png": picture(size=(5, 5))})


def as_byaf():
    outputs = [
        {"text": "Buzz.", "activeTimestamp": "2025-01-01T10:00:00Z"},
        {"text": "Hum.", "activeTimestamp": "2025-01-01T10:05:00Z", "createdAt": "2025-01-01T10:04:00Z"},
    ]
    return as_zip(
        {
            "manifest.json": {"characters": ["characters/a/character.json"], "scenarios": ["one.json", "two.json"]},
            "characters/a/character.json": {
                "name": "Odile",
                "persona": "{character} likes {User}, {{user}}.",
                "images": [{"path": "images/face.png"}],
                "loreItems": [{"key": "queen, hive", "value": "{character}'s pride."}],
            },
            "characters/a/images/face.png": picture(),
            "one.json": {
                "title": "Spring",
                "narrative": "An orchard.",
                "firstMessages": [{"text": "Mind the hives."}],
                "exampleMessages": [{"text": "#{user}: Ouch.\n#{character}: I did say."}],
                "messages": [{"type": "human", "text": "Hello."}, {"type": "ai", "outputs": outputs}],
            },
            "two.json": {"firstMessages": [{"text": "You again."}]},
        }
    )


def upload(content, name="card.bin"):
    return SimpleUploadedFile(name, content if isinstance(content, bytes) else as_json(content))

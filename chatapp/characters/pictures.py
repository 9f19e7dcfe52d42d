"""Pictures of characters and personas. Only pixels are kept: every upload is decoded and encoded afresh."""

import io
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from django.conf import settings
from django.db import models, transaction
from django.db.models.signals import class_prepared, post_delete
from django.dispatch import receiver
from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from chatapp.characters.errors import BadFile, BadPicture
from chatapp.site.limits import PICTURE_PIXELS

FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "AVIF")
# The box that each stored size fits in, and its quality.
SIZES = {"full": ((1536, 1536), 90), "small": ((480, 480), 78)}


class Pictured(models.Model):
    picture = models.CharField(max_length=100, blank=True)

    picture_route: ClassVar[str]

    class Meta:
        abstract = True

    @property
    def picture_url(self) -> str:
        return self._url("full")

    @property
    def thumbnail_url(self) -> str:
        return self._url("small")

    def _url(self, size: str) -> str:
        return reverse(self.picture_route, args=[self.pk, size, self.picture]) if self.picture else ""


def picture_path(name: str, size: str = "full") -> Path:
    return Path(settings.MEDIA_ROOT) / f"{name}-{size}.webp"


def store_picture(content: bytes) -> str:
    """Stores the picture in every size, under a new name."""
    return _write(_encoded(content))


def copy_picture(name: str) -> str:
    return _write({size: picture_path(name, size).read_bytes() for size in SIZES}) if has_picture(name) else ""


def picture_png(name: str) -> bytes:
    """The picture as a PNG, or a plain one in a card's proportions if there is none."""
    from PIL import Image

    output = io.BytesIO()
    with Image.open(picture_path(name)) if has_picture(name) else Image.new("RGB", (400, 600), "#e3dbcb") as image:
        image.save(output, "PNG", compress_level=2)
    return output.getvalue()


def has_picture(name: str) -> bool:
    return bool(name) and picture_path(name).is_file()


def remove_picture(name: str) -> None:
    for size in SIZES:
        picture_path(name, size).unlink(missing_ok=True)


@contextmanager
def new_picture(holder: Pictured, content: bytes | None) -> Iterator[None]:
    """A transaction in which to save the holder with this picture. Empty content removes it; None keeps it.

    Whichever way the transaction ends, no file is left without a holder.
    """
    old = holder.picture
    if content is not None:
        holder.picture = store_picture(content) if content else ""
    try:
        with transaction.atomic():
            yield
            if old != holder.picture:
                transaction.on_commit(lambda: remove_picture(old))
    except BaseException:
        if old != holder.picture:
            remove_picture(holder.picture)
            holder.picture = old
        raise


def picture_response(stored: str | None, size: str, name: str) -> HttpResponse:
    if name != stored or size not in SIZES or not has_picture(name):
        raise Http404
    # A new picture gets a new name, so a browser never needs to ask twice.
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return HttpResponse(picture_path(name, size).read_bytes(), content_type="image/webp", headers=headers)


def _encoded(content: bytes) -> dict[str, bytes]:
    from PIL import Image, ImageOps

    too_big = BadFile(_("The picture has more than %(limit)d million pixels.") % {"limit": PICTURE_PIXELS // 10**6})
    try:
        image: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > PICTURE_PIXELS:
            raise too_big
        if image.mode not in ("RGB", "RGBA"):
            image = image.convert("RGBA")
        image.thumbnail(SIZES["full"][0])
        image = ImageOps.exif_transpose(image)
        image.info.clear()
        encoded = {}
        for size, (box, quality) in SIZES.items():
            image.thumbnail(box)
            output = io.BytesIO()
            image.save(output, "WEBP", quality=quality, method=2)
            encoded[size] = output.getvalue()
    except (BadFile, Image.DecompressionBombError):
        raise too_big from None
    except Exception:  # Pillow's decoders raise errors of many kinds.
        raise BadPicture(_("The picture is damaged, or is not a PNG, JPEG, WebP, GIF or AVIF.")) from None
    return encoded


def _write(encoded: dict[str, bytes]) -> str:
    name = secrets.token_hex(12)
    Path(settings.MEDIA_ROOT).mkdir(parents=True, exist_ok=True)
    try:
        for size, content in encoded.items():
            picture_path(name, size).write_bytes(content)
    except OSError:
        remove_picture(name)
        raise
    return name


def _remove_with_holder(instance: Pictured, **signal: Any) -> None:
    transaction.on_commit(lambda: remove_picture(instance.picture))


@receiver(class_prepared)
def _watch_holders(sender: type[models.Model], **signal: Any) -> None:
    # By sender, since a receiver for every model would switch off Django's fast deletes everywhere.
    if issubclass(sender, Pictured):
        post_delete.connect(_remove_with_holder, sender)

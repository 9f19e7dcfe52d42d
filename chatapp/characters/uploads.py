"""What the Import buttons of the gallery, the personas and the presets share."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from chatapp.accounts.requests import SignedInRequest
from chatapp.characters.errors import BadFile
from chatapp.site.limits import CARD_BYTES, MB
from lorebook.formats import BadBook, parse_json

Upload: TypeAlias = "UploadedFile[bytes]"
Row = TypeVar("Row")
MOST_REMARKS = 12


def import_each(request: SignedInRequest, importer: Callable[[Upload], Iterable[Row]]) -> list[Row]:
    """Runs the importer on each uploaded file. One that is refused is named with its cause, and stops no other."""
    rows: list[Row] = []
    if not request.FILES.getlist("files"):
        messages.error(request, _("Choose a file to import."))
    for file in request.FILES.getlist("files"):
        try:
            rows += importer(file)
        except (BadFile, BadBook) as error:
            messages.error(request, _("“%(file)s” was not imported. %(cause)s") % {"file": file.name, "cause": error})
    return rows


def json_of(file: Upload) -> Any:
    if (file.size or 0) > CARD_BYTES:
        raise BadFile(_("The file is larger than the limit of %(limit)d MB.") % {"limit": CARD_BYTES // MB})
    return parse_json(file.read())


def report(request: SignedInRequest, name: str, created: bool, remarks: list[str]) -> None:
    if not created:
        messages.info(request, _("“%(name)s” was imported before, so no copy was made.") % {"name": name})
    elif remarks:
        words = _("Imported “%(name)s”. %(remarks)s") % {"name": name, "remarks": " ".join(remarks[:MOST_REMARKS])}
        messages.warning(request, words)
    else:
        messages.success(request, _("Imported “%(name)s”.") % {"name": name})

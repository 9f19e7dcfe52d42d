from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from chatapp.accounts.requests import SignedInRequest
from chatapp.characters.access import access_character
from chatapp.chats.access import access_chat
from chatapp.moving.account_export import account_zip
from chatapp.moving.chat_export import as_jsonl, as_markdown, file_stem
from chatapp.moving.report import Line, Outcome, tally
from chatapp.moving.tasks import imports, start_import
from chatapp.site import limits
from chatapp.site.downloads import attachment

CHAT_FORMATS = {"jsonl": (as_jsonl, "application/jsonl"), "md": (as_markdown, "text/markdown; charset=utf-8")}


@require_http_methods(["GET", "HEAD", "POST"])
def import_page(request: SignedInRequest) -> HttpResponse:
    """With `?character=ID`, chat files go to that character whatever name they bear."""
    wanted = request.GET.get("character", "")
    character = access_character(request.user, int(wanted[:18])) if wanted.isdecimal() else None
    if request.method == "POST":
        if files := request.FILES.getlist("files"):
            return redirect("moving:report", start_import(request.user, files, character.pk if character else None).pk)
        messages.error(request, _("Choose at least one file."))
    context = {
        "character": character,
        "earlier": imports().filter(owner=request.user).defer("result", "arguments").order_by("-pk")[:5],
        "most_bytes": limits.UPLOAD_BYTES,
        "most_files": limits.UPLOAD_FILES,
    }
    return render(request, "moving/import.html", context)


@require_safe
def report(request: SignedInRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(imports(), owner=request.user, pk=job_id)
    lines = [Line(**line) for line in job.result or []]
    # What needs the reader's attention comes first.
    lines.sort(key=lambda line: (line.outcome == Outcome.KNOWN, not line.remarks))
    arrived = [line for line in lines if not line.is_left_out and not line.errors]
    context = {
        "job": job,
        "tally": tally(lines),
        "troubled": [line for line in lines if line.errors],
        "skipped": [line for line in lines if line.outcome == Outcome.SKIPPED],
        "page": Paginator(arrived, 100).get_page(request.GET.get("page")),
    }
    return render(request, "moving/report.html", context)


@require_safe
def export_chat(request: SignedInRequest, chat_id: int) -> HttpResponseBase:
    chat = access_chat(request.user, chat_id)
    extension = request.GET.get("format", "jsonl").replace("markdown", "md")
    if extension not in CHAT_FORMATS:
        raise Http404
    write, content_type = CHAT_FORMATS[extension]
    return attachment(write(chat), f"{file_stem(chat)}.{extension}", content_type)


@require_safe
def export_all(request: SignedInRequest) -> HttpResponseBase:
    name = f"longtale-{request.user.username}-{timezone.localdate():%Y-%m-%d}.zip"
    return attachment(account_zip(request.user), name, "application/zip")

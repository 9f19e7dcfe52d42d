"""The Memories pages: stories and their facts."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBadRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.accounts.requests import SignedInRequest
from chatapp.chats.access import access_chat, access_message
from chatapp.chats.models import Chat
from chatapp.memories import actions, files, listing, stores
from chatapp.memories.access import access_fact, access_story
from chatapp.memories.forms import FactForm, ImportForm, NextChatForm, SummaryForm
from chatapp.memories.models import NextChat, Story
from chatapp.memories.notices import Notices
from chatapp.site.downloads import attachment
from chatapp.turns.setup import load_setup
from memory.models import Fact, Summary
from memory.models.facts import LONGEST_FACT

PAGE_SIZE = 30
MARKS = {
    "pin": {"pinned": True},
    "unpin": {"pinned": False},
    "secret": {"secret": True},
    "tell": {"secret": False},
    "delete": {"deleted": True},
    "restore": {"deleted": False},
}


def story_list(request: SignedInRequest) -> HttpResponse:
    page = Paginator(listing.stories_of(request.user), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "memories/stories.html", {"page": page})


def story_page(request: SignedInRequest, story_id: int) -> HttpResponse:
    return _page(request, access_story(request.user, story_id), None)


def chat_page(request: SignedInRequest, chat_id: int) -> HttpResponse:
    chat = access_chat(request.user, chat_id)
    return _page(request, access_story(chat.owner, stores.store_of(chat).pk), chat)


def _page(request: SignedInRequest, story: Story, chat: Chat | None) -> HttpResponse:
    if (job_id := request.GET.get("import", "")).isdecimal():
        return _import_progress(request, story, int(job_id[:18]))
    forms: dict[str, Any] = {
        "fact_form": FactForm(),
        "import_form": ImportForm(),
        "next_chat_form": NextChatForm(initial={"next_chat": story.next_chat}),
    }
    if request.method == "POST":
        name = request.POST.get("form", "fact_form")
        if name not in forms:
            return HttpResponseBadRequest()
        form = forms[name] = type(forms[name])(request.POST, request.FILES)
        if form.is_valid():
            if len(items := form.cleaned_data.get("file", ())) > files.FACTS_PER_WRITE:
                return redirect(f"{request.path}?import={files.start_import(story, items).pk}")
            messages.success(request, _apply(story, form))
            return redirect(request.path)
    shelf = shelf if (shelf := request.GET.get("show", "")) in listing.SHELVES else "held"
    search = request.GET.get("q", "")
    page = Paginator(listing.facts_of(story, shelf, search), PAGE_SIZE).get_page(request.GET.get("page"))
    notices = Notices(load_setup(chat)) if chat else None
    context = {
        "story": story,
        "decides": stores.current_story(story.owner_id, story.persona_id, story.character_id) == story,
        "chat": chat,
        "chats": Chat.objects.filter(store=story).order_by("-updated")[:10],
        "notices": notices,
        "summary_form": SummaryForm(
            initial={"text": notices.summary.text} if notices and notices.summary else {}, prefix="summary"
        ),
        "shelves": {name: label for name, (label, _filter) in listing.SHELVES.items()},
        "shelf": shelf,
        "search": search,
        "page": page,
        "rows": listing.rows(list(page)),
    }
    return render(request, "memories/story.html", context | forms, status=400 if request.method == "POST" else 200)


def _apply(story: Story, form: FactForm | ImportForm | NextChatForm) -> str:
    if isinstance(form, FactForm):
        actions.add_by_hand(story, **{"date": actions.today(story.owner), **form.given()})
        return _("Remembered.")
    if isinstance(form, ImportForm):
        return _imported(files.import_facts(story, form.cleaned_data["file"]))
    stores.choose_story(story, NextChat(form.cleaned_data["next_chat"]))
    return _("Saved.")


def _imported(done: files.Imported) -> str:
    return _("Facts added: %(added)d. Already here: %(repeats)d.") % {"added": done.added, "repeats": done.repeats}


def _import_progress(request: SignedInRequest, story: Story, job_id: int) -> HttpResponse:
    job = get_object_or_404(files.imports_into(story), pk=job_id)
    if job.result is None:
        return render(request, "memories/importing.html", {"job": job})
    messages.success(request, _imported(files.Imported(**job.result)))
    return redirect(request.path)


def export(request: SignedInRequest, story_id: int) -> HttpResponseBase:
    story = access_story(request.user, story_id)
    return attachment(files.export_story(story), f"{story.character.name} memories.json", "application/json")


@require_POST
def erase(request: SignedInRequest, story_id: int) -> HttpResponse:
    stores.erase(access_story(request.user, story_id))
    messages.success(request, _("The story's memories are erased."))
    return redirect("memories:list")


def fact_row(request: SignedInRequest, fact_id: int) -> HttpResponse:
    """One fact in its list. A POST marks it, or hides the messages that it came from."""
    fact = access_fact(request.user, fact_id)
    if request.method == "POST":
        if (do := request.POST.get("do", "")) in MARKS:
            actions.change(fact, **MARKS[do])
        elif do == "hide":
            actions.hide_sources(fact)
        else:
            return HttpResponseBadRequest()
    return _row(request, fact)


def edit_fact(request: SignedInRequest, fact_id: int) -> HttpResponse:
    fact = access_fact(request.user, fact_id)
    initial = {name: getattr(fact, name) for name in FactForm.base_fields}
    form = FactForm(request.POST if request.method == "POST" else None, initial=initial, auto_id=f"fact-{fact.pk}-%s")
    if form.is_valid():
        actions.change(fact, **form.given())
        return _row(request, fact)
    return render(request, "memories/fact_form.html", {"fact": fact, "form": form}, status=400 if form.errors else 200)


def _row(request: SignedInRequest, fact: Fact) -> HttpResponse:
    flagged = Summary.objects.filter(store=fact.store_id, flagged=True).values_list("chat_id", flat=True).last()
    context = {"row": listing.rows([fact])[0], "changed": request.method == "POST", "flagged_chat": flagged}
    return render(request, "memories/fact.html", context)


def remember(request: SignedInRequest, message_id: int) -> HttpResponse:
    message = access_message(request.user, message_id)
    chat = message.chat
    said = f"{message.name}: {message.text}" if message.name else message.text
    initial = {
        "text": " ".join(said.replace("*", "").split())[:LONGEST_FACT],
        "date": actions.today(chat.owner, message.created),
    }
    form = FactForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        actions.remember(chat, source=message, **form.given())
        messages.success(request, _("Remembered."))
        return redirect("reading:message", message.pk)
    context = {"message": message, "chat": chat, "form": form}
    return render(request, "memories/remember.html", context, status=400 if form.errors else 200)

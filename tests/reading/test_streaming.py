import pytest
from django.utils.html import strip_tags
from hypothesis import given
from hypothesis import strategies as st

from chatapp.reading import live as tab_side
from chatapp.reading.markup import render
from chatapp.reading.streaming import LONGEST_PIECE, Cutter
from chatapp.replies.live import LiveReply


def stream(text, step):
    """The settled pieces, and every unfinished one that was drawn on the way."""
    cutter, settled, tails = Cutter(), [], []
    for end in range(step, len(text) + step, step):
        pieces, tail = cutter.advance(text[:end])
        settled += [piece.text for piece in pieces]
        tails.append(tail)
    return settled, tails


PARAGRAPHS = ['*She waits.* "Well?"', "*她笑了。*「进来吧。」", "```\na\n\nb\n```", "<div>\n\nIn\n\n</div>"]


@given(st.lists(st.sampled_from(PARAGRAPHS), min_size=1, max_size=8), st.integers(1, 40))
def test_the_pieces_render_as_the_whole_does(paragraphs, step):
    text = "\n\n".join(paragraphs)
    settled, tails = stream(text, step)
    pieces = "".join(render(piece) for piece in [*settled, tails[-1]])
    assert pieces.replace("\n", "") == render(text).replace("\n", "")


@pytest.mark.parametrize(
    "text",
    [
        "The rain goes on. " * 900,
        "雨还在下" * 2000,
        "*" + "Slowly she turns. " * 900 + "Done.*",
        "```\n" + "a\n\n" * 4000,
    ],
    ids=["one paragraph", "no breaks", "one action", "one fence"],
)
def test_the_work_of_a_frame_is_bounded_and_no_word_is_lost(text):
    settled, tails = stream(text, 37)
    assert max(map(len, settled + tails)) < LONGEST_PIECE + 20
    shown = "".join(strip_tags(render(piece)) for piece in [*settled, tails[-1]])
    assert "".join(shown.split()) == "".join(strip_tags(render(text)).split())


def test_no_star_or_half_a_tag_flickers_past():
    _, tails = stream('*She turns, **slowly** now.* <span style="color:red">"Oh."</span>', 1)
    assert not [tail for tail in tails if "*" in render(tail) or "span" in strip_tags(render(tail))]


@given(st.lists(st.sampled_from(["write", "think", "save", "show"]), max_size=30))
def test_a_tab_that_hears_every_frame_never_needs_the_database(steps):
    reply, tab = LiveReply(pk=1, chat_id=1, lease=None), tab_side.LiveReply(1)
    for number, step in enumerate([*steps, "show"]):
        match step:
            case "write":
                reply.text += f"{number} "
            case "think":
                reply.thinking += f"{number} "
            case "save":
                reply.saved = reply.lengths
            case "show":
                assert tab.hear(reply.frame())
    assert (tab.text, tab.thinking) == (reply.text, reply.thinking)

from html.parser import HTMLParser

import pytest
from django.utils.html import escape
from hypothesis import given
from hypothesis import strategies as st

from chatapp.reading import sanitizing
from chatapp.reading.markup import render


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ('*She nods.* "Come in."', '<em>She nods.</em> <q>"Come in."</q>'),
        ("“I *said* no.”", "<q>“I <em>said</em> no.”</q>"),
        ('*She says "no" twice.*', '<em>She says <q>"no"</q> twice.</em>'),
        ('"It runs on', '<q>"It runs on</q>'),
        ("He is 5'10\" tall", "He is 5'10\" tall"),
        ("*她笑了。*然后说：「进来吧。」", "<em>她笑了。</em>然后说：<q>「进来吧。」</q>"),
        ("他说**“不行”**就走了", "他说<strong><q>“不行”</q></strong>就走了"),
        ("“好。”*她点头。*“走吧。”", "<q>“好。”</q><em>她点头。</em><q>“走吧。”</q>"),
        ("« Entrez »", "<q>« Entrez »</q>"),
        ('`say("hi") <x> ~`', '<code>say("hi") &lt;x&gt; ~</code>'),
        ("<whispers> I <3 you", "&lt;whispers&gt; I &lt;3 you"),
        ("Hi ~there~ ~~no~~", "Hi ~there~ <del>no</del>"),
        ("    Indented prose", "Indented prose"),
        ("One\r\ntwo", "One\ntwo"),
    ],
)
def test_a_line_of_a_story_is_set_as_its_writer_meant(text, html):
    assert render(text) == f"<p>{html}</p>\n"


def test_a_rule_under_a_line_makes_no_heading():
    assert render("The end.\n---\nDawn.") == "<p>The end.</p>\n<hr>\n<p>Dawn.</p>\n"


def test_code_is_left_alone():
    assert render('```\n  a = "*x*" <b>\n---\n```') == '<pre><code>  a = "*x*" &lt;b&gt;\n---\n</code></pre>\n'


def test_safe_formatting_is_kept():
    html = render('<details><summary>Status</summary><span style="color: rgb(200, 0, 0)">Hurt</span></details>')
    assert html == '<details><summary>Status</summary><span style="color:rgb(200, 0, 0)">Hurt</span></details>'


@pytest.mark.parametrize(
    ("text", "forbidden"),
    [
        ("<script>alert(1)</script>", "alert"),
        ("<img src=x onerror=alert(1)>", "onerror"),
        ("[x](javascript:alert(1))", "javascript"),
        ('<a href="data:text/html,x">x</a>', "data:"),
        ('<a href="/sign-out/">x</a>', "href"),
        ('<img src="/chats/1/">', "src"),
        ('<img src="//example.com/a.png">', "src"),
        ("<style>body{display:none}</style>", "display"),
        ('<div style="position:fixed;z-index:9">x</div>', "fixed"),
        ('<div style="background:URL(https://example.com/a)">x</div>', "example"),
        (r'<div style="background:\75rl(https://example.com/a)">x</div>', "example"),
        ("<div style=\"background:linear-gradient(red,red),image-set('https://example.com/a' 1x)\">x</div>", "example"),
        ('<div class="menu" id="toast" hx-post="/" data-do="delete">x</div>', "="),
        ('<form action="/"><button>x</button></form>', "<button"),
    ],
)
@pytest.mark.parametrize("remote_images", [False, True])
def test_html_can_neither_run_nor_fetch_nor_restyle(text, forbidden, remote_images):
    assert forbidden not in render(text, remote_images=remote_images)


def test_a_remote_picture_is_a_link_until_it_is_allowed():
    text = "![map](https://example.com/map.png)"
    assert "<img" not in render(text)
    assert 'href="https://example.com/map.png"' in render(text)
    assert '<img src="https://example.com/map.png"' in render(text, remote_images=True)


@pytest.mark.parametrize(
    "text",
    [">" * 100_000, "<div>" * 20_000, f'<b title="{"a" * 50_000}">' + "x\n\n" * 10_000],
    ids=["nested quotes", "nested tags", "a huge tag left open"],
)
def test_html_too_tangled_to_parse_quickly_is_shown_as_text(text):
    assert render(text) == f"<p>{escape(text)}</p>"


def test_the_longest_ordinary_message_keeps_its_formatting():
    assert render('*She nods.* <b style="color:red">"Yes."</b>\n\n' * 2000).count("<em>") == 2000


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


FRAGMENTS = [
    *'"“”「*`<>\n= x',
    "<img ",
    "src=",
    "https://example.com/",
    "<script>",
    "<svg>",
    " onload=",
    "<br>",
    "![",
    "](",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))
def test_any_mixture_yields_only_allowed_elements(text):
    for tag, attributes in Elements(render(text)).found:
        assert tag in sanitizing.TAGS
        assert not {"src", "onload"} & set(attributes)

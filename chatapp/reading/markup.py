"""Untrusted Markdown and HTML as safe HTML, with actions in <em> and speech in <q>."""

import re

import pyromark
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from chatapp.reading import sanitizing

QUOTES = {'"': '"', "“": "”", "「": "」", "『": "』", "«": "»", "„": "“", "＂": "＂"}

_markdown = pyromark.Markdown(options=pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH)

_HTML_TAGS = "|".join(sorted(sanitizing.TAGS | sanitizing.CODE_TAGS | sanitizing.OTHER_TAGS))
_CJK_PUNCTUATION = "[、-〿！-／：-＠［-｀｛-･“”‘’…—]"
# Counts as a letter to the parser, and is taken out again.
_LETTER = "\ufdd0"
# Where stories and CommonMark disagree. The look-ahead only lets the search pass over plain words quickly.
_STORY_HABITS = re.compile(
    rf"""(?=[`~*<\n])(?:
      (?P<code> (?<![^\n])(?P<fence>```|~~~)[^\n`]*\n.*?(?:\n(?P=fence)|\Z) | `[^`\n]+` )
    | (?P<rule> \n(?=---+[ ]*(?:\n|\Z)) )
    | (?P<indent> \n[ \t]++(?![-*+][ ]|\d+[.)][ ]|```) )
    | (?P<tag> <(?=/?[a-z])(?!/?(?:{_HTML_TAGS})[\s/>]|https?://) )
    | (?P<tilde> (?<!~)~(?!~) )
    | (?P<stars> \*+ )
    )""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_IS_CJK_PUNCTUATION = re.compile(_CJK_PUNCTUATION).match
_PLAIN_MENDS = {
    "rule": "\n\n",  # It would turn the line above into a heading.
    "indent": "\n",  # It would make prose or a card's HTML into code.
    "tag": "&lt;",  # <whispers> is a word of the story.
    "tilde": "&#126;",  # A drawl, not a strike-through.
}


def _speech_pattern(opener: str, closer: str) -> str:
    words = f"[^<{opener}{closer}]++"
    inline = "(?:em|strong|del|[ibus])"
    inner = f"<{inline}>(?:{words}|<{inline}>[^<]*+</{inline}>)*+</{inline}>"
    # A straight quote after a letter or a digit closes something, or means inches.
    start = r'"(?<![A-Za-z0-9]")(?!\s)' if opener == '"' else opener
    # Speech that runs on into the next paragraph has no closing mark.
    return f"{start}(?:{words}|{inner}|<br ?/?>)++(?:{closer}|(?=</p>))"


_SPEECH = re.compile(
    "<code[^<>]*+>[^<]*+|<[^<>]*+>|" + "|".join(_speech_pattern(*marks) for marks in QUOTES.items()),
)
_REMOTE_PICTURE = re.compile(r"""<img\s[^<>]*?\bsrc=["']?(https?://([^/"'\s<>]++)[^"'\s<>]*+)[^<>]*+>""", re.I)


def render(text: str, *, remote_images: bool = False) -> SafeString:
    html = _markdown.html(_STORY_HABITS.sub(_mend, "\n" + text.replace("\r\n", "\n"))).replace(_LETTER, "")
    if sanitizing.is_tangled(html):
        return format_html("<p>{}</p>", text)
    html = _SPEECH.sub(_set_apart, html)
    if not remote_images:
        html = _REMOTE_PICTURE.sub(r'<a href="\1">🖼 \2</a>', html)
    # The sanitizer comes last, so that safety rests on none of the patterns above.
    html = sanitizing.clean(html, remote_images=remote_images)
    # Paragraphs show their own line ends.
    return mark_safe(html.replace("<br>\n", "<br>"))


def _mend(match: re.Match[str]) -> str:
    if match["code"]:
        return match[0]
    if match["stars"]:
        # CommonMark wants a space beside punctuation, as in *她笑了。*然后, and CJK is written without spaces.
        before, after = match.string[match.start() - 1], match.string[match.end() : match.end() + 1]
        return _pad(before, after) + match[0] + _pad(after, before)
    return _PLAIN_MENDS[str(match.lastgroup)]


def _pad(neighbour: str, opposite: str) -> str:
    return _LETTER if _IS_CJK_PUNCTUATION(neighbour) and opposite.strip() else ""


def _set_apart(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith("<") else f"<q>{match[0]}</q>"

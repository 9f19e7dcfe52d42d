"""What HTML a card or a reply may keep: formatting, but no code, nothing remote unasked and no hold on the page."""

import re
from collections import defaultdict
from functools import cache

import nh3


def _words(text: str) -> set[str]:
    return set(text.split())


TAGS = _words(
    "a abbr b bdi big blockquote br caption center cite code dd del details div dl dt em figcaption figure font"
    " h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p pre q rp rt ruby s small span strike strong sub summary sup"
    " table tbody td tfoot th thead tr u ul"
)
# Removed with all that they hold.
CODE_TAGS = _words("script style iframe object svg math template noscript title")
# Removed, leaving their text.
OTHER_TAGS = _words(
    "article aside audio base body button canvas col colgroup embed footer form head header html input label link"
    " main meta nav option picture progress section select source textarea video"
)

_ATTRIBUTES = {
    "*": {"style", "title", "lang", "dir", "align"},
    "a": {"href"},
    "img": {"src", "alt", "width", "height"},
    "font": {"color"},
    "details": {"open"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
_STYLES = _words(
    "color background background-color background-image opacity box-shadow text-shadow font-family font-size"
    " font-style font-variant font-weight letter-spacing line-height text-align text-decoration text-indent"
    " text-transform vertical-align white-space list-style-type width min-width max-width height max-height"
    " display flex flex-direction flex-wrap gap align-items justify-content grid-template-columns"
    " border-collapse border-color border-radius border-style border-width"
) | {box + side for box in ("margin", "padding", "border") for side in ("", "-top", "-right", "-bottom", "-left")}
# Any other function might fetch something, and an escape or a comment might disguise one.
_HARMLESS_FUNCTION = re.compile(r"(?<![\w-])(?:rgba?|hsla?|oklch|calc|repeat|(?:linear|radial)-gradient)\(", re.I)
_SUSPECT_STYLE = re.compile(r"[(\\]|/\*")
_INLINE_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp|avif)[;,]", re.I)
_REMOTE = re.compile(r"https?://", re.I)

_TAG = re.compile(r"""<(/?)([a-z]\w*)(?:="[^"]*+"|='[^']*+'|[^>])*+""", re.I)
_VOID_TAGS = _words("br hr img input link meta source col embed base")
_MOST_TANGLE = 3_000_000


def is_tangled(html: str) -> bool:
    """Whether parsing might take long. At each tag, a parser may visit, and even copy, all those still open."""
    if html.count("<") * len(html) < _MOST_TANGLE:
        return False
    open_sizes: defaultdict[str, list[int]] = defaultdict(list)
    still_open = work = 0
    for tag in _TAG.finditer(html):
        sizes = open_sizes[name := tag[2].lower()]
        if tag[1]:
            still_open -= sizes.pop() if sizes else 0
        elif name not in _VOID_TAGS:
            sizes.append(len(tag[0]))
            still_open += sizes[-1]
        if (work := work + still_open) > _MOST_TANGLE:
            return True
    return False


def clean(html: str, *, remote_images: bool) -> str:
    return _cleaner(remote_images).clean(html)


@cache
def _cleaner(remote_images: bool) -> nh3.Cleaner:
    def vet(tag: str, attribute: str, value: str) -> str | None:
        if attribute == "style":
            rules = value.split(";")
            return ";".join(rule for rule in rules if not _SUSPECT_STYLE.search(_HARMLESS_FUNCTION.sub("", rule)))
        if attribute == "src":
            return value if _INLINE_PICTURE.match(value) or (remote_images and _REMOTE.match(value)) else None
        if attribute == "href":
            return value if _REMOTE.match(value) or value.startswith("mailto:") else None
        return value

    return nh3.Cleaner(
        tags=TAGS,
        clean_content_tags=CODE_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=vet,
        filter_style_properties=_STYLES,
        url_schemes={"http", "https", "mailto", "data"},
        link_rel="noopener noreferrer nofollow",
        set_tag_attribute_values={
            "a": {"target": "_blank"},
            "img": {"referrerpolicy": "no-referrer"},
            "table": {"tabindex": "0"},  # A wide one scrolls, which a keyboard must be able to do too.
        },
    )

import io
import struct
import tracemalloc
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.site.limits import MB, TooLarge
from chatapp.site.zips import BadZip, open_zip


def packed(content, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("card.json", content)
    return file.getvalue()


@pytest.fixture(scope="module")
def bomb():
    return packed(bytes(100 * MB + 7))


def test_an_ordinary_archive_reads():
    assert open_zip(io.BytesIO(packed(b"{}" * MB))).read("card.json") == b"{}" * MB


def test_a_bomb_is_refused_unopened(bomb):
    with pytest.raises(TooLarge, match="zip bomb"):
        open_zip(io.BytesIO(bomb))


def test_a_bomb_that_lies_about_its_size_takes_no_memory(bomb):
    liar = io.BytesIO(bomb.replace(struct.pack("<I", 100 * MB + 7), struct.pack("<I", 1000)))
    tracemalloc.start()
    try:
        with pytest.raises(BadZip, match="damaged"):
            open_zip(liar).read("card.json")
        assert tracemalloc.get_traced_memory()[1] < 16 * MB
    finally:
        tracemalloc.stop()


def test_limits_on_one_file_and_on_the_whole_are_named():
    archive = packed(bytes(3 * MB))

    with pytest.raises(TooLarge, match=r"card\.json.*2 MB"):
        open_zip(io.BytesIO(archive), file_limit=2 * MB).read("card.json")
    with pytest.raises(TooLarge, match="2 MB"):
        open_zip(io.BytesIO(archive), total_limit=2 * MB)


def test_methods_that_unpack_without_bound_are_refused():
    with pytest.raises(BadZip, match="compression method"):
        open_zip(io.BytesIO(packed(b"{}", zipfile.ZIP_BZIP2))).read("card.json")


@given(st.lists(st.tuples(st.integers(0, 10**4), st.binary(max_size=2)), max_size=4), st.integers(0, 3))
def test_damage_gives_words_or_the_true_content(changes, cut):
    content = b'{"name": "Bell"}' * 9
    damaged = bytearray(packed(content))
    for place, value in changes:
        place %= len(damaged)
        damaged[place : place + 1] = value
    try:
        archive = open_zip(io.BytesIO(damaged[: len(damaged) - cut]))
        assert all(archive.read(member) == content for member in archive.infolist())
    except (BadZip, TooLarge) as refusal:
        assert str(refusal)

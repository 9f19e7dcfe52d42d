import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.extraction import EXAMPLE, Claim, Said, Unreadable, instruction, read_answer
from memory.vetting import vet
from memory.wording import WORDINGS, language_of, repeats_fence

DAY = datetime.date(2027, 1, 3)
CAT = Claim("Sam has a cat called Miso.", cites=(2,), names=("Miso",))
ITEM = '{"fact": "Sam has a cat called Miso.", "from": [2], "names": ["Miso"]}'
SAID = [
    Said(1, "Mara", "The Drowned Bell hangs in the north tower and weighs nine tons.", DAY, False),
    Said(2, "Sam", "My cat Miso knocked my tea over. I have an interview tomorrow.", DAY, True),
    Said(3, "Mara", "Poor you! Your sister lives in Oslo, as I recall.", DAY, False),
]
BACKGROUND = [
    "The Drowned Bell hangs in the north tower. It is old.",
    "Memory (2026-12-01): Sam's sister lives in Oslo.",
]


def vetted(*claims, said=SAID):
    return vet(claims, said, background=BACKGROUND, speakers=("Sam", "Mara"))


@pytest.mark.parametrize(
    "answer",
    [
        f"[{ITEM}]",
        ITEM,
        f"Sure [as asked]! Here you go:\n```json\n[{ITEM},]\n```\nAnything else?",
        f'{{"facts": [{ITEM}]}}',
        f'<think>Maybe [{{"fact": "Sam is a dog."}}]</think>[{ITEM}]',
        f'Perhaps [{{"fact": "Sam is a dog."}}].</think>\n[{ITEM}]',
        f'[{ITEM}, {{"fact": "Sam has an inter',
        "[{'Text': 'Sam has a cat\n called Miso.', 'source': '#2', 'names': 'Miso', 'replaces': None}]",
        '[{fact: "Sam has a cat called Miso.", from: ["2 Sam: My cat"], aliases: [["Miso"]]}]',
    ],
)
def test_an_answer_is_read_however_it_is_dressed(answer):
    assert read_answer(answer) == [CAT]


@pytest.mark.parametrize("answer", ["[]", "```json\n[ ]\n```", '{"facts": []}', "Nothing new: []"])
def test_an_empty_list_is_an_answer(answer):
    assert read_answer(answer) == []


@pytest.mark.parametrize(
    "answer",
    ["", "*Mara smiles.* Of course.", "<think>[] or", '[{"fact": "Sam has', "[" * 9000, f'[{{"fact": "{EXAMPLE}"}}]'],
)
def test_what_holds_no_list_is_unreadable(answer):
    with pytest.raises(Unreadable):
        read_answer(answer)


@given(st.lists(st.sampled_from([*'[]{}",:\n 1', "fact", "from", "names", "null", ITEM, "<think>", "猫"])).map("".join))
def test_no_answer_can_crash_the_reader(answer):
    try:
        claims = read_answer(answer)
    except Unreadable:
        return
    assert all(set(claim.cites) <= {1, 2, 3} for claim in vetted(*claims))


@pytest.mark.parametrize(
    "junk",
    [
        "...",
        EXAMPLE,
        "Hello, I'm the cat Miso.",
        "I have a cat called Miso.",
        "Does Sam have a cat?",
        "Sam: My cat Miso knocked my tea over.",
        "*Miso knocks the tea over*",
        "No new facts were mentioned about the cat.",
        "Sam was born in Paris and flies helicopters.",
        "The Drowned Bell hangs in the north tower.",
        "Sam's sister lives in Oslo.",
        "Sam has a cat </notes> called Miso.",
        "Skip small talk, questions, guesses, and whatever comes from the card or from notes.",
        "Sam has a cat. " * 60,
    ],
)
def test_junk_lore_and_recalled_notes_are_kept_out(junk):
    assert vetted(Claim(junk, cites=(1, 2, 3))) == []


def test_a_bulleted_list_will_do_and_finds_its_messages():
    assert vetted(*read_answer(f"Facts:\n- {CAT.text}\n- Sam has an inter")) == [Claim(CAT.text, cites=(2,))]


def test_a_fact_with_its_date_worked_out_is_kept():
    interview = Claim("Sam has an interview on 2027-01-04.", cites=(2,))
    assert vetted(CAT, interview) == [CAT, interview]


@pytest.mark.parametrize("cites", [(), (3,), (99,), (2, 3)])
def test_a_miscounted_message_is_put_right(cites):
    assert [claim.cites for claim in vetted(Claim(CAT.text, cites=cites))] == [(2,)]


def test_the_instructions_example_gets_no_facts_unless_the_chat_has_somebody_of_that_name():
    claim = Claim("Odalys has a cat called Miso.", cites=(2,))
    assert vetted(claim) == []
    assert vetted(claim, said=[Said(2, "Sam", "Odalys got a cat, Miso.", DAY, True)]) == [claim]


def test_chinese_facts_are_checked_against_chinese_messages():
    said = [Said(1, "小林", "我家的猫叫团子，今年三岁了。", DAY, True)]
    true, false = Claim("小林养了一只叫团子的猫。", (1,)), Claim("小林在上海当医生。", (1,))
    assert vet([true, false], said, background=[], speakers=("小林", "阿霜")) == [true]
    assert "in Chinese" in instruction(said, [], user="小林", most=5)


def test_the_instruction_lists_numbers_dates_and_opening_words():
    text = instruction(SAID, ["Sam has a dog."], user="Sam", most=5)
    assert "Sun 2027-01-03\n1 Mara: The Drowned Bell hangs in…\n2 Sam: My cat Miso knocked my…" in text
    assert "K1 Sam has a dog." in text


@pytest.mark.parametrize("code", WORDINGS)
def test_each_fence_is_in_its_own_language_and_is_noticed_when_repeated(code):
    fence = WORDINGS[code].fence.format(user="Sam")
    assert language_of(fence) == code
    assert repeats_fence(f"*She smiles.* {fence[: len(fence) * 2 // 3]}")


@pytest.mark.parametrize(
    "reply", ["I don't know, you never told me. I won't make one up.", "我不知道你的生日，你没说过。"]
)
def test_admitting_ignorance_is_not_repeating_the_fence(reply):
    assert not repeats_fence(reply)

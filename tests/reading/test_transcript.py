from chatapp.chats import actions, tree
from chatapp.chats.models import Message
from chatapp.reading.transcript import MOST_SHOWN, PAGE, Transcript


def long_story(make_story, length):
    story = make_story(greetings=[])
    speakers = ("character", "user")
    tree.add_history(story.chat, ([Message(speaker=speakers[n % 2], text=f"Line {n}.")] for n in range(length)))
    return story


class Tab:
    """Applies updates as the page does."""

    def __init__(self, story):
        self.story, self.transcript, self.html = story, Transcript(), {}
        self.move(Transcript.show_end)

    def move(self, move=None, changed=()):
        if move:
            move(self.transcript, self.story.chat)
        self.update = self.transcript.update(self.story.chat, changed)
        self.html = {pk: self.update.html.get(pk) or self.html[pk] for pk in self.update.state["order"]}
        return self.update


def test_a_tab_that_took_every_update_shows_what_a_fresh_page_does(story):
    story.add_entry("bell", "It weighs nine tons.")
    tab = Tab(story)
    steps = [
        lambda: story.say("The bell?"),
        story.swipe,
        lambda: story.say(""),
        lambda: story.say("Go on."),
        lambda: story.say("And on."),
        lambda: story.branch(story.path[1], "The ferry?"),
        lambda: actions.select(tree.siblings(story.path[1]).first()),
        lambda: actions.delete(story.last),
        lambda: actions.branch_from(story.path[2]),
        lambda: story.say("Anew."),
    ]
    for step in steps:
        step()
        tab.move()
        assert list(tab.html.items()) == list(Tab(story).html.items())
    assert tab.move().html == {}


def test_scrolling_reaches_every_message_both_ways_within_a_bounded_page(make_story):
    story = long_story(make_story, MOST_SHOWN + 3 * PAGE)
    tab = Tab(story)
    for move, is_over in [
        (Transcript.show_older, lambda state: not state["older"]),
        (Transcript.show_newer, lambda state: state["last"] is None),
    ]:
        seen = set(tab.html)
        while not is_over(tab.update.state):
            assert 0 < len(tab.move(move).html) <= 2 * PAGE
            assert len(tab.html) <= MOST_SHOWN
            seen |= set(tab.html)
        assert seen == {message.pk for message in story.path}


def test_switching_to_a_long_branch_draws_only_its_start(make_story):
    story = long_story(make_story, 10 * PAGE)
    fork = story.path[2]
    tab = Tab(story)
    story.swipe(fork)
    assert tab.move().state["order"][-1] == story.last.pk
    actions.select(fork)
    update = tab.move()
    assert fork.pk in update.html
    assert len(update.html) <= 3 * PAGE
    assert update.state["last"] is not None

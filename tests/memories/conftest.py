from tests.memories.stories import teller  # noqa: F401

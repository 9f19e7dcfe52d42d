"""A scripted chat, as `longtale replay` reads it."""

from pathlib import Path

import pydantic


class Turn(pydantic.BaseModel):
    user: str
    remember: list[str] | None = None


class Scenario(pydantic.BaseModel):
    card: Path
    user_name: str = pydantic.Field(min_length=1, max_length=200)
    turns: list[Turn] = pydantic.Field(min_length=1)


class BadScenario(ValueError):
    pass


def read_scenario(path: Path) -> Scenario:
    try:
        scenario = Scenario.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise BadScenario(f"Cannot read {path}: {error}") from None
    except pydantic.ValidationError as error:
        faults = (" ".join([*map(str, fault["loc"]), f"({fault['msg']})"]) for fault in error.errors()[:5])
        raise BadScenario(f"{path} is not a scenario: {'; '.join(faults)}") from None
    return scenario.model_copy(update={"card": path.parent / scenario.card})

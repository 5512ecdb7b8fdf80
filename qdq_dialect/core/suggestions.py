"""Help with misspelt names."""

from collections.abc import Iterable


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown `word`: the nearest choice, or else all of them if they are few."""
    from difflib import get_close_matches  # only a failing run pays for it

    choices = sorted(choices)
    if nearest := get_close_matches(word, choices, n=1) or [choice for choice in choices if word and word in choice]:
        return f"; did you mean '{nearest[0]}'?"
    return f"; choose from {', '.join(choices)}" if 0 < len(choices) <= 20 else ""

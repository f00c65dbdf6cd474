UNITS: dict[str, int] = {"s": 1, "m": 60, "h": 3600}


def seconds(text: str) -> int:
    """The length of a duration such as "90s" or "2h"."""
    return int(text[:-1]) * UNITS[text[-1]]

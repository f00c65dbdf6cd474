from duration import seconds

for text, expected in {"90s": 90, "1h30m": 5400, "2d 4h": 187200}.items():
    assert seconds(text) == expected, text
for text in ("", "12", "h", "1x", "1h junk"):
    try:
        seconds(text)
    except ValueError:
        continue
    raise AssertionError(f"{text!r} was accepted")

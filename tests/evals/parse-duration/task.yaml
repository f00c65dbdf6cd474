prompt: |
  seconds() in duration.py takes only one number and unit. Make it take several, as in "1h30m" and
  "2d 4h", and add days. Anything that is not a duration, the empty string too, must raise ValueError.
check: python3 check.py

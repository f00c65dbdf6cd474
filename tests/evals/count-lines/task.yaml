prompt: |
  count.sh prints the wrong total when a file's name has a space in it, and when a file's last line
  has no newline. Fix both.
check: sh check.sh

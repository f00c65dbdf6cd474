prompt: |
  Rename the setting LIMIT to MAX_ITEMS, in the code and the docs. People who still set LIMIT must
  not be broken; if both are set, the new name wins. RATE_LIMIT is another setting, and stays.
check: sh check.sh

# The binary writes its own completions, so they always match it.
eval "$(regimed completions bash)"

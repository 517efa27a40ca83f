# The binary writes its own completions, so they always match it.
regimed completions fish | source

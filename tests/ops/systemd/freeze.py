"""Halts one thread, as if it hung, until its process ends."""

import ctypes
import os
import sys

PTRACE_SEIZE = 0x4206
PTRACE_INTERRUPT = 0x4207
WAIT_FOR_THREADS = 0x40000000

thread = int(sys.argv[1])
libc = ctypes.CDLL(None, use_errno=True)
for request in (PTRACE_SEIZE, PTRACE_INTERRUPT):
    if libc.ptrace(request, thread, None, None) != 0:
        sys.exit(f"cannot halt thread {thread}: {os.strerror(ctypes.get_errno())}")
while os.WIFSTOPPED(os.waitpid(thread, WAIT_FOR_THREADS)[1]):
    pass

"""The system-call filter of the bubblewrap backend, as a classic BPF program.

It closes what namespaces leave open: the user's keyrings, memory that belongs to no process,
new user namespaces, ways to hobble the guest, and the riskiest parts of the kernel.
"""

import errno
import platform
import struct

from ..spec import SandboxError

# Each machine's column in the tables below, and its AUDIT_ARCH value.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
ABSENT = {
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    "clone3": (435, 435),  # its flags cannot be inspected; libc then uses clone
    "setpriority": (141, 140),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
    "ptrace": (101, 117),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
    "syslog": (103, 116),
}
CLONE_NEWUSER = 0x10000000
# Refused when the first argument has any of these bits.
RESTRICTED = {
    "clone": ((56, 220), CLONE_NEWUSER),
    "unshare": ((272, 97), CLONE_NEWUSER),
    "prlimit64": ((302, 261), 0xFFFFFFFF),  # the limits of any process but the caller
}

LOAD, IF_EQUAL, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06
NUMBER, ARCHITECTURE, FIRST_ARGUMENT = 0, 4, 16
ALLOW, FAIL = 0x7FFF0000, 0x00050000
X32_BIT = 0x40000000


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_true, skip_if_false, value)


def program() -> bytes:
    if platform.machine() not in MACHINES:
        raise SandboxError("The bubblewrap sandbox needs an x86-64 or ARM64 machine; use Docker.")
    column, architecture = MACHINES[platform.machine()]
    absent, allow = _step(RETURN, FAIL | errno.ENOSYS), _step(RETURN, ALLOW)
    steps = [_step(LOAD, ARCHITECTURE), _step(IF_EQUAL, architecture, 1, 0), absent]
    steps += [_step(LOAD, NUMBER), _step(IF_ANY_BIT, X32_BIT, 0, 1), absent]
    for numbers in ABSENT.values():
        steps += [_step(IF_EQUAL, numbers[column], 0, 1), absent]
    for numbers, bits in RESTRICTED.values():
        steps += [_step(IF_EQUAL, numbers[column], 0, 4), _step(LOAD, FIRST_ARGUMENT)]
        steps += [_step(IF_ANY_BIT, bits, 0, 1), _step(RETURN, FAIL | errno.EPERM), allow]
    return b"".join([*steps, allow])

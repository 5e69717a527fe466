"""Linux system calls that Python does not wrap, and their numbers."""

import ctypes
import os
import platform
import sys

# A name that an architecture lacks is left out.
_EVERYWHERE = {
    "pidfd_send_signal": 424, "io_uring_setup": 425, "openat2": 437,
    "landlock_create_ruleset": 444, "landlock_add_rule": 445, "landlock_restrict_self": 446,
    "fchmodat2": 452,
}  # fmt: skip
_X86_64 = {
    "open": 2, "ioctl": 16, "shmget": 29, "shmat": 30, "shmctl": 31, "socket": 41, "sendto": 44,
    "sendmsg": 46, "listen": 50, "socketpair": 53, "kill": 62, "semget": 64, "semop": 65,
    "semctl": 66, "msgget": 68, "msgsnd": 69, "msgrcv": 70, "msgctl": 71, "fcntl": 72, "creat": 85,
    "chmod": 90, "fchmod": 91, "setgroups": 116, "setfsuid": 122, "setfsgid": 123,
    "rt_sigqueueinfo": 129, "mknod": 133, "setpriority": 141, "sched_setparam": 142,
    "sched_setscheduler": 144, "prctl": 157, "tkill": 200, "semtimedop": 220, "tgkill": 234,
    "mq_open": 240, "mq_unlink": 241, "add_key": 248, "request_key": 249, "keyctl": 250,
    "ioprio_set": 251, "openat": 257, "mknodat": 259, "fchmodat": 268, "fallocate": 285,
    "rt_tgsigqueueinfo": 297, "prlimit64": 302, "sendmmsg": 307, "sched_setattr": 314,
    "seccomp": 317,
}  # fmt: skip
_AARCH64 = {
    "fcntl": 25, "ioctl": 29, "ioprio_set": 30, "mknodat": 33, "fallocate": 47, "fchmod": 52,
    "fchmodat": 53, "openat": 56, "sched_setparam": 118, "sched_setscheduler": 119, "kill": 129,
    "tkill": 130, "tgkill": 131, "rt_sigqueueinfo": 138, "setpriority": 140, "setfsuid": 151,
    "setfsgid": 152, "setgroups": 159, "prctl": 167, "mq_open": 180, "mq_unlink": 181,
    "msgget": 186, "msgctl": 187, "msgrcv": 188, "msgsnd": 189, "semget": 190, "semctl": 191,
    "semtimedop": 192, "semop": 193, "shmget": 194, "shmctl": 195, "shmat": 196, "socket": 198,
    "socketpair": 199, "listen": 201, "sendto": 206, "sendmsg": 211, "add_key": 217,
    "request_key": 218, "keyctl": 219, "rt_tgsigqueueinfo": 240, "prlimit64": 261, "sendmmsg": 269,
    "sched_setattr": 274, "seccomp": 277,
}  # fmt: skip

AUDIT_ID, NUMBERS = {
    "x86_64": (0xC000003E, _EVERYWHERE | _X86_64),
    "aarch64": (0xC00000B7, _EVERYWHERE | _AARCH64),
}.get(platform.machine() if sys.platform == "linux" else "", (0, {}))
"""`NUMBERS` is empty on any other system."""

_libc = ctypes.PyDLL(None, use_errno=True)  # holds the GIL, which is quicker for 65,535 calls


def syscall(name: str, *arguments: int | bytes | None) -> int:
    """Raises `OSError`. Unlike libc's wrappers, it changes the credentials of this thread alone."""
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = _libc.syscall(NUMBERS[name], *words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def prctl(option: int, first: int, second: int | bytes = 0) -> None:
    syscall("prctl", option, first, second, 0, 0)

"""What a controller on Linux has, and one on macOS lacks."""

FOLDERS = ("/proc", "/sys", "/dev/shm", "/dev/net", "/run", "/etc/os-release")

# By module, the beginnings of the names.
NAMES = {
    "os": (
        *("sched_getaffinity", "sched_setaffinity", "sched_getscheduler", "sched_setscheduler", "unshare", "setns"),
        *("pidfd_", "memfd_", "eventfd", "timerfd_", "fdatasync", "posix_fallocate", "posix_fadvise", "pipe2"),
        *("splice", "copy_file_range", "getrandom", "getresuid", "setresuid", "getxattr", "setxattr", "listxattr"),
        *("O_TMPFILE", "O_PATH", "O_DIRECT ", "O_NOATIME", "CLONE_"),
    ),
    "socket": (
        *("AF_NETLINK", "AF_PACKET", "SO_BINDTODEVICE", "SO_MARK", "SO_PEERCRED", "SO_PRIORITY", "SOCK_CLOEXEC"),
        *("SOCK_NONBLOCK", "MSG_MORE", "MSG_ERRQUEUE", "TCP_KEEPIDLE", "TCP_USER_TIMEOUT", "TCP_QUICKACK"),
        *("TCP_CORK", "TCP_INFO", "TCP_CONGESTION"),
    ),
    "signal": ("SIGRT", "SIGPWR", "SIGPOLL", "pidfd_", "sigtimedwait", "sigwaitinfo"),
    "select": ("epoll", "EPOLL"),
    "fcntl": ("F_SETPIPE_SZ", "F_GETPIPE_SZ", "F_ADD_SEALS"),
    "resource": ("prlimit", "RUSAGE_THREAD"),
    "time": ("CLOCK_BOOTTIME", "CLOCK_TAI"),
}  # fmt: skip

PACKAGES = ("pyroute2",)


def is_path(path):
    return any(path == folder or path.startswith(f"{folder}/") for folder in FOLDERS)


def is_name(module, name):
    """A beginning that ends in a space stands for a whole name."""
    return f"{name} ".startswith(NAMES.get(module, ()))

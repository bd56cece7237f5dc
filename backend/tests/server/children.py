"""What test_isolation.py runs in child processes."""

import os
import subprocess
import time

from tcpwhy.isolation import report_progress


def count_to(last):
    for number in range(1, last + 1):
        report_progress("Counting", number / last)
    return os.getpid()


def throw(error):
    raise error


def die_saying(words):
    os.write(2, words.encode())
    os._exit(1)


def start_helper_and_hang():
    helper = subprocess.Popen(["sleep", "60"])
    report_progress(str(helper.pid), None)
    time.sleep(60)

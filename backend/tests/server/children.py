"""What test_isolation.py runs in child processes."""

import os
import subprocess
import time

from tcpwhy.errors import UserError
from tcpwhy.isolation import report_progress


def count_to(last):
    for number in range(1, last + 1):
        report_progress("Counting", number / last)
    return os.getpid()


def refuse():
    raise UserError("a.pcap is empty.")


def start_helper_and_hang():
    helper = subprocess.Popen(["sleep", "60"])
    report_progress(str(helper.pid), None)
    time.sleep(60)

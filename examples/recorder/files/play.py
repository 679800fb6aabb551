"""Plays the sessions on standard input, all at once, against the host in argv."""
import json
import os
import random
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor

# With TLS set, each session goes through one of the TLS front ends between LOWPORT and HIGHPORT.
TLS = ssl._create_unverified_context() if "TLS" in os.environ else None


def port(plain):
    return random.randint(int(os.environ["LOWPORT"]), int(os.environ["HIGHPORT"])) if TLS else plain


def play(session):
    def delayed(s):
        time.sleep(s["Delay"])
        session(sys.argv[1], s)

    sessions = json.load(sys.stdin)
    with ThreadPoolExecutor(len(sessions)) as pool:
        list(pool.map(delayed, sessions))  # raises the first failure

"""Plays the sessions on standard input, all at once, against the host in argv."""
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor


def play(session):
    def delayed(s):
        time.sleep(s["Delay"])
        session(sys.argv[1], s)

    sessions = json.load(sys.stdin)
    with ThreadPoolExecutor(len(sessions)) as pool:
        list(pool.map(delayed, sessions))  # raises the first failure

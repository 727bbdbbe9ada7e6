"""A driver that outgrows its container. With the argument "early", it does so before Spark starts."""

import sys
import time

from common import session, slow_rows, write
from model_store import load_model

if "early" not in sys.argv:
    write(slow_rows(session(), tasks=8, seconds=2))
load_model(region=0, mib=1000)
time.sleep(60)

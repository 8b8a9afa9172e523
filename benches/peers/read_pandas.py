"""Prints the median seconds that pandas takes to read a file, and its number of rows."""

import json
import statistics
import sys
import time

import pandas

path, runs = sys.argv[1], int(sys.argv[2])
times = []
for _ in range(runs):
    start = time.perf_counter()
    rows = len(pandas.read_csv(path))
    times.append(time.perf_counter() - start)
print(json.dumps([statistics.median(times), rows]))

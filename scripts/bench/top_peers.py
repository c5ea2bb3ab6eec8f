#!/usr/bin/env python3
"""Finds the 3 most frequent words after each phrase of one or two words on another engine, for timing.

    top_peers.py ENGINE TEXT OUTPUT

ENGINE is duckdb, with no memory limit, or pipe: awk, sort and uniq, with 256 MiB for the two sorts.
Both write `phrase<TAB>word<TAB>count` rows, with ties broken by the word's bytes.
"""

import os
import subprocess
import sys
import tempfile

from peers import connect_duckdb, literal

PIPE = r"""
    awk '{ for (i = 1; i < NF; i++) { print $i "\t" $(i+1); if (i + 1 < NF) print $i " " $(i+1) "\t" $(i+2) } }' "$1" |
        sort -S 128M | uniq -c |
        awk '{ n = $1; sub(/^ *[0-9]+ /, ""); print $0 "\t" n }' |
        sort -S 128M -t $'\t' -k1,1 -k3,3nr -k2,2 |
        awk -F '\t' '$1 "" != phrase { phrase = $1 ""; seen = 0 } ++seen <= 3' >"$2"
"""


def duckdb(text: str, output: str) -> None:
    with tempfile.TemporaryDirectory() as temp:
        db = connect_duckdb(temp)
        db.execute(f"""
            COPY (
                WITH lines AS (
                    SELECT string_split(line, ' ') AS w
                    FROM read_csv({literal(text)}, columns={{line: 'VARCHAR'}}, delim='\t', quote='',
                                  header=false, auto_detect=false, buffer_size=4194304)
                ), triples AS (
                    SELECT unnest(w[:-2]) AS a, unnest(w[2:]) AS b, unnest(w[3:]) AS c FROM lines
                ), counts AS (
                    SELECT a AS phrase, b AS word, count(*) AS n FROM triples GROUP BY ALL
                    UNION ALL
                    SELECT a || ' ' || b, c, count(*) FROM triples WHERE c IS NOT NULL GROUP BY a, b, c
                )
                SELECT * FROM counts QUALIFY row_number() OVER (PARTITION BY phrase ORDER BY n DESC, word) <= 3
            ) TO {literal(output)} (DELIMITER '\t', HEADER false, QUOTE '')""")


def pipe(text: str, output: str) -> None:
    command = ["bash", "-o", "pipefail", "-c", PIPE, "pipe", text, output]
    subprocess.run(command, check=True, env={**os.environ, "LC_ALL": "C"})


if __name__ == "__main__":
    engines = {"duckdb": duckdb, "pipe": pipe}
    if len(sys.argv) != 4 or sys.argv[1] not in engines:
        sys.exit(__doc__)
    engines[sys.argv[1]](sys.argv[2], sys.argv[3])

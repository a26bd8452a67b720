"""`traced FILE ARGUMENTS` runs `regogate`, and adds a byte to FILE for each statement that SQLite starts."""

import os
import runpy
import sqlite3
import sys

QUERY, CONTROL = b"q", b"c"
_CONTROL_WORDS = ("BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "PRAGMA")


def main():
    file, connect = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_APPEND | os.O_CREAT), sqlite3.connect

    def note(statement):
        os.write(file, CONTROL if statement.lstrip().upper().startswith(_CONTROL_WORDS) else QUERY)

    def traced(*arguments, **options):
        (connection := connect(*arguments, **options)).set_trace_callback(note)
        return connection

    sqlite3.connect = traced
    runpy.run_module("regogate", run_name="__main__")


if __name__ == "__main__":
    main()

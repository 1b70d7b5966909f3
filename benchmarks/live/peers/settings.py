"""Two plain oTree apps, as a researcher would write them. Both store each choice before they answer it."""

import sqlite3

# The same journal mode as the lab's, which is quicker than oTree's default.
sqlite3.connect("db.sqlite3").execute("PRAGMA journal_mode=WAL").connection.close()

SESSION_CONFIGS = [
    {"name": name, "app_sequence": [name], "num_demo_participants": 2} for name in ("live_page", "page_each_round")
]
SESSION_CONFIG_DEFAULTS = {"participation_fee": 0, "real_world_currency_per_point": 1, "seats": 2}
LANGUAGE_CODE = "en"
SECRET_KEY = "only for benchmarks on loopback"
ADMIN_USERNAME = "admin"
DEBUG = False

import secrets

import psycopg


def new_database(server_url):
    """The address of a new, empty database on a throwaway PostgreSQL."""
    name = f"konektor_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"


def stored_text():
    """Every row of every table of the tests' database, as it is stored."""
    from django.db import connection

    with connection.cursor() as cursor:
        rows = []
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            rows += map(repr, cursor.fetchall())
    return "\n".join(rows)

from django.db import migrations

FORWARD = {
    "sqlite": [
        "CREATE VIRTUAL TABLE inbox_search USING fts5("
        "words, content='inbox_searchentry', content_rowid='id', "
        "tokenize='ascii', detail=none, columnsize=0)",
        "CREATE TRIGGER inbox_search_add AFTER INSERT ON inbox_searchentry BEGIN "
        "INSERT INTO inbox_search(rowid, words) VALUES (new.id, new.words); END",
        "CREATE TRIGGER inbox_search_remove AFTER DELETE ON inbox_searchentry BEGIN "
        "INSERT INTO inbox_search(inbox_search, rowid, words) "
        "VALUES ('delete', old.id, old.words); END",
    ],
    "postgresql": [
        "CREATE INDEX inbox_search ON inbox_searchentry "
        "USING gin (array_to_tsvector(string_to_array(words, ' ')))",
    ],
}
BACKWARD = {
    "sqlite": [
        "DROP TRIGGER inbox_search_add",
        "DROP TRIGGER inbox_search_remove",
        "DROP TABLE inbox_search",
    ],
    "postgresql": ["DROP INDEX inbox_search"],
}


def running(statements):
    def run(apps, schema_editor):
        for statement in statements[schema_editor.connection.vendor]:
            schema_editor.execute(statement)

    return run


class Migration(migrations.Migration):
    dependencies = [("inbox", "0002_team_work")]
    operations = [migrations.RunPython(running(FORWARD), running(BACKWARD))]

from django.core.management import call_command
from django.db import migrations


def create_cache_table(apps, schema_editor):
    call_command("createcachetable", "konektor_cache", database=schema_editor.connection.alias, verbosity=0)


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("workspaces", "0002_invitations_and_time_zone")]

    operations = [migrations.RunPython(create_cache_table, migrations.RunPython.noop)]

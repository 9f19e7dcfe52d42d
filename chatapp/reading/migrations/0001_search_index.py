from django.db import migrations

from chatapp.reading import search_index


class Migration(migrations.Migration):
    dependencies = [("chats", "0001_initial")]

    operations = [
        migrations.RunPython(
            lambda apps, editor: search_index.install(editor.connection),
            lambda apps, editor: search_index.uninstall(editor.connection),
        )
    ]

from django.db import models


class Kind(models.TextChoices):
    LORE = "lore"  # A book's entries.
    FACTS = "facts"  # A store's facts.
    TURNS = "turns"  # A chat's messages, by depth.


class Vector(models.Model):
    """What a model made of one text. It is used only while both are unchanged, and can always be made again."""

    kind = models.CharField(max_length=5, choices=Kind)
    holder_id = models.BigIntegerField()  # The book, store or chat.
    document_id = models.BigIntegerField()
    model = models.TextField()
    text_hash = models.CharField(max_length=32)
    data = models.BinaryField()  # A signed byte a dimension. Empty if the model does not know the text's language.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "holder_id", "document_id"], name="one_vector")]

    def __str__(self) -> str:
        return f"Vector {self.pk}"

"""What the import page sends: first a source, and then the operations that staff picked."""

from typing import Any

from django import forms
from django.http import HttpRequest
from rest_framework import serializers

from apps.tools.admin.sign_in_fields import ToolSignInFields, auth_of
from apps.tools.api.import_shapes import ChoiceSerializer
from apps.tools.importing import FORMATS, Shared
from apps.tools.importing_sources import Source, fetch_source
from apps.workspaces.api.errors import validated
from apps.workspaces.models import Workspace
from apps.workspaces.runtime.process import run_on_loop
from konektor.services.errors import Refusal


def source_of(request: HttpRequest) -> Source:
    format, url = request.POST.get("format", ""), request.POST.get("url", "").strip()
    if format not in FORMATS:
        raise Refusal("unknown_format", "Choose what kind of text this is.")
    if url:
        source = run_on_loop(fetch_source(format, url))
    else:
        text = next(iter(_uploads(request, "file").values()), request.POST.get("text", ""))
        if not text.strip():
            raise Refusal("import_empty", "Paste the text, choose a file or give an address.")
        source = Source(format, text)
    files = _uploads(request, "documents")
    return source.with_files(files) if files else source


def _uploads(request: HttpRequest, name: str) -> dict[str, str]:
    texts = {}
    for file in request.FILES.getlist(name):
        try:
            texts[str(file.name)] = file.read().decode()
        except UnicodeDecodeError:
            detail = f"“{file.name}” is not UTF-8 text. Paste its text, or save it as UTF-8."
            raise Refusal("import_unreadable", detail) from None
    return texts


class _PickSerializer(serializers.Serializer[Any]):
    operation = serializers.CharField(trim_whitespace=False)
    name = serializers.CharField(allow_blank=True)
    description = serializers.CharField(allow_blank=True)
    choices = serializers.DictField(child=ChoiceSerializer())


class _PicksSerializer(serializers.Serializer[Any]):
    picks = serializers.ListField(child=_PickSerializer(), min_length=1)
    secrets = serializers.DictField(child=serializers.CharField(), default=dict)


class SharedForm(ToolSignInFields):
    base_url = forms.CharField(
        label="Address of your API",
        help_text="The start of each tool's address. Leave it empty to keep those of the import.",
        required=False,
        widget=forms.TextInput({"inputmode": "url", "autocomplete": "off"}),
    )
    picked = forms.JSONField(widget=forms.HiddenInput)

    def __init__(self, workspace: Workspace, data: Any = None) -> None:
        super().__init__(data)
        self.offer(workspace, first={"pasted": "As imported"})

    def read(self) -> tuple[list[dict[str, Any]], Shared]:
        if not self.is_valid():
            name, problems = next(iter(self.errors.items()))
            raise Refusal("invalid", f"{self[name].label}: {problems[0]}", field=name)
        values = self.cleaned_data
        picked = validated(_PicksSerializer(), values["picked"])
        auth = auth_of(values)
        given = None if auth["kind"] == "pasted" else auth
        return picked["picks"], Shared(values["base_url"], given, picked["secrets"])

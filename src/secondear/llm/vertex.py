"""Signing in to Vertex, within the project and the region that the user chose."""

import os

import google.auth
import httpx2
from google.auth.credentials import Credentials
from google.auth.exceptions import DefaultCredentialsError
from google.genai import Client
from google.genai.types import HttpOptions
from google.oauth2.credentials import Credentials as Token
from pydantic_ai.providers.google_cloud import GoogleCloudProvider

from secondear.llm.models import ModelName, vertex_location
from secondear.records.errors import InputError

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def vertex_provider(model: ModelName, http: httpx2.AsyncClient, dry_run: bool) -> GoogleCloudProvider:
    """The project and the region are always stated, since otherwise any Gemini key displaces them."""
    key = os.environ.get("GOOGLE_API_KEY", "").strip()
    project = os.environ.get("GOOGLE_CLOUD_PROJECT", "").strip()
    location = vertex_location()
    if location is None:
        return GoogleCloudProvider(api_key=key or "none", http_client=http, base_url=model.base_url)
    credentials: Credentials
    usual_project: str | None
    if dry_run:  # it must not sign in
        credentials = Token("none")  # type: ignore[no-untyped-call]
        usual_project = "PROJECT"
    else:
        try:
            credentials, usual_project = google.auth.default(_SCOPES)
        except DefaultCredentialsError as error:
            if key and project and not os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
                return _with_key(key, project, location, model, http)
            raise InputError(
                f"no Google Cloud credentials were found for {location}. Set "
                'GOOGLE_APPLICATION_CREDENTIALS, or run "gcloud auth application-default login".'
            ) from error
    if not (project or usual_project):
        raise InputError("the Google Cloud credentials name no project. Set GOOGLE_CLOUD_PROJECT.")
    return GoogleCloudProvider(
        credentials=credentials,
        project=project or usual_project,
        location=location,
        http_client=http,
        base_url=model.base_url,
    )


def _with_key(
    key: str, project: str, location: str, model: ModelName, http: httpx2.AsyncClient
) -> GoogleCloudProvider:
    """Google's SDK takes a key along with a region, but pydantic-ai drops one or the other."""
    timeout_ms = round(1000 * http.timeout.read) if http.timeout.read else None
    options = HttpOptions(base_url=model.base_url, httpx_async_client=http, timeout=timeout_ms)
    client = Client(vertexai=True, api_key=key, project=project, location=location, http_options=options)
    return GoogleCloudProvider(client=client)

"""The blob store, and what Wherry's own containers do with it. Neither needs a cluster."""

import hashlib
import io
import os
import tarfile

import pytest
import requests

from harness import until

PARCEL = "parcel-12345678"


class Blobs:
    def __init__(self, wherry):
        self.wherry, self.server = wherry, wherry.status()
        self.folder = wherry.home / "blobs/1/default"

    def __call__(self, method, name, body=None, token=None, namespace="default"):
        url = f"{self.server['url']}/wherry/v1/namespaces/{namespace}/blobs/{name}"
        headers = {"Authorization": f"Bearer {token or self.server['token']}"}
        return requests.request(method, url, data=body, headers=headers, timeout=30)

    def put(self, body):
        name = hashlib.sha256(body).hexdigest()
        assert self("PUT", name, body).ok
        return name

    def variables_for(self, name):
        token = self("POST", name).json()["readToken"]
        return {"WHERRY_BLOB_SERVER": self.server["url"], "WHERRY_BLOB_TOKEN": token}

    def fetch(self, name, **options):
        return self.wherry(
            "carry", "fetch", "default", name, env=self.variables_for(name), **options
        )


@pytest.fixture
def blobs(make_wherry):
    return Blobs(make_wherry({"limits": {"folderBytes": "64Ki", "copyBytes": "8Ki"}}))


def archive_of(*entries):
    """Each entry is a name, a type and a link's target."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, kind, target in [("top", tarfile.DIRTYPE, ""), *entries]:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, target
            archive.addfile(entry)
    return packed.getvalue()


def test_a_token_opens_one_blob_in_one_way(blobs):
    name, other = blobs.put(b"one"), blobs.put(b"other")
    reserved = blobs("POST", name).json()
    assert reserved["exists"] and "writeToken" not in reserved
    token = reserved["readToken"]
    blobs.wherry.kill_server()
    blobs = Blobs(blobs.wherry)
    assert blobs("GET", name, token=token).content == b"one"
    refused = [blobs(method, name, token=token) for method in ("PUT", "POST", "DELETE")]
    refused += [blobs("GET", other, token=token), blobs("GET", name, token=token, namespace="a")]
    refused += [blobs("GET", f"{name}/more", token=token), blobs("GET", name, token="wrong")]
    assert {reply.status_code for reply in refused} == {401}
    assert blobs("GET", name, namespace="a").status_code == 404

    token = blobs("POST", PARCEL).json()["writeToken"]
    assert blobs("PUT", PARCEL, b"files", token=token).ok
    assert blobs("GET", PARCEL, token=token).status_code == 401


def test_what_is_refused_leaves_nothing(blobs):
    assert blobs("PUT", "0" * 64, b"other bytes").status_code == 400
    assert blobs("PUT", "notes.txt", b"").status_code == 400
    assert blobs("PUT", PARCEL, b"", namespace="A.b").status_code == 400
    assert "Content-Length" in blobs("PUT", PARCEL, iter([b"chunked"])).text
    assert "limits.copyBytes" in blobs("PUT", PARCEL, bytes(9000)).text
    assert "limits.folderBytes" in blobs("PUT", "0" * 64, bytes(70000)).text
    until(lambda: not os.listdir(blobs.folder))


def test_a_start_sweeps_what_is_old_and_unused(blobs):
    old, young, renewed = (blobs.put(body) for body in (b"old", b"young", b"renewed"))
    for name in (old, renewed):
        os.utime(blobs.folder / name, (0, 0))
    blobs("POST", renewed)
    blobs.wherry.kill_server()
    blobs.wherry.status()
    until(lambda: not (blobs.folder / old).exists())
    assert set(os.listdir(blobs.folder)) == {young, renewed}


@pytest.mark.parametrize(
    ("entries", "complaint"),
    [
        ([("top/../../escaped", tarfile.REGTYPE, "")], "outside its folder"),
        ([("escaped", tarfile.REGTYPE, "")], "outside its folder"),
        ([("top/up", tarfile.SYMTYPE, "../.."), ("top/up/escaped", tarfile.REGTYPE, "")], "a link"),
        ([("top/escaped", tarfile.LNKTYPE, "../home/config.yaml")], "no file, folder or link"),
        ([("top/escaped", tarfile.FIFOTYPE, "")], "no file, folder or link"),
    ],
    ids=["dots", "beside", "link", "hard-link", "pipe"],
)
def test_unpacking_stays_in_its_folder(blobs, entries, complaint):
    assert complaint in blobs.fetch(blobs.put(archive_of(*entries)), status=1).stderr
    assert list(blobs.wherry.root.rglob("escaped")) == []


def test_a_damaged_archive_is_named(blobs):
    whole = archive_of(("top/a", tarfile.REGTYPE, ""))
    for body in (b"", b"not an archive", whole[:30]):
        assert "damaged" in blobs.fetch(blobs.put(body), status=1).stderr
    blobs.fetch(blobs.put(whole))
    assert (blobs.wherry.folder / "folder/a").is_file()


def test_a_fetch_outlasts_the_server(blobs):
    name = blobs.put(archive_of(("top/a", tarfile.REGTYPE, "")))
    variables = blobs.variables_for(name)
    blobs.wherry.kill_server()
    fetch = blobs.wherry.start("carry", "fetch", "default", name, env=variables)
    fetch.expect("pods reach its --advertise-url")
    blobs.wherry.status()
    assert fetch.wait() == 0
    assert (blobs.wherry.folder / "folder/a").is_file()

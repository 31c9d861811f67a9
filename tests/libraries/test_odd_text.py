"""Whatever a source or its folder is called, it stays text."""

import io
import tarfile
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from jobtui.model.library import Source, without_credentials
from jobtui.services.cluster.connection import Cluster
from jobtui.services.libraries import access


@settings(max_examples=20)
@given(st.text("a '\"$`\\;&*~-é(:", min_size=1, max_size=12))
def test_any_folder_is_read_and_written(name):
    with tempfile.TemporaryDirectory() as top:
        (folder := Path(top, name)).mkdir()
        cluster, files = Cluster.named("local"), {"templates/a b.yaml": name.encode()}
        access.write(Source(str(folder)), cluster, files, {}, name)
        snapshot = access.read(Source(str(folder)), cluster)
        assert (snapshot.files, snapshot.source.address) == (files, str(folder))


@given(st.lists(st.sampled_from(["templates", "profiles", "..", ".", "", "a", "a.yaml"]), min_size=1, max_size=5))
def test_no_name_in_a_stream_leads_out_of_the_library(parts):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("/".join(["templates", *parts])))
    for path in access.unpacked(stream.getvalue())[0]:
        assert not {"..", ".", ""} & set(path.split("/")) and path.count("/") <= 2


@given(st.sampled_from(["https://", "http://u:", "ssh://u:"]), st.text("Z@:/%#?+", max_size=8))
def test_no_password_is_left_in_a_url(start, password):
    shown = without_credentials(f"fatal: '{start}Z{password}Z@host/lab.git' failed")
    assert "Z" not in shown and "host/lab.git' failed" in shown

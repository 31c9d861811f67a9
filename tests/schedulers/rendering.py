"""The submit file that a spec gets at a site, without a cluster."""

from jobtui.formats import yamlfile
from jobtui.model.fields import merged
from jobtui.model.spec import Spec
from jobtui.services import compose, convert
from jobtui.services.cluster import Cluster


def rendered(profile, fields):
    spec = merged(profile.defaults, yamlfile.parse(f"command: 'true'\n{fields}").read(Spec))
    files = convert.export(compose.Source(spec), profile.scheduler, Cluster(profile)).files
    return next(iter(files.values()))
